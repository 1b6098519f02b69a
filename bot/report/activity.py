"""The page on what a bot did and learned."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property

import numpy as np

from bot.evaluation.statistics import trade_statistics
from bot.fills.outcomes import Outcomes
from bot.learning.metrics import score_model
from bot.live.state import comparison_text
from bot.live.state.comparison import Comparison, as_outcomes, compare
from bot.ops.readable import forecast_text
from bot.report.charts import BLUE, GREY, ORANGE, Chart, equity_in_r, running_total
from bot.report.exits import exit_table
from bot.report.explorer import ShownMarket, explorer
from bot.report.fates import Fate
from bot.report.fills import FillGaps
from bot.report.learning_charts import learning_charts, resets
from bot.report.model_history import Ablation, ModelHistory, ablate
from bot.report.page import render
from bot.report.shown_journal import shown_model
from bot.report.signals import signal_results
from bot.report.snapshot import ModelJournal, Snapshot
from bot.report.verdict import FILTER_OFF, Conclusion, conclude, overall, with_real_copies
from bot.research.summary import forecast_summary


class MarketSection:
    """What the page shows of one model, out of `models` in the journal."""

    def __init__(self, model: ModelJournal, models: int = 1) -> None:
        self.model, self.market, self._models = model, model.market, models
        self.name = model.market.name + ("" if model.is_current else " (replaced)")
        self.results = results = signal_results(model)
        self.rows = results.rows
        self.counts = Counter(row.fate for row in self.rows)
        gated = [row for row in self.rows if row.fate not in (Fate.HISTORY, Fate.COLD)]
        # The gate passed or refused these on their merits, with the bot running.
        self.judged = [row for row in gated if not results.is_forbidden[row.index]]
        self.forbidden = len(gated) - len(self.judged)
        self.judged_trades = results.comparable[[row.index for row in self.judged]]
        self.traded = trade_statistics(results.real)
        self.every_signal = trade_statistics(self.judged_trades)
        self.score = score_model(*model.scored)
        self.exits = exit_table(model.orders)
        self.fills = FillGaps(results)
        self.resets = resets(model)

    @cached_property
    def verdict(self) -> Conclusion:
        if self.market.gate.threshold == 0:
            return FILTER_OFF
        gate_was_on = np.array([row.signal.threshold for row in self.judged], bool)
        passed = np.array([row.fate is not Fate.REFUSED for row in self.judged], bool)
        is_lopsided = self.results.is_lopsided[[row.index for row in self.judged]]
        counted = gate_was_on & self.judged_trades.is_closed & ~is_lopsided
        found = conclude(self.judged_trades[counted], passed[counted], self._models)
        return with_real_copies(found, self.comparison.copy) if self.comparison else found

    @cached_property
    def comparison(self) -> Comparison | None:
        """The program alone against its copy, if this market follows one."""
        if not self.market.follows_expert:
            return None
        history = {row.signal.id for row in self.rows if row.fate is Fate.HISTORY}
        return compare(self.model.program_positions, self.model.orders, history)

    @property
    def forecasts(self) -> str | None:
        """How a model of R has done, in words."""
        scored = [(row.signal.probability, row.label.label) for row in self.rows if row.label]
        found = forecast_summary(self.market, scored)
        return forecast_text(found) if found else None

    @property
    def profits(self) -> list[float]:
        """The net profit on each account, as their currencies may differ."""
        profits: dict[str, float] = defaultdict(float)
        for order in self.model.orders:
            if order.profit is not None:
                profits[order.account] += order.profit
        return list(profits.values())

    @cached_property
    def history(self) -> ModelHistory:
        return ModelHistory(self.model)

    @cached_property
    def edge_probability(self) -> float | None:
        return self.history.filter.beliefs().get("edge_probability")

    @cached_property
    def shown(self) -> ShownMarket:
        return shown_model(self.name, self.model, self.results, self.history)

    def learning(self) -> list[Chart]:
        return learning_charts(self.model, self.history.weights, self.rows, self.shown.shades)

    def ablation(self) -> list[Ablation]:
        return ablate(self.model, self.history, self.results)


def equity(sections: Sequence[MarketSection]) -> Chart | None:
    """Add up the trades of these models since their gates began to decide, if any has closed."""
    if not (sections := [section for section in sections if section.every_signal.trades]):
        return None
    span = (
        min(section.judged[0].signal.bar_time for section in sections),
        max(section.model.last_bar for section in sections),
    )
    every = Outcomes.joined([section.judged_trades for section in sections])
    real = Outcomes.joined([s.results.real[[row.index for row in s.judged]] for s in sections])
    totals = [
        running_total("every signal, as shadow trades", every, *span, GREY),
        running_total("the bot's trades", real, *span, BLUE),
    ]
    return equity_in_r("Equity in R" + (", all markets" if len(sections) > 1 else ""), totals)


def program_and_copy(sections: Sequence[MarketSection]) -> Chart | None:
    """Add up the programs' own trades and their copies, since the bot began to follow."""
    found = [section.comparison for section in sections if section.comparison]
    own = [trade for each in found for trade in each.program.closed]
    copied = [trade for each in found for trade in each.copy.closed]
    if not (own or copied):
        return None
    span = min(t.entry_time for t in own + copied), max(s.model.last_bar for s in sections)
    totals = [
        running_total("the program alone", as_outcomes(own), *span, ORANGE),
        running_total("the filtered copy", as_outcomes(copied), *span, BLUE),
    ]
    return equity_in_r("Equity in R" + (", all markets" if len(sections) > 1 else ""), totals)


class Report:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.sections = [MarketSection(model, len(snapshot.models)) for model in snapshot.models]
        self.sentence = overall([s.verdict for s in self.sections if s.model.is_current])

    def html(self, refresh_seconds: int | None = None) -> str:
        """Draw the page. With `refresh_seconds`, a browser loads it again that often."""
        return render(
            "activity.html",
            snapshot=self.snapshot,
            sections=self.sections,
            sentence=self.sentence,
            refresh_seconds=refresh_seconds,
            written=datetime.now(UTC),
            equity=equity,
            program_and_copy=program_and_copy,
            comparison_text=comparison_text,
            explorer=explorer([section.shown for section in self.sections]),
            Fate=Fate,
        )
