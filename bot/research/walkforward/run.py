"""A walk-forward study: the verdict on the pooled forward trades, and all that goes with it."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from bot.config.market import Market
from bot.evaluation.statistics import within_limit
from bot.evaluation.verdict import judge
from bot.fills.outcomes import Outcomes
from bot.market.timeframes import iso
from bot.research.market_data import MarketData, PastSignals
from bot.research.walkforward import sensitivity
from bot.research.walkforward.fold_checks import across_folds, fold_rows
from bot.research.walkforward.protocol import Cases, Fold, Forward, Protocol, walk


class Job(NamedTuple):
    data: MarketData
    protocol: Protocol
    tried: int = 1

    @property
    def folds(self) -> list[Fold]:
        times = self.data.bars["time"]
        return self.protocol.folds(int(times[0]), int(times[-1]))


class Study(NamedTuple):
    """`result` holds JSON values. `filtered` and `unfiltered` are the trades behind its totals."""

    result: dict[str, Any]
    filtered: Outcomes
    unfiltered: Outcomes


def shadow_cases(data: MarketData) -> Cases:
    """Follow every signal as a shadow trade, and put it to the guards."""
    past = PastSignals(data)
    allowed = ~np.isin(np.arange(len(past.signals)), list(past.refusals))
    return Cases(past.examples, past.outcomes, allowed)[past.outcomes.is_labelled]


def walk_forward(job: Job) -> Study:
    cases, market, folds = shadow_cases(job.data), job.data.market, job.folds
    forward = walk(market, cases, folds, job.protocol.fresh)
    return study(market, cases, folds, forward, job.protocol.fresh, job.tried, job.data.most_open)


def study(
    market: Market,
    cases: Cases,
    folds: Sequence[Fold],
    forward: Forward,
    fresh: bool = False,
    tried: int = 1,
    most_open: int | None = None,
) -> Study:
    """Judge the `forward` blocks of a walk over at least one fold."""
    judged, opinions = forward.judged(cases)
    filtered, unfiltered = (
        judged[within_limit(judged, wanted, most_open)]
        for wanted in (opinions.kept, np.full(len(judged), True))
    )
    rows = fold_rows(folds, forward.offsets, judged, filtered, unfiltered)
    ablation = [_ablated(None, cases, forward, most_open)]
    for column, feature in enumerate(market.strategy.features):
        features = cases.examples.features.copy()
        features[:, column] = feature.neutral
        blind = replace(cases, examples=replace(cases.examples, features=features))
        ablation.append(_ablated(feature.name, cases, walk(market, blind, folds, fresh), most_open))
    result = {
        "symbol": market.symbol,
        "timeframe": market.timeframe,
        "from": iso(folds[0].forward),
        "to": iso(folds[-1].end - 1),
        **asdict(judge(judged, opinions.kept, tried, most_open)),
        "model": sensitivity.model_scores(judged, opinions),
        "folds": rows,
        "across_folds": across_folds(rows),
        "threshold_sweep": sensitivity.threshold_sweep(judged, opinions, most_open),
        "cost_stress": sensitivity.cost_stress(filtered),
        "ablation": ablation,
        "reliability": sensitivity.reliability(judged, opinions),
    }
    return Study(result, filtered, unfiltered)


def _ablated(
    name: str | None, cases: Cases, forward: Forward, most_open: int | None
) -> dict[str, Any]:
    judged, opinions = forward.judged(cases)
    trades = sensitivity.kept_statistics(judged, opinions, most_open)
    return {"without": name, **sensitivity.model_scores(judged, opinions), **trades}
