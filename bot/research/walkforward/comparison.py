"""What several markets and settings show together: baskets, and the choice among the settings."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from bot.evaluation.bounds import JudgedTrades
from bot.evaluation.choice import choose_on_the_past
from bot.evaluation.statistics import clock_slack, trade_statistics
from bot.evaluation.strategy import judge_strategy
from bot.evaluation.verdict import judge_basket
from bot.market.timeframes import iso
from bot.research.walkforward.protocol import Fold
from bot.research.walkforward.recommendation import best, recommendation
from bot.research.walkforward.run import Job, Study


def summarise(
    names: Sequence[str], studies: Sequence[Study], jobs: Sequence[Job], tried: int
) -> dict[str, Any]:
    """Sum up a run whose `studies` are, file by file, those of the settings with these `names`.

    `tried` is the count for a basket.
    """
    summary: dict[str, Any] = {"markets": [study.result for study in studies]}
    settings = [studies[number :: len(names)] for number in range(len(names))]
    if len(studies) > len(names):
        baskets = [basket(*each, tried) for each in zip(names, settings, strict=True)]
        summary |= {"basket": best(baskets), "baskets": baskets}
    if len(names) > 1:
        times = [int(time) for job in jobs for time in job.data.bars["time"][[0, -1]]]
        summary["choice"] = choice(names, settings, jobs[0].protocol.folds(min(times), max(times)))
    return summary | {"recommendation": recommendation(summary)}


def basket(name: str, studies: Sequence[Study], tried: int) -> dict[str, Any]:
    """Judge the strategy and the filter on all these markets together."""
    results = [study.result for study in studies]
    return {
        "name": f"the {len(studies)} markets together" + (f", with {name}" if name else ""),
        "markets": [result["name"] for result in results],
        "from": min(result["from"] for result in results),
        "to": max(result["to"] for result in results),
        "strategy": asdict(judge_strategy([study.trades for study in studies], tried)),
        **asdict(judge_basket([study.gated for study in studies], tried)),
    }


def choice(
    names: Sequence[str], settings: Sequence[Sequence[Study]], folds: Sequence[Fold]
) -> dict[str, Any]:
    """Choose one of the `settings` for all markets in each fold, with the filter and without."""
    runs = {
        "unfiltered": [JudgedTrades.joined([s.trades for s in each]) for each in settings],
        "filtered": [JudgedTrades.joined([s.filtered for s in each]) for each in settings],
    }
    starts, slack = [fold.forward for fold in folds], clock_slack(len(settings[0]))
    return {run: _choice(names, trades, starts, slack) for run, trades in runs.items()}


def _choice(
    names: Sequence[str], trades: Any, starts: Sequence[int], slack: int
) -> dict[str, Any] | None:
    if all(np.array_equal(each.r, trades[0].r) for each in trades):
        return None
    found = choose_on_the_past(trades, starts, slack)
    return {
        "on_the_past": asdict(trade_statistics(found.earned)),
        "in_hindsight": {"name": names[found.best], **asdict(trade_statistics(found.promised))},
        "folds": [
            {"forward": iso(start)[:10], "name": names[number]}
            for start, number in zip(starts, found.chosen, strict=True)
        ],
    }
