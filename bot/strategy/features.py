"""The six numbers that describe a signal's bar to the model."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bot.market.bars import Bars, Floats
from bot.market.columns import Indices, Sides
from bot.strategy.indicators import ema, ratio, rsi, sma, true_range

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


class Indicators:
    """The series that the cross and the features share, each worked out once."""

    def __init__(self, bars: Bars) -> None:
        self.bars, self.close = bars, bars["close"].copy()
        self._emas: dict[int, Floats] = {}

    def ema(self, period: int) -> Floats:
        if period not in self._emas:
            self._emas[period] = ema(self.close, period)
        return self._emas[period]

    @cached_property
    def _true_range(self) -> Floats:
        return true_range(self.bars)

    def atr(self, period: int, at: Indices) -> Floats:
        return sma(self._true_range, period, at - 1)


def feature_rows(series: Indicators, at: Indices, ranges: Floats) -> Floats:
    """Return a row of features, in the order of `FEATURES`, for each bar index in `at`.

    `ranges` is the ATR at those bars, and is positive.
    """
    volume, picked = series.bars["tick_volume"].astype(np.float64), series.bars.take(at)
    slow = series.ema(LONGEST_EMA)
    macd = series.ema(12) - slow
    return np.column_stack(
        [
            rsi(series.close, 14, at) / 100,
            (picked["close"] - slow[at]) / ranges,
            ranges / series.atr(50, at),
            ratio(picked["close"] - picked["open"], picked["high"] - picked["low"], otherwise=0.0),
            (macd[at] - sma(macd, 9, at)) / ranges,
            ratio(volume[at], sma(volume, 20, at), otherwise=1.0),
        ]
    )


def align_to_side(rows: Floats, sides: Sides, features: Sequence[Feature] = FEATURES) -> Floats:
    """Mirror a sell's directional features, so that more always means "with the trade"."""
    mirrored = np.outer(sides < 0, [feature.directional for feature in features])
    return np.where(mirrored, 2 * np.array([feature.neutral for feature in features]) - rows, rows)
