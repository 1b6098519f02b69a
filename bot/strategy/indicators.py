"""Indicators by MetaTrader 5's definitions, so that they match the user's chart.

A value never depends on a later bar. Only elementwise arithmetic is used, so it is the same on
every machine.
"""

import numpy as np

from bot.market.bars import Bars, Floats
from bot.market.columns import Indices


def _smooth(values: Floats, share: float) -> Floats:
    """Run `s[i] = s[i-1] + share * (values[i] - s[i-1])` from `s[0] = values[0]`.

    Working relative to the first value keeps a flat series exactly flat.
    """
    smoothed = values - values[:1]
    smoothed *= share
    _carry_forward(smoothed, 1 - share, halvings=3)
    smoothed += values[:1]
    return smoothed


def _carry_forward(sums: Floats, carried: float, halvings: int) -> None:
    """Add `carried` times each sum to the next, in place, by array operations in place of a loop.

    Joining neighbours in pairs halves the work. After that, each pass doubles the values summed.
    """
    if halvings:
        pairs = sums[1::2] + carried * sums[:-1:2]
        _carry_forward(pairs, carried * carried, halvings - 1)
        sums[1::2] = pairs
        sums[2::2] += carried * pairs[: (len(sums) - 1) // 2]
        return
    reach = 1
    while reach < len(sums) and carried > 1e-18:
        sums[reach:] += carried * sums[:-reach]
        reach, carried = reach * 2, carried * carried


def ema(values: Floats, period: int) -> Floats:
    """Exponential mean, seeded with the first value.

    >>> ema(np.array([1.0, 3.0, 6.0]), period=3).tolist()
    [1.0, 2.0, 4.0]
    """
    return _smooth(values, 2 / (period + 1))


def sma(values: Floats, period: int, at: Indices) -> Floats:
    """Plain mean of the last `period` values, at each index in `at`."""
    first = at + 1 - period
    edges = np.column_stack([first.clip(0), at + 1]).ravel()
    padded = np.append(values, 0.0) if edges.max(initial=0) == len(values) else values
    totals = np.add.reduceat(padded, edges)[::2]  # the odd ones are of the gaps
    return np.where(first >= 0, totals / period, np.nan)


def true_range(bars: Bars) -> Floats:
    """A bar's range, stretched to the close before it. The first bar has none, so is left out."""
    previous = bars["close"][:-1].copy()
    ranges: Floats = np.maximum(bars["high"][1:], previous)
    ranges -= np.minimum(bars["low"][1:], previous, out=previous)
    return ranges


def atr(bars: Bars, period: int) -> Floats:
    """Plain mean of the true range, not Wilder's."""
    return sma(true_range(bars), period, np.arange(len(bars)) - 1)


def rsi(close: Floats, period: int, at: Indices) -> Floats:
    """Wilder's RSI, from 0 to 100, at indices from `period` on. It is 50 until the price moves."""
    change = np.diff(close)
    gain = _wilder(np.maximum(change, 0), period)[at - period]
    return 100 * ratio(gain, _wilder(np.abs(change), period)[at - period], otherwise=0.5)


def _wilder(values: Floats, period: int) -> Floats:
    """Smooth from the plain mean of the first `period` values, which it writes over the last."""
    values[period - 1] = values[:period].cumsum()[-1] / period
    return _smooth(values[period - 1 :], 1 / period)


def ratio(top: Floats, bottom: Floats, otherwise: float) -> Floats:
    """Divide where `bottom` is positive."""
    ratios: Floats = np.divide(top, bottom, out=np.full(len(top), otherwise), where=bottom > 0)
    return ratios
