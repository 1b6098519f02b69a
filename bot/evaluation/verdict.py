"""The one judge: whether a filter's choices beat chance, and whether they made money."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from bot.evaluation.statistics import (
    TradeStatistics,
    clock_slack,
    mean_of,
    trade_statistics,
    variance_of_sum,
    within_limit,
)
from bot.fills.outcomes import Outcomes
from bot.market.bars import Floats
from bot.market.columns import Bools

LARGEST_P_VALUE = 0.01
FEWEST_TRADES = 30  # both kept and vetoed; with fewer, the normal curve is no guide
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
    mean_r_interval: tuple[float, float] | None
    filtered: TradeStatistics
    unfiltered: TradeStatistics
    undecided_share: float  # of signals: a bar hid the order of the prices that decided them
    doubt: str | None = None  # the key of `DOUBTS` on which the effect does not stand


class Gated(NamedTuple):
    """One market's closed trades, each kept or refused before its result was known."""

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
    return verdict


def _read(market: Gated, results: Callable[[Outcomes], Floats] = lambda each: each.r) -> Gated:
    """Put the trades in order of entry, with these results."""
    order = market.outcomes.entry_time.argsort(kind="stable")
    outcomes = replace(market.outcomes, r=results(market.outcomes))
    return Gated(outcomes[order], market.kept[order], market.most_open)


def _judge(markets: Sequence[Gated], tried: int, largest_p: float) -> Verdict:
    outcomes = Outcomes.joined([market.outcomes for market in markets])
    order = outcomes.entry_time.argsort(kind="stable")
    signals, count = len(outcomes), sum(int(market.kept.sum()) for market in markets)
    is_traded = np.concatenate([within_limit(*market) for market in markets])
    has_place = np.concatenate([within_limit(o, np.full(len(o), True), n) for o, _, n in markets])
    traded, every = (outcomes[order[rows[order]]] for rows in (is_traded, has_place))
    lift = error = None
    effect, alone, filtered, reasons = Effect.TOO_FEW, 1.0, trade_statistics(traded), []
    if sum(min(kept.sum(), (~kept).sum()) for _, kept, _ in markets) < FEWEST_TRADES:
        where = " in the same markets" if len(markets) > 1 else ""
        reasons.append(
            f"The gate kept {count:,} of {signals:,} signals; the test needs "
            f"{FEWEST_TRADES} kept and {FEWEST_TRADES} vetoed{where}."
        )
    else:
        effect, (lift, error) = Effect.NO_EVIDENCE, _lift(markets)
        if error > _ROUNDING:
            alone = math.erfc(lift / error / math.sqrt(2)) / 2
            if min(alone, 1 - alone) * tried <= largest_p:
                effect = Effect.HELPING if lift > 0 else Effect.HURTING
        if effect is not Effect.HELPING:
            reasons.append(
                f"Its choices cannot be told from random vetoes: p is {min(alone * tried, 1):.3g}, "
                f"and must be at most {largest_p}."
            )
    if filtered.trades and filtered.total_r <= 0:
        reasons.append(f"Its trades made no profit after costs: {filtered.total_r:+.1f} R.")
    slack = clock_slack(len(markets))
    mean = mean_of(traded.r, traded, slack) if filtered.trades >= FEWEST_TRADES else None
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
        mean_r_interval=_interval(*mean) if mean else None,
        filtered=filtered,
        unfiltered=trade_statistics(every),
        undecided_share=int(outcomes.is_undecided.sum()) / max(signals, 1),
    )


def _lift(markets: Sequence[Gated]) -> tuple[float, float]:
    """Return the lift and its standard error, which is never below that of a random veto.

    A signal is set against its own market, so keeping more in a cheaper market is no skill.
    """
    slack, count = clock_slack(len(markets)), sum(int(market.kept.sum()) for market in markets)
    given = [(each, each.r, kept) for each, kept, _ in markets if len(each) > 1]
    terms = np.concatenate([(kept - kept.mean()) * (r - r.mean()) for _, r, kept in given])
    at_random = sum(len(r) * kept.var() * r.var(ddof=1) for _, r, kept in given)
    outcomes = Outcomes.joined([each for each, _, _ in given])
    order = outcomes.entry_time.argsort(kind="stable")
    variance = max(variance_of_sum(terms[order], outcomes[order], slack), at_random)
    return float(terms.sum() / count), math.sqrt(variance) / count


def _interval(value: float | None, error: float | None) -> tuple[float, float] | None:
    if value is None or error is None:
        return None
    return value - _Z_95 * error, value + _Z_95 * error
