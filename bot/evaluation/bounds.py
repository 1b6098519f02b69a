"""How low the true mean of lopsided results could be.

The normal curve is too sure of many small wins that have yet to meet their rare large loss. This
is the empirical likelihood bound instead, with one more bad spell added to what was seen.
"""

import math
from typing import NamedTuple

import numpy as np

from bot.market.bars import Floats

_HALVINGS = 25


class Spell(NamedTuple):
    """Some trades that are open together, and the result of each."""

    trades: int
    r: float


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
