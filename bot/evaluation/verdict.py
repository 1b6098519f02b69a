"""The one judge: whether a filter's choices beat chance, and whether they made money."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from bot.evaluation.bounds import JudgedTrades, high_end, low_end, worst_spell
from bot.evaluation.statistics import (
    TradeStatistics,
    clock_slack,
    trade_statistics,
    variance_of_sum,
    within_limit,
)
from bot.fills.outcomes import Outcomes
from bot.market.bars import Floats
from bot.market.columns import Bools

LARGEST_P_VALUE = 0.01
FEWEST_TRADES = 30  # both kept and refused; with fewer, the normal curve is no guide
_P_BEFORE_COSTS = 0.025  # a second test of the same choices, so it need not be as strict
_Z_95 = NormalDist().inv_cdf(0.975)
_ROUNDING = 1e-9


class Effect(StrEnum):
    """How the kept signals did beside the refused ones, profit apart."""

    TOO_FEW = "too few trades"
    NO_EVIDENCE = "no evidence"
    HELPING = "helping"
    HURTING = "hurting"


@dataclass(frozen=True)
class Verdict:
    """`lift` is the mean R of kept signals less that of all in their market. Intervals hold 95%.

    `filtered` and `unfiltered` are the trades that the limit on open positions lets through.
    """

    verdict: str  # `ready` if the filter is helping and its trades made a profit
    reasons: list[str]
    effect: Effect
    p_value: float
    p_value_alone: float
    tried: int
    signals: int
    kept: int
    lift: float | None
    lift_error: float | None
    lift_interval: tuple[float, float] | None
    filtered: TradeStatistics
    unfiltered: TradeStatistics
    undecided_share: float  # of signals: a bar hid the order of the prices that decided them
    mean_r_interval: tuple[float, float] | None = None  # of the filtered trades
    doubt: str | None = None  # the key of `DOUBTS` on which the effect does not stand


class Gated(NamedTuple):
    """One market's trades, each kept or refused before its result was known."""

    outcomes: Outcomes
    kept: Bools
    most_open: int | None = None


class Tried(NamedTuple):
    """How many tries the verdict on one market, and that on a basket, must allow for."""

    market: int
    basket: int


def count_tried(markets: int, settings: int, earlier: int = 0) -> Tried:
    """Count the tries of a run. A basket is a second look at the same trades, so it counts twice.

    >>> count_tried(markets=8, settings=3)
    Tried(market=24, basket=6)
    """
    return Tried(markets * settings + earlier, 2 * (settings + earlier))


def if_lucky(outcomes: Outcomes) -> Floats:
    return np.where(np.isnan(outcomes.r_if_lucky), outcomes.r, outcomes.r_if_lucky)


def on_wide_nights(outcomes: Outcomes) -> Floats:
    return outcomes.r - outcomes.widening_r


def _with_overshoot(outcomes: Outcomes) -> Floats:
    return outcomes.r - outcomes.overshoot_r


# What bars leave in doubt: the results read the other way, and what to say if that matters.
DOUBTS = {
    "undecided": (
        if_lucky,
        "It passes only if the trades that the bars could not decide get their worse result. "
        "Give them the better one, and it fails:",
    ),
    "rollover": (
        on_wide_nights,
        "It rests on trades around the rollover, whose spread the bars do not show. "
        "Charge them what this market's wider nights cost, and it fails:",
    ),
    "overshoot": (
        _with_overshoot,
        "It rests on stops that fill at their very price, as they do on bars. "
        "Charge them the jump that real ticks make, and it fails:",
    ),
}


def judge(
    outcomes: Outcomes,
    kept: Bools,
    tried: int = 1,
    most_open: int | None = None,
    largest_p: float = LARGEST_P_VALUE,
) -> Verdict:
    """Judge a filter by closed trades, each kept or refused before its result was known.

    `tried` counts the markets and settings of which this is one.
    """
    return judge_basket([Gated(outcomes, kept, most_open)], tried, largest_p)


def judge_basket(
    markets: Sequence[Gated], tried: int = 1, largest_p: float = LARGEST_P_VALUE
) -> Verdict:
    """Judge the filters of one or more markets together. Each has its own limit on positions."""
    verdict = _judge([_read(market) for market in markets], tried, largest_p)
    for doubt, (results, explanation) in DOUBTS.items():
        if verdict.effect not in (Effect.HELPING, Effect.HURTING):
            break
        other = _judge([_read(market, results) for market in markets], tried, largest_p)
        if other.reasons and not verdict.reasons:
            verdict = replace(verdict, verdict="not_ready", reasons=[explanation, *other.reasons])
        if other.effect is not verdict.effect:
            verdict = replace(verdict, effect=Effect.NO_EVIDENCE, doubt=doubt)
    traded, slack = _traded([_read(market) for market in markets]), clock_slack(len(markets))
    if not verdict.reasons and (reason := _weak_profit(markets, traded, tried, largest_p)):
        verdict = replace(verdict, verdict="not_ready", reasons=[reason])
    if len(traded) < FEWEST_TRADES:
        return verdict
    low, high = (end(traded, traded.r, _Z_95, slack) for end in (low_end, high_end))
    return replace(verdict, mean_r_interval=(low, high))


