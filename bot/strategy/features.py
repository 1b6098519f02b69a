"""The six numbers that describe a signal's bar to the model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.market.bars import Bars, Floats
from bot.strategy.indicators import atr, ema, macd, ratio, rsi, sma

ATR_PERIOD = 14
LONGEST_EMA = 26


class Feature(NamedTuple):
    name: str
    neutral: float
    directional: bool
    scaled: bool = False  # it comes in unknown units


FEATURES = (
    Feature("rsi", 0.5, directional=True),
    Feature("ema_distance", 0.0, directional=True),
    Feature("atr_ratio", 1.0, directional=False),
    Feature("body", 0.0, directional=True),
    Feature("macd", 0.0, directional=True),
    Feature("volume_ratio", 1.0, directional=False),
)
NAMES = tuple(feature.name for feature in FEATURES)
NEUTRAL = tuple(feature.neutral for feature in FEATURES)


def feature_rows(bars: Bars, at: NDArray[np.intp], ranges: Floats) -> Floats:
    """Return a row of features, in the order of `FEATURES`, for each bar index in `at`.

    `ranges` is the ATR at those bars, and is positive.
    """
    close, volume, picked = bars["close"].copy(), bars["tick_volume"].astype(np.float64), bars[at]
    main, signal = macd(close, 12, LONGEST_EMA, 9)
    return np.column_stack(
        [
            rsi(close, 14)[at] / 100,
            (picked["close"] - ema(close, LONGEST_EMA)[at]) / ranges,
            ranges / atr(bars, 50)[at],
            ratio(picked["close"] - picked["open"], picked["high"] - picked["low"], otherwise=0.0),
            (main[at] - signal[at]) / ranges,
            ratio(volume[at], sma(volume, 20)[at], otherwise=1.0),
        ]
    )


def align_to_side(
    rows: Floats, sides: NDArray[np.int8], features: Sequence[Feature] = FEATURES
) -> Floats:
    """Mirror a sell's directional features, so that more always means "with the trade"."""
    mirrored = np.outer(sides < 0, [feature.directional for feature in features])
    return np.where(mirrored, 2 * np.array([feature.neutral for feature in features]) - rows, rows)
