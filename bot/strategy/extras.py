"""Features beyond the six: four that are built in, and a user's own."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from bot.market.bars import Bars, Floats
from bot.market.columns import Indices, Sides
from bot.market.timeframes import DAY, HOUR, Timeframe
from bot.strategy.columns import UNNAMED
from bot.strategy.features import Feature
from bot.strategy.functions import Function
from bot.strategy.indicators import ratio, sma

SPREAD_BARS = 100
TREND_BARS = 20
_WEEK, _MONTH, _YEAR = 7 * DAY, 31 * DAY, 366 * DAY
_HIGHER = (5 * 60, 15 * 60, HOUR, 4 * HOUR, DAY, _WEEK)


class Extra(NamedTuple):
    """`values` gives a column for each of `features`, and a row for each bar index and side."""

    features: tuple[Feature, ...]
    values: Callable[[Bars, Indices, Sides], Floats]
    warm_up: int = 0
    function: Function | None = None


def _higher_trend_of(timeframe: Timeframe) -> Extra:
    higher = higher_seconds(timeframe)
    warm_up = (TREND_BARS + 1) * math.ceil(higher / timeframe.seconds)
    feature = Feature("higher_trend", 0.0, directional=True)
    return Extra((feature,), partial(_higher_trend, higher), warm_up)


def _undirected(*names: str) -> tuple[Feature, ...]:
    return tuple(Feature(name, 0.0, directional=False) for name in names)


# By the name that the settings give it, what makes each for a market's timeframe.
BUILT_IN: dict[str, Callable[[Timeframe], Extra]] = {
    "time_of_day": lambda _: Extra(_undirected("time_sin", "time_cos"), _time),
    "spread_regime": lambda _: Extra(_undirected("spread_regime"), _spread_regime, SPREAD_BARS),
    "higher_trend": _higher_trend_of,
    "side": lambda _: Extra(_undirected("side"), _side),
}


def from_function(name: str, function: Function, mirror: bool, neutral: float) -> Extra:
    feature = Feature(name, neutral, directional=mirror, scaled=True)
    return Extra((feature,), partial(_users, function), function.warm_up, function)


def higher_seconds(timeframe: Timeframe) -> int:
    """Return the length of the first usual timeframe that holds four or more whole bars.

    >>> [higher_seconds(Timeframe(name)) // HOUR for name in ("M15", "H1", "H4", "D1")]
    [1, 4, 24, 168]
    """
    own = timeframe.seconds
    fitting = (higher for higher in _HIGHER if higher >= 4 * own and not higher % own)
    return next(fitting, _MONTH if own == _WEEK else _YEAR)


def _users(function: Function, bars: Bars, at: Indices, sides: Sides) -> Floats:
    return function(bars)[UNNAMED][at]


def _side(bars: Bars, at: Indices, sides: Sides) -> Floats:
    return sides.astype(np.float64)


def _time(bars: Bars, at: Indices, sides: Sides) -> Floats:
    angle = bars["time"][at] % DAY * (2 * math.pi / DAY)
    return np.column_stack([np.sin(angle), np.cos(angle)])


def _spread_regime(bars: Bars, at: Indices, sides: Sides) -> Floats:
    points = np.maximum(bars["spread"], 0) + 1.0
    regime: Floats = np.log(points[at] / sma(points, SPREAD_BARS, at))
    return regime


def _higher_trend(seconds: int, bars: Bars, at: Indices, sides: Sides) -> Floats:
    """Give the last closed higher bar's close as a standard score among the last twenty.

    Higher bars follow the calendar and only their closes count, so it does not matter where
    `bars` start. The one that a signal's bar is in counts as still forming.
    """
    if seconds in (_MONTH, _YEAR):
        unit = "datetime64[M]" if seconds == _MONTH else "datetime64[Y]"
        periods = bars["time"].astype("datetime64[s]").astype(unit).astype(np.int64)
    else:
        periods = (bars["time"] + 4 * DAY) // seconds  # a week starts on Sunday
    ends = np.flatnonzero(np.diff(periods))
    closed = ends.searchsorted(at)[:, None] - np.arange(1, TREND_BARS + 1)
    closes = bars["close"][ends[closed]]
    below = closes[:, :1] - closes
    return ratio(below.mean(axis=1), below.std(axis=1), otherwise=0.0)
