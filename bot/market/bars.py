"""Bars, in the array layout that the terminal's `copy_rates` calls return."""

from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from bot.market.timeframes import HOUR

Floats: TypeAlias = NDArray[np.float64]
Times: TypeAlias = NDArray[np.int64]
Number = TypeVar("Number", float, Floats)  # one value, or a column of them

# Oldest first. `time` is the open on the server's clock, prices are bids, `spread` is in points.
Bars: TypeAlias = NDArray[np.void]
BarRow: TypeAlias = tuple[int, float, float, float, float, int, int, int]

BAR = np.dtype(
    [
        ("time", "<i8"),
        ("open", "<f8"),
        ("high", "<f8"),
        ("low", "<f8"),
        ("close", "<f8"),
        ("tick_volume", "<u8"),
        ("spread", "<i4"),
        ("real_volume", "<u8"),
    ]
)


def is_sound(bars: Bars) -> NDArray[np.bool_]:
    """Mark the bars whose prices are finite and positive, with open and close inside the range."""
    high, low = bars["high"], bars["low"]
    top, bottom = np.maximum(bars["open"], bars["close"]), np.minimum(bars["open"], bars["close"])
    sound: NDArray[np.bool_] = (low > 0) & (low <= bottom) & (top <= high) & (high < np.inf)
    return sound


def follows_weekend(times: Times) -> NDArray[np.bool_]:
    """Mark the bars that open a week, or follow a holiday as long as a weekend."""
    follows = np.zeros(len(times), np.bool_)
    follows[1:] = times[1:] - times[:-1] > 36 * HOUR
    return follows
