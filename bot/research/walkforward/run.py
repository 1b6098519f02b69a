"""A walk-forward study: the verdict on the pooled forward trades, and all that goes with it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from bot.config.market import Market
from bot.market.timeframes import iso
from bot.research.cases import Case, shadow_cases, without_feature
from bot.research.course import Course, MarketData
from bot.research.verdict import ScoredTrade, judge, score, within_limit
from bot.research.walkforward import sensitivity
from bot.research.walkforward.fold_checks import across_folds, fold_rows
from bot.research.walkforward.protocol import Fold, Forward, Protocol, walk


class Job(NamedTuple):
    history: MarketData
    protocol: Protocol
    tried: int = 1

    @property
    def folds(self) -> list[Fold]:
        times = self.history.bars["time"]
        return self.protocol.folds(int(times[0]), int(times[-1]))


class Study(NamedTuple):
    """`result` holds JSON values. The two lists are the trades behind its totals."""

    result: dict[str, Any]
    filtered: list[ScoredTrade]
    unfiltered: list[ScoredTrade]


def walk_forward(job: Job) -> Study:
    market, cases = job.history.market, shadow_cases(Course(job.history))
    return study(market, cases, job.folds, job.protocol.fresh, job.tried, job.history.most_open)


def study(
    market: Market,
    cases: Sequence[Case],
    folds: Sequence[Fold],
    fresh: bool = False,
    tried: int = 1,
    most_open: int | None = None,
) -> Study:
    """Judge `market`'s model and gate on any cases, in order of entry, over at least one fold."""
    forwards = walk(market, cases, folds, fresh)
    trades, rows = pooled(forwards), fold_rows(forwards, most_open)
    ablation = [_ablated(None, trades, most_open)]
    for column, (name, neutral) in enumerate(
        zip(market.feature_names, market.neutral, strict=True)
    ):
        blind = pooled(walk(market, without_feature(cases, column, neutral), folds, fresh))
        ablation.append(_ablated(name, blind, most_open))
    result = {
        "symbol": market.symbol,
        "timeframe": market.timeframe,
        "from": iso(folds[0].forward),
        "to": iso(folds[-1].end - 1),
        **asdict(judge(trades, tried, most_open)),
        "model": sensitivity.model_scores(trades),
        "folds": rows,
        "across_folds": across_folds(rows),
        "threshold_sweep": sensitivity.threshold_sweep(trades, most_open),
        "cost_stress": sensitivity.cost_stress(trades, most_open),
        "ablation": ablation,
        "reliability": sensitivity.reliability(trades),
    }
    return Study(result, sensitivity.traded(trades, most_open), within_limit(trades, most_open))


def pooled(forwards: Sequence[Forward]) -> list[ScoredTrade]:
    return [trade for forward in forwards for trade in forward.trades]


def _ablated(name: str | None, trades: list[ScoredTrade], most_open: int | None) -> dict[str, Any]:
    taken = asdict(score(sensitivity.traded(trades, most_open)))
    return {"without": name, **sensitivity.model_scores(trades), **taken}
