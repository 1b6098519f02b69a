"""Spread and swap, worked out the same way for shadow trades and the simulated terminal."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bot.market.bars import Bars, Floats
from bot.market.symbols import Side, SwapUnit, SymbolSpec
from bot.market.timeframes import DAY

Time = TypeVar("Time", int, NDArray[np.int64])

_BASIS_POINT = 1e-4


def spreads(bars: Bars, point: float, fixed_points: float | None = None) -> Floats:
    """Return each bar's spread as a price. A bar that gives none is charged a basis point."""
    if fixed_points is not None:
        return np.full(len(bars), fixed_points * point)
    assumed = np.maximum(np.rint(bars["open"] * (_BASIS_POINT / point)), 1)
    return np.where(bars["spread"] > 0, bars["spread"], assumed) * point


def swap_nights(opened: Time, closed: Time, triple_day: int) -> Time:
    """Count the swap charges between two server times. Saturday and Sunday nights are free.

    >>> monday = 1425909600
    >>> swap_nights(monday, monday + 7 * DAY, triple_day=3)
    7
    """
    return _nights_before(closed, triple_day) - _nights_before(opened, triple_day)


def _nights_before(time: Time, triple_day: int) -> Time:
    weeks, day = divmod(time // DAY + 3, 7)  # Monday is 0 here, and 1 in `triple_day`
    nights: Time = 5 * weeks + day - (day > 5)
    if 1 <= triple_day <= 5:
        return nights + 2 * (weeks + (day >= triple_day))
    return nights


def nightly_swap(spec: SymbolSpec, side: Side, price: float, lot_value: float) -> float:
    """Return what a night costs as a price move; negative if it pays.

    `lot_value` is what one lot gains, in account currency, when the price moves by 1.
    """
    rate = spec.swap_long if side > 0 else spec.swap_short
    if not rate:
        return 0.0
    unit = {
        SwapUnit.POINTS: spec.point,
        SwapUnit.BASE_CURRENCY: price / spec.contract_size,
        SwapUnit.PROFIT_CURRENCY: 1 / spec.contract_size,
        SwapUnit.ACCOUNT_CURRENCY: 1 / lot_value,
        SwapUnit.PERCENT_A_YEAR: price / 100 / 360,
    }[spec.swap_unit]
    return -unit * rate
