"""The spread of each moment of a bar. A bar holds bids, and at most its lowest spread."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.fills.rollover import Widening, near_rollover, widening
from bot.market.bars import Bars, Floats, follows_weekend
from bot.market.summer_time import rollover_shift
from bot.market.tick_spreads import TickSpreads
from bot.market.timeframes import DAY

_BASIS_POINT = 1e-4
_LONG_RUN = 6 * DAY  # of bars with no spread; a raw feed records one at most rollovers
_TINY_POINTS = 3


class Spreads(NamedTuple):
    """The ask less the bid, as prices, at each bar's open, high and low.

    `jump` is how far the widening moves each side of the quote, which it does in one step.
    `widening` is the part of the opening spread that is a mean of other days.
    """

    open: Floats
    high: Floats
    low: Floats
    jump: Floats
    widening: Floats


class Asks(NamedTuple):
    open: Floats
    high: Floats
    low: Floats
    close: Floats


class SpreadTerms(NamedTuple):
    """What is known of a feed's spread besides its bars."""

    point: float
    seconds: int  # of a bar
    usual_points: float | None = None  # in place of the bars' own; 0 is free at all times
    from_ticks: TickSpreads | None = None
    quotes_zero: bool | None = None  # whether a 0 is real, if a longer history has told
    is_raw: bool = False  # a quote was seen that `is_raw_spread`


def quotes_zero(recorded: NDArray[np.int32], seconds: int) -> bool:
    """Say whether a feed's zeros are real: they come and go, and are common or beside tiny spreads.

    >>> feeds = [0, 0, 15, 0, 0, 0], [2, 0, 1, 2, 0, 1, 3], [13, 0, 13, 14, 0, 12, 13]
    >>> [quotes_zero(np.array(feed), seconds=3600) for feed in feeds]
    [True, True, False]
    """
    if recorded.all():
        return False
    runs = np.diff(np.flatnonzero(np.concatenate([[1], recorded, [1]]))) - 1
    short, given = runs[(runs > 0) & (runs * seconds < _LONG_RUN)], recorded[recorded > 0]
    if len(short) < 2:
        return False
    return bool(2 * short.sum() > len(given) or (given <= _TINY_POINTS).mean() >= 0.5)


def is_raw_spread(bid: float, ask: float) -> bool:
    """Say whether a quote is so narrow that its feed's bars may well record 0."""
    return 0 <= ask - bid < bid * _BASIS_POINT / 4


def missing_spreads(bars: Bars, terms: SpreadTerms) -> NDArray[np.bool_]:
    ticks, recorded = terms.from_ticks, bars["spread"]
    is_raw = terms.is_raw or (ticks and not ticks.usual[0])
    is_real = terms.quotes_zero
    if is_real is None:
        is_real = quotes_zero(recorded, terms.seconds)
    is_real = is_real or bool(is_raw and not recorded.any())
    missing: NDArray[np.bool_] = (recorded == 0) & (not is_real)
    return missing


def recorded_points(bars: Bars, terms: SpreadTerms) -> Floats:
    """Return each bar's own spread. One that is missing counts as a basis point of the price."""
    assumed = np.maximum(np.rint(bars["open"] * (_BASIS_POINT / terms.point)), 1)
    return np.where(missing_spreads(bars, terms), assumed, bars["spread"])


def spreads(bars: Bars, terms: SpreadTerms, wider: Widening | None = None) -> Spreads:
    """Estimate the spreads of a series. Give `wider` if it was measured on a longer one."""
    if terms.usual_points == 0 or not len(bars):
        return Spreads(*np.broadcast_to(0.0, (5, len(bars))))
    times = np.ascontiguousarray(bars["time"])
    wider = wider or widening(bars, terms.seconds, terms.point, times)
    at_open = np.where(follows_weekend(times), wider.week_open, wider.open)
    extra = np.array([at_open, wider.inside, wider.inside])
    jump = wider.inside / 2
    if terms.usual_points is None:
        own = recorded_points(bars, terms)
        extra -= wider.recorded
        # A bar opens with the spread that the last one closed with: its lowest or more.
        last = np.append(own[0], own[:-1])
        extra[0] = np.maximum(extra[0], (last - own) * ((last > 2 * own) & near_rollover(times)))
    else:
        own = np.full(len(bars), terms.usual_points)
    if ticks := terms.from_ticks:
        shift = rollover_shift(times, times)
        rows = ticks.rows(times + shift - shift[-1]).T  # they were measured as the bars end
        included = rows[0] if terms.usual_points is None else ticks.usual[1:, None]
        extra = np.fmax(extra, rows[1:] - included)
        jump = np.fmax(jump, near_rollover(times) * (rows[2] - ticks.usual[2]) / 2)
    return Spreads(*np.vstack([own + extra, jump, np.maximum(extra[0], 0)]) * terms.point)


def asks(bars: Bars, spread: Spreads) -> Asks:
    first = bars["open"] + spread.open
    high = np.maximum(bars["high"] + spread.high, first)
    low = np.minimum(bars["low"] + spread.low, first)
    last = np.minimum(bars["close"] + np.minimum(spread.open, spread.low), high)
    return Asks(first, high, low, np.maximum(last, low))
