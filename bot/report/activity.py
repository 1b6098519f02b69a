"""The page on what a bot did and learned."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from functools import cached_property

import numpy as np

from bot.evaluation.statistics import trade_statistics
from bot.learning.metrics import score_model
from bot.ops.readable import forecast_text
from bot.report.charts import GREEN, GREY, WIDE, Chart, line_chart, running_total
from bot.report.exits import exit_table
from bot.report.fills import FillGaps
from bot.report.learning_charts import learning_charts, resets
from bot.report.model_history import Ablation, ModelHistory, ablate, hindsight
from bot.report.page import render
from bot.report.signals import Fate, SignalRow, signal_results
from bot.report.snapshot import ModelJournal, Snapshot
from bot.report.timeline import Stretch, stretches, timeline_chart
from bot.report.verdict import FILTER_OFF, Conclusion, conclude, overall
from bot.research.summary import forecast_summary

MOST_ROWS = 2000  # in each table of signals, newest first
RECENT_BARS = 400
_DRIVERS = 3
_LEAST_EFFECT = 0.0005  # shows as 0.1 points of probability, or 0.001 R


class MarketSection:
    """What the page shows of one model, out of `models` in the journal."""

    def __init__(self, model: ModelJournal, models: int = 1) -> None:
        self.model, self.market, self._models = model, model.market, models
        self.results = results = signal_results(model)
        self.rows = results.rows
        self.counts = Counter(row.fate for row in self.rows)
        self.trades = [row for row in self.rows if row.fate is Fate.TAKEN]
        self.untraded = [row for row in self.rows if row.fate not in (Fate.TAKEN, Fate.HISTORY)]
        gated = [row for row in self.rows if row.fate not in (Fate.HISTORY, Fate.COLD)]
        # The gate passed or refused these on their merits, with the bot running.
        self.judged = [row for row in gated if not results.is_forbidden[row.index]]
        self.forbidden = len(gated) - len(self.judged)
        self._judged_trades = results.comparable[[row.index for row in self.judged]]
        self.traded = trade_statistics(results.real)
        self.every_signal = trade_statistics(self._judged_trades)
        self.score = score_model(*model.scored)
        self.score_name = "Expected R" if model.learns_r else "Probability"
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
        counted = gate_was_on & self._judged_trades.is_closed & ~is_lopsided
        return conclude(self._judged_trades[counted], passed[counted], self._models)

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
        shown = self.trades[-MOST_ROWS:] + self.untraded[-MOST_ROWS:]
        return ModelHistory(self.model, explain={row.signal.id for row in shown})

    @cached_property
    def edge_probability(self) -> float | None:
        return self.history.filter.beliefs().get("edge_probability")

    def drivers(self, row: SignalRow) -> list[tuple[str, float]] | None:
        """Return the features that moved a signal's score most, or None if unknown."""
        if (effects := self.history.drivers.get(row.signal.id)) is None:
            return None
        strongest = sorted(effects.items(), key=lambda item: -abs(item[1]))[:_DRIVERS]
        return [(name, effect) for name, effect in strongest if abs(effect) >= _LEAST_EFFECT]

    @cached_property
    def _stretches(self) -> list[Stretch]:
        first = min([self.model.last_bar, *self.model.bars["time"][:1].tolist()])
        return stretches(self.rows, first, self.model.last_bar)

    def timelines(self) -> list[Chart]:
        bars = self.model.bars
        if len(bars) < 2:
            return []
        scores = hindsight(self.market, self.history.filter, bars, self.model.signals)
        views = {f"All {len(bars):,} bars": 0}
        if len(bars) > 2 * RECENT_BARS:
            views[f"The last {RECENT_BARS} bars"] = -RECENT_BARS
        return [
            timeline_chart(
                title, bars[first:], self.rows, self._stretches, scores[first:], self.score_name
            )
            for title, first in views.items()
        ]

    def equity(self) -> Chart:
        span = self.judged[0].signal.bar_time, self.model.last_bar
        real = self.results.real[[row.index for row in self.judged]]
        lines = [
            running_total("every signal, as shadow trades", self._judged_trades, *span, GREY),
            running_total("the bot's trades", real, *span, GREEN),
        ]
        title = "Equity in R: filtered, and taking every signal"
        return line_chart(title, lines, y_label="total R", levels=[0], size=(WIDE[0], 2.8))

    def learning(self) -> list[Chart]:
        return learning_charts(self.model, self.history.weights, self.rows, self._stretches)

    def ablation(self) -> list[Ablation]:
        return ablate(self.model, self.history, self.results)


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
            most_rows=MOST_ROWS,
            Fate=Fate,
        )