def _weak_profit(
    markets: Sequence[Gated], traded: JudgedTrades, tried: int, largest_p: float
) -> str | None:
    """Say why a profit is not enough, even from choices that beat chance."""
    spell, total = worst_spell(traded, np.minimum(traded.r, traded.lowest_r)), traded.r.sum()
    if total <= (loss := -spell.trades * spell.r):
        return (
            f"Its profit of {total:,.1f} R is less than one bad spell would lose. Had the trades "
            f"that were open together gone wrong just once, they could have lost {loss:,.1f} R."
        )
    # Any filter that is told the costs beats chance, just by refusing the costly signals.
    before_costs = [_read(market, lambda each: each.r + each.cost_r) for market in markets]
    if _judge(before_costs, tried, _P_BEFORE_COSTS).effect is Effect.HELPING:
        return None
    z, r = -NormalDist().inv_cdf(largest_p / tried), on_wide_nights(traded) - traded.overshoot_r
    if low_end(traded, r, z, clock_slack(len(markets))) > 0:
        return None
    return (
        "It is shown only to avoid signals that cost a lot. Before costs its choices could be "
        "luck, and so could its profit."
    )


def _read(market: Gated, results: Callable[[JudgedTrades], Floats] = lambda each: each.r) -> Gated:
    """Put the trades in order of entry, with these results."""
    trades = JudgedTrades.of(**vars(market.outcomes))
    order = trades.entry_time.argsort(kind="stable")
    return Gated(replace(trades, r=results(trades))[order], market.kept[order], market.most_open)


def _traded(markets: Sequence[Gated]) -> JudgedTrades:
    """Return the kept trades that the limits on open positions let through, in order of entry."""
    trades = [JudgedTrades.of(**vars(each.outcomes[within_limit(*each)])) for each in markets]
    joined = JudgedTrades.joined(trades)
    return joined[joined.entry_time.argsort(kind="stable")]


def _judge(markets: Sequence[Gated], tried: int, largest_p: float) -> Verdict:
    signals = sum(len(market.kept) for market in markets)
    count = sum(int(market.kept.sum()) for market in markets)
    undecided = sum(int(market.outcomes.is_undecided.sum()) for market in markets)
    traded = _traded(markets)
    every = _traded([Gated(each, np.full(len(each), True), most) for each, _, most in markets])
    lift = error = None
    effect, alone, filtered, reasons = Effect.TOO_FEW, 1.0, trade_statistics(traded), []
    if sum(min(kept.sum(), (~kept).sum()) for _, kept, _ in markets) < FEWEST_TRADES:
        reasons.append(
            f"The filter kept {count:,} of {signals:,} signals; the test needs "
            f"{FEWEST_TRADES} kept and {FEWEST_TRADES} refused."
        )
        if min(count, signals - count) >= FEWEST_TRADES:
            reasons[-1] += " They must be in the same markets, but each kept nearly all or none."
    else:
        effect, (lift, error) = Effect.NO_EVIDENCE, _lift(markets)
        if error > _ROUNDING:
            alone = math.erfc(lift / error / math.sqrt(2)) / 2
            if min(alone, 1 - alone) * tried <= largest_p:
                effect = Effect.HELPING if lift > 0 else Effect.HURTING
        if effect is not Effect.HELPING:
            reasons.append(
                f"Its choices could be luck: p is {min(alone * tried, 1):.3g}, "
                f"and must be at most {largest_p}."
            )
    if filtered.trades and filtered.total_r <= 0:
        reasons.append(f"Its trades made no profit after costs: {filtered.total_r:+.1f} R.")
    return Verdict(
        verdict="not_ready" if reasons else "ready",
        reasons=reasons,
        effect=effect,
        p_value=min(alone * tried, 1.0),
        p_value_alone=alone,
        tried=tried,
        signals=signals,
        kept=count,
        lift=lift,
        lift_error=error,
        lift_interval=_interval(lift, error),
        filtered=filtered,
        unfiltered=trade_statistics(every),
        undecided_share=undecided / max(signals, 1),
    )


def _lift(markets: Sequence[Gated]) -> tuple[float, float]:
    """Return the lift and its standard error, which is never below that of a random choice.

    A signal is set against its own market, so keeping more in a cheaper market is no skill.
    """
    slack, count = clock_slack(len(markets)), sum(int(market.kept.sum()) for market in markets)
    given = [(each, each.r, kept) for each, kept, _ in markets if len(each) > 1]
    terms = np.concatenate([(kept - kept.mean()) * (r - r.mean()) for _, r, kept in given])
    at_random = sum(len(r) * kept.var() * r.var(ddof=1) for _, r, kept in given)
    outcomes = markets[0].outcomes.joined([each for each, _, _ in given])
    order = outcomes.entry_time.argsort(kind="stable")
    variance = max(variance_of_sum(terms[order], outcomes[order], slack), at_random)
    return float(terms.sum() / count), math.sqrt(variance) / count


def _interval(value: float | None, error: float | None) -> tuple[float, float] | None:
    if value is None or error is None:
        return None
    return value - _Z_95 * error, value + _Z_95 * error
