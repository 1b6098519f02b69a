"""The page on what a bot did and learned."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from functools import cached_property

import numpy as np

from bot.learning.health import model_health
from bot.learning.metrics import ModelScore, TradeScore, score_model, score_trades
from bot.learning.scaling import pool_of
from bot.market.symbols import Side
from bot.report.charts import Chart
from bot.report.fills import compare_fills, fills_chart
from bot.report.learning_charts import equity_chart, learning_charts, resets
from bot.report.model_history import Ablation, Life, ablate, hindsight, retrace
from bot.report.page import render
from bot.report.signals import Case, Fate, cases_of
from bot.report.snapshot import Record, Snapshot
from bot.report.timeline import Stretch, stretches, timeline_chart
from bot.report.verdict import Verdict, judge_both_ways, overall

MOST_ROWS = 2000  # in each table of signals, newest first
RECENT_BARS = 400
_DRIVERS = 3
_MOST_OVERLAP = 0.5
_LEAST_EFFECT = 0.0005  # shows as 0.1 points of probability


class MarketSection:
    """What the page shows of one model, out of `models` in the journal."""

    def __init__(self, record: Record, models: int = 1) -> None:
        self.record, self.market, self._models = record, record.market, models
        self.cases = cases_of(record)
        self.counts = Counter(case.fate for case in self.cases)
        self.judged = [case for case in self.cases if case.is_judged]
        self.forbidden = sum(c.is_forbidden and c.fate is not Fate.COLD for c in self.cases)
        self.trades = [case for case in self.cases if case.fate is Fate.TAKEN]
        self.untraded = [c for c in self.cases if c.fate not in (Fate.TAKEN, Fate.HISTORY)]
        self.fills = compare_fills(self.trades)
        self.resets = resets(record)

    @cached_property
    def verdict(self) -> Verdict:
        gated = [case for case in self.judged if case.signal.threshold and case.like_r is not None]
        passes = [case.fate is not Fate.REFUSED for case in gated]
        spans = [self.record.span(case.signal, case.ended or 0) for case in gated]
        is_off, at_target = self.market.gate.threshold == 0, [case.r_if_target for case in gated]
        results = np.array([_results(gated), at_target], np.float64)
        return judge_both_ways(results, passes, spans, self._models, is_off)

    @cached_property
    def traded(self) -> TradeScore:
        return score_trades([case.real_r for case in self.trades if case.real_r is not None])

    @cached_property
    def every_signal(self) -> TradeScore:
        return score_trades(_results(self.judged))

    @property
    def profits(self) -> list[float]:
        """The net profit on each account, as their currencies may differ."""
        profits: dict[str, float] = defaultdict(float)
        for order in self.record.orders:
            if order.profit is not None:
                profits[order.account] += order.profit
        return list(profits.values())

    @cached_property
    def score(self) -> ModelScore:
        return score_model(*self._scored())

    @property
    def alarm(self) -> bool:
        start = self.record.starts[-1]
        since_reset = start.labels + sum(one.start == start.number for one in self.record.labels)
        given, won = self._scored()
        first = max(len(won) - since_reset, 0)
        return model_health(given[first:], won[first:]).alarm

    def _scored(self) -> tuple[list[float], list[float]]:
        given, labels = {s.id: s.probability for s in self.record.signals}, self.record.labels
        return [given[one.signal] for one in labels], [float(one.label > 0) for one in labels]

    @cached_property
    def life(self) -> Life:
        shown = self.trades[-MOST_ROWS:] + self.untraded[-MOST_ROWS:]
        return retrace(self.record, {case.signal.id for case in shown})

    @cached_property
    def edge_probability(self) -> float | None:
        """The learner takes its labels as independent, so it is too sure if most are not."""
        pool = pool_of(self.life.learner)
        return pool.edge_probability if pool and self._overlap <= _MOST_OVERLAP else None

    @property
    def _overlap(self) -> float:
        """The share of trades that began while one on their side was open."""
        open_until, overlapping = dict.fromkeys(Side, 0), 0
        for case in self.cases:
            began, ended = self.record.span(case.signal, case.ended or 0)
            overlapping += began < open_until[case.signal.side]
            open_until[case.signal.side] = max(open_until[case.signal.side], ended)
        return overlapping / max(len(self.cases), 1)

    def drivers(self, case: Case) -> list[tuple[str, float]] | None:
        """Return the features that moved a signal's probability most, or None if unknown."""
        if (effects := self.life.drivers.get(case.signal.id)) is None:
            return None
        strongest = sorted(effects.items(), key=lambda item: -abs(item[1]))[:_DRIVERS]
        return [(name, effect) for name, effect in strongest if abs(effect) >= _LEAST_EFFECT]

    @cached_property
    def _stretches(self) -> list[Stretch]:
        first = min([self.record.last_bar, *self.record.bars["time"][:1].tolist()])
        return stretches(self.cases, first, self.record.last_bar)

    def timelines(self) -> list[Chart]:
        bars = self.record.bars
        if len(bars) < 2:
            return []
        scores = hindsight(self.market, self.life.learner, bars, self.record.signals)
        views = {f"All {len(bars):,} bars": 0}
        if len(bars) > 2 * RECENT_BARS:
            views[f"The last {RECENT_BARS} bars"] = -RECENT_BARS
        return [
            timeline_chart(title, bars[first:], self.cases, self._stretches, scores[first:])
            for title, first in views.items()
        ]

    def equity(self) -> Chart:
        return equity_chart(self.judged, self.record.last_bar)

    def learning(self) -> list[Chart]:
        return learning_charts(self.record, self.life, self.cases, self._stretches)

    def ablation(self) -> list[Ablation]:
        return ablate(self.record, self.life)

    def shortfalls(self) -> Chart:
        return fills_chart(self.fills)


def _results(cases: list[Case]) -> list[float]:
    return [case.like_r for case in cases if case.like_r is not None]


class Report:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.sections = [
            MarketSection(record, len(snapshot.records)) for record in snapshot.records
        ]
        self.sentence = overall([s.verdict for s in self.sections if s.record.is_current])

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
