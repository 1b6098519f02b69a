"""Swap: what a night costs, how many nights a trade was held, and how many to expect."""

from typing import Any, TypeVar

import numpy as np

from bot.market.bars import Floats, Number, Times
from bot.market.symbols import Side, SwapUnit, SymbolSpec
from bot.market.timeframes import DAY

Time = TypeVar("Time", int, Times)

_WEEK = 7 * DAY
_WEEKS_COUNTED = 2
# A random walk stays in a bracket for (stop x target / variance) bars on average. Its mean range,
# which an ATR measures, is the root of 8 / pi variances. Real H1 bars agree within a tenth.
_ATR_SQUARED = 8 / np.pi


def swap_nights(opened: Time, closed: Time, triple_day: Time | int) -> Time:
    """Count the swap charges between two server times. Saturday and Sunday nights are free.

    >>> monday = 1425909600
    >>> swap_nights(monday, monday + 7 * DAY, triple_day=3)
    7
    """
    return _nights_before(closed, triple_day) - _nights_before(opened, triple_day)


def _nights_before(time: Time, triple_day: Time | int) -> Time:
    weeks, day = divmod(time // DAY + 3, 7)  # Monday is 0 here, and 1 in `triple_day`
    nights: Time = 5 * weeks + day - (day > 5)
    return nights + 2 * (weeks + (day >= triple_day)) * ((triple_day >= 1) & (triple_day <= 5))


def full_week(seconds: int) -> float:
    """Count the bars in a week of five whole trading days."""
    return (5 * DAY if seconds <= DAY else _WEEK) / seconds


def bars_a_week(series: Times, seconds: int, times: Times) -> Floats:
    """Count the bars of the fuller of the two weeks before each of `times`.

    Until `series` has a whole week, the market is taken to be open for five whole days.
    """
    assumed = full_week(seconds)
    if seconds > DAY or not len(series):
        return np.full(len(times), assumed)
    weeks, of_time = np.unique((times + 4 * DAY) // _WEEK, return_inverse=True)  # from Sunday
    starts = (weeks - np.arange(_WEEKS_COUNTED + 1)[:, None]) * _WEEK - 4 * DAY
    counts = (-np.diff(series.searchsorted(starts), axis=0) * (starts[1:] > series[0])).max(axis=0)
    return np.where(counts > 0, counts, assumed)[of_time]


def expected_nights(stop_atr: float, target_atr: float, weekly_bars: Number, triple: int) -> Number:
    """Return the swap charges that a bracket meets on average, if the price has no trend.

    >>> round(expected_nights(1.5, 2.5, weekly_bars=5, triple=3))  # on D1
    13
    """
    return _ATR_SQUARED * stop_atr * target_atr / weekly_bars * swap_nights(0, _WEEK, triple)


def nightly_swap(spec: SymbolSpec, side: Side, price: Number, lot_value: float) -> Number:
    """Return what a night costs as a price move; negative if it pays.

    `lot_value` is what one lot gains, in account currency, when the price moves by 1.
    """
    rate = spec.swap_long if side > 0 else spec.swap_short
    if not rate:
        return 0.0 * price
    units: dict[SwapUnit, Any] = {
        SwapUnit.POINTS: spec.point,
        SwapUnit.BASE_CURRENCY: price / spec.contract_size,
        SwapUnit.PROFIT_CURRENCY: 1 / spec.contract_size,
        SwapUnit.ACCOUNT_CURRENCY: 1 / lot_value,
        SwapUnit.OTHER_CURRENCY: np.nan,  # refused before any trade is planned
        SwapUnit.PERCENT_A_YEAR: price / 100 / 360,
    }
    swap: Number = -units[spec.swap_unit] * rate + 0.0 * price
    return swap
