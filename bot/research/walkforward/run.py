"""A walk-forward study: the verdict on the pooled forward trades, and all that goes with it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from bot.config.market import Market
from bot.evaluation.bounds import JudgedTrades
from bot.evaluation.statistics import within_limit
from bot.evaluation.strategy import judge_strategy
from bot.evaluation.verdict import Gated, judge
from bot.market.timeframes import iso
from bot.research.judged_trades import has_trade, judged_trades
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
    filtered: JudgedTrades
    unfiltered: JudgedTrades
    gated: Gated  # what the filter was judged on
    trades: JudgedTrades  # what the strategy was judged on


def shadow_cases(data: MarketData) -> Cases:
    """Follow every signal as a shadow trade, and put it to the guards."""
    return cases_of(PastSignals(data))


def cases_of(past: PastSignals) -> Cases:
    return Cases(past.examples, judged_trades(past), past.allowed)[has_trade(past)]


def walk_forward(job: Job) -> Study:
    past, market, folds = PastSignals(job.data), job.data.market, job.folds
    cases = cases_of(past)
    trades = cases.outcomes[within_limit(cases.outcomes, cases.allowed, job.data.most_open)]
    forwards = walk(market, cases, folds, job.protocol.fresh)
    return study(market, cases, folds, forwards, trades, job.tried, job.data.most_open)


def study(
    market: Market,
    cases: Cases,
    folds: Sequence[Fold],
    forwards: Sequence[Forward],
    trades: JudgedTrades,
    tried: int = 1,
    most_open: int | None = None,
) -> Study:
    """Judge the strategy by its `trades`, and the filter by what `walk` gave in the `folds`."""
    judged, opinions = forwards[0].judged(cases)
    filtered, unfiltered = (
        judged[within_limit(judged, wanted, most_open)]
        for wanted in (opinions.kept, np.full(len(judged), True))
    )
    rows = fold_rows(folds, forwards[0].offsets, judged, filtered, unfiltered)
    ablation = [
        {"without": name, **sensitivity.scores(*forward.judged(cases), most_open)}
        for name, forward in zip([None, *market.feature_names], forwards, strict=True)
    ]
    result = {
        "symbol": market.symbol,
        "timeframe": market.timeframe,
        "from": iso(folds[0].forward),
        "to": iso(folds[-1].end - 1),
        "strategy": asdict(judge_strategy([trades], tried)),
        **asdict(judge(judged, opinions.kept, tried, most_open)),
        "model": sensitivity.model_scores(judged, opinions),
        "folds": rows,
        "across_folds": across_folds(rows),
        "threshold_sweep": sensitivity.threshold_sweep(judged, opinions, most_open),
        "cost_stress": sensitivity.cost_stress(filtered),
        "ablation": ablation,
        "reliability": sensitivity.reliability(judged, opinions),
        "forecasts": sensitivity.forecasts(judged, opinions.expected_r),
    }
    return Study(result, filtered, unfiltered, Gated(judged, opinions.kept, most_open), trades)
