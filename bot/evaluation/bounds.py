"""How low or high the true mean of lopsided results could be.

The normal curve is too sure of many small wins that have yet to meet their rare large loss. This
is the empirical likelihood bound instead, with one more bad spell added to what was seen.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bot.evaluation.statistics import variance_of_sum
from bot.fills.outcomes import Outcomes
from bot.market.bars import Floats
from bot.market.columns import Bools, default

_HALVINGS = 25


@dataclass(frozen=True, eq=False)
class JudgedTrades(Outcomes):
    """Trades with what their results hide: how far each was behind and ahead on the way."""

    lowest_r: Floats = default(0.0)
    highest_r: Floats = default(0.0)
    is_open: Bools = default(False)  # its `r` is what it stood at as the history ended
    cost_r: Floats = default(0.0)  # the costs that were known before it was taken


class Spell(NamedTuple):
    """Some trades that are open together, and the result of each."""

    trades: int
    r: float


def low_end(trades: JudgedTrades, r: Floats, z: float, slack: int) -> float:
    """Return the lowest true mean of `r`, the results of these trades in order of entry."""
    return _end(trades, r, trades.lowest_r, z, slack)


def high_end(trades: JudgedTrades, r: Floats, z: float, slack: int) -> float:
    """Return the highest. No stop caps a win, so the next could be twice the best so far."""
    return -_end(trades, -r, -2 * np.maximum(trades.highest_r, trades.r), z, slack)


def _end(trades: Outcomes, r: Floats, on_the_way: Floats, z: float, slack: int) -> float:
    # Trades that nearly all overlap cancel out about their own mean, but not about zero.
    about_zero = variance_of_sum(r, trades, slack) - len(r) * r.mean() ** 2
    variance = max(variance_of_sum(r - r.mean(), trades, slack), about_zero)
    return lowest_mean(r, variance, worst_spell(trades, np.minimum(r, on_the_way)), z)


def worst_spell(trades: Outcomes, lowest_r: Floats) -> Spell:
    """Find the trades, open together, that lose most if each ends at its lowest, or at -1 R."""
    entries = trades.entry_time + trades.entry_delay
    times = np.append(np.maximum(trades.held_until, entries + 1), entries)
    order, losses = times.argsort(kind="stable"), np.minimum(lowest_r, -1.0)
    held = np.repeat([-1, 1], len(trades))[order].cumsum()
    lost = np.append(-losses, losses)[order].cumsum()
    at = lost.argmin()
    return Spell(int(held[at]), float(lost[at] / held[at]))


def lowest_mean(r: Floats, variance: float, bad: Spell, z: float) -> float:
    """Return the lowest true mean that leaves these results within `z` standard errors of luck.

    `variance` is that of their sum. Where it is more than independent trades would have, each
    counts for less.

    >>> round(lowest_mean(np.full(40, 0.1), 0.0, Spell(1, -1.0), z=2.33), 2)  # 40 wins in a row
    -0.04
    """
    squares, shortfall = len(r) * float(r.var()), bad.r - float(r.mean())
    if not (independent := squares + bad.trades * shortfall**2):
        return bad.r
    overlap = (max(variance, squares) + (bad.trades * shortfall) ** 2) / independent
    values, counts = np.append(r, bad.r), np.append(np.ones(len(r)), bad.trades)
    above = (values - values.min()) / np.ptp(values)

    # The likeliest way to a lower mean weighs each result by 1 / (above + c), for some c.
    low, high, total = -20.0, 20.0, counts.sum()
    for _ in range(_HALVINGS):
        log_c = (low + high) / 2
        weights = 1 / (above + math.exp(log_c))
        weights *= total / (counts * weights).sum()
        is_too_unlikely = -2 * (counts * np.log(weights)).sum() > overlap * z**2
        low, high = (log_c, high) if is_too_unlikely else (low, log_c)
    return float((counts * weights * values).sum() / total)
