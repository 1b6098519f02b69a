"""Indicators by MetaTrader 5's definitions, so that they match the user's chart.

Each returns one value per bar, NaN until it has enough bars. A value never depends on a later
bar, and only elementwise arithmetic is used, so it is the same on every machine.
"""

import numpy as np

from bot.market.bars import Bars, Floats


def _smooth(values: Floats, share: float) -> Floats:
    """Run `s[i] = s[i-1] + share * (values[i] - s[i-1])` from `s[0] = values[0]`.

    Each pass doubles the number of past values summed, so a dozen array operations replace a loop
    over the bars. Working relative to the first value keeps a flat series exactly flat.
    """
    first = values[:1]
    smoothed = (values - first) * share
    reach, carried = 1, 1 - share
    while reach < len(values) and carried > 1e-18:
        smoothed[reach:] += carried * smoothed[:-reach]
        reach, carried = reach * 2, carried * carried
    return smoothed + first


def ema(values: Floats, period: int) -> Floats:
    """Exponential mean, seeded with the first value.

    >>> ema(np.array([1.0, 3.0, 6.0]), period=3).tolist()
    [1.0, 2.0, 4.0]
    """
    return _smooth(values, 2 / (period + 1))


def sma(values: Floats, period: int) -> Floats:
    """Plain mean of the last `period` values."""
    totals = np.concatenate(([0.0], np.cumsum(values)))
    means = np.full(len(values), np.nan)
    means[period - 1 :] = (totals[period:] - totals[:-period]) / period
    return means


def atr(bars: Bars, period: int) -> Floats:
    """Plain mean of the true range, not Wilder's."""
    previous = bars["close"][:-1]
    true_range = np.maximum(bars["high"][1:], previous) - np.minimum(bars["low"][1:], previous)
    values = np.full(len(bars), np.nan)
    values[1:] = sma(true_range, period)
    return values


def rsi(close: Floats, period: int) -> Floats:
    """Wilder's RSI, from 0 to 100; 50 while the price has not moved."""
    values = np.full(len(close), np.nan)
    if len(close) > period:
        change = np.diff(close)
        gain, loss = _wilder(np.maximum(change, 0), period), _wilder(np.maximum(-change, 0), period)
        values[period:] = 100 * ratio(gain, gain + loss, otherwise=0.5)
    return values


def _wilder(values: Floats, period: int) -> Floats:
    seed = np.cumsum(values[:period])[-1] / period
    return _smooth(np.concatenate(([seed], values[period:])), 1 / period)


def macd(close: Floats, fast: int, slow: int, signal: int) -> tuple[Floats, Floats]:
    """Return the main line and the signal line, which is a plain mean of it."""
    main = ema(close, fast) - ema(close, slow)
    return main, sma(main, signal)


def ratio(top: Floats, bottom: Floats, otherwise: float) -> Floats:
    """Divide where `bottom` is positive."""
    ratios: Floats = np.divide(top, bottom, out=np.full(len(top), otherwise), where=bottom > 0)
    return ratios
