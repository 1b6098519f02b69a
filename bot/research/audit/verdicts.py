"""An audit's three verdicts, in one market or several, with all that could flatter them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from bot.config.market import Market
from bot.evaluation.bounds import JudgedTrades
from bot.evaluation.statistics import trade_statistics
from bot.evaluation.strategy import judge_strategy
from bot.evaluation.verdict import FEWEST_TRADES
from bot.market.columns import Bools
from bot.research.audit.copied import Copied

Result = dict[str, Any]


class Evidence(NamedTuple):
    """One market's. The columns have a row for each copy."""

    copied: Copied
    program: JudgedTrades  # its own results, with the ATR yardstick for R
    alone: JudgedTrades  # the same, with the risk of each one's copy for R
    is_judged: Bools
    dependent: str | None  # says so, if it is a grid or a martingale
    market: Market


def verdicts(judged: Result, markets: Sequence[Evidence], tried: int) -> Result:
    """Return the keys that an audit adds to what the judge said of the filter, or changes in it."""
    trades = [trade for each in markets for trade in each.copied.trades]
    copies = [each.copied.outcomes[each.copied.outcomes.is_closed] for each in markets]
    strategy = asdict(judge_strategy([each.program for each in markets], tried))
    copying = asdict(judge_strategy(copies, tried)) | _copy_figures(markets)
    copying["reasons"] = [text.replace("--ticks", "Shorter bars") for text in copying["reasons"]]
    reasons = [*(judged["reasons"] if judged["signals"] else [_too_few(markets)])]
    reasons += _open_losses(judged, markets)

    money = sum(trade.net for trade in trades)
    if strategy["verdict"] == ("losing" if money > 0 else "profitable"):
        reason = (
            "But that counts every trade that the bars cover alike. At their own sizes, all the "
            f"trades made {money:+,.2f}."
        )
        strategy |= {"verdict": "unproven", "reasons": [reason]}
    if guessed := sum(trade.guessed for trade in trades):
        # An entry given an older position's exit is credited with a move that its features saw.
        reason = f"The exits of {guessed:,} trades are guessed, so luck cannot be measured."
        for each in (strategy, copying):
            each |= {"verdict": "unproven", "mean_r_interval": None, "reasons": [reason]}
        reasons.append(guessed_exits(guessed))
    if dependent := next((each.dependent for each in markets if each.dependent), None):
        reason = "Its trades depend on each other, so one bad run could take all that they made."
        for each in (strategy, copying):
            if each["verdict"] != "losing":
                each |= {"verdict": "unproven", "mean_r_interval": None, "reasons": [reason]}
        reasons.insert(0, dependent)
    stops = {each.market.risk.stop_atr for each in markets}
    return {
        "stop_atr": stops.pop() if len(stops) == 1 else None,
        "strategy": strategy,
        "copies": copying,
        "program": _statistics([each.alone[each.is_judged] for each in markets]),
        "verdict": "not_ready" if reasons else "ready",
        "reasons": reasons,
        "dependent": dependent,
        "guessed_exits": guessed,
    }


def guessed_exits(count: int) -> str:
    return (
        f"The exits of {count:,} trades are guessed, which can look like an edge. Give a history "
        "with position ids."
    )


def _copy_figures(markets: Sequence[Evidence]) -> Result:
    """Count the copies by their stop, and sum up those that have ended beside their originals."""
    stops, stopped_winners = {"program": 0, "none": 0, "unknown": 0}, 0
    for copied, program, *_ in markets:
        has_own = ~np.isnan(copied.plans.stop_level)
        for row in np.flatnonzero(copied.outcomes.is_closed).tolist():
            is_known = copied.trades[copied.rows[row]].entry.stop is not None
            stops["program" if has_own[row] else "none" if is_known else "unknown"] += 1
        was_stopped = (copied.outcomes.exit_reason == "stop") & (copied.outcomes.r < 0)
        stopped_winners += int((was_stopped & (program.r > 0) & ~copied.was_open).sum())
    return {
        "stops": stops,
        "stopped_winners": stopped_winners,
        "program": _statistics([each.alone[each.copied.has_result] for each in markets]),
        "unfiltered": _statistics(
            [each.copied.outcomes[each.copied.has_result] for each in markets]
        ),
    }


def _statistics(markets: Sequence[JudgedTrades]) -> Result:
    return asdict(trade_statistics(JudgedTrades.joined(markets)))


def _too_few(markets: Sequence[Evidence]) -> str:
    most = max(markets, key=lambda each: each.copied.has_result.sum())
    market, count = most.market, int(most.copied.has_result.sum())
    if not count:
        return (
            "The bars cover no closed trade. Give bars of the trades' period, from "
            f"{market.strategy.warm_up:,} bars before the first."
        )
    where = " in any one market" if len(markets) > 1 else ""
    return (
        f"Too few trades: {count:,} could be copied{where}. The first {market.gate.min_labels:,} "
        f"only teach the filter, and its test then needs {FEWEST_TRADES} kept and "
        f"{FEWEST_TRADES} refused."
    )


def _open_losses(judged: Result, markets: Sequence[Evidence]) -> Iterator[str]:
    lost = -sum(each.alone.r[each.alone.is_open].sum() for each in markets)
    if 0 < judged["filtered"]["total_r"] <= lost:
        yield f"Positions still open have lost {lost:,.1f} R, more than the filtered copies made."
