"""Ticks or finer bars, which say what happened inside a bar and in what order."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bot.fills.spreads import Spreads, SpreadTerms, asks, missing_spreads, spreads
from bot.market.bars import Bars, Floats

# Steps must give a bar's four prices to within this share of its range, or of a typical one.
_TOLERANCE = 0.25


class Steps(NamedTuple):
    """Bids and asks, oldest first; a tick is a step with one price. A NaN ask is not known."""

    time: Floats
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    ask_open: Floats
    ask_high: Floats
    ask_low: Floats

    @classmethod
    def from_ticks(cls, ticks: NDArray[np.void]) -> Self:
        bid, ask = ticks["bid"].copy(), ticks["ask"].copy()
        return cls(ticks["time_msc"] / 1000, bid, bid, bid, bid, ask, ask, ask)

    @classmethod
    def from_bars(cls, bars: Bars, terms: SpreadTerms) -> Self:
        bids = (bars[name].copy() for name in ("open", "high", "low", "close"))
        known = np.where(missing_spreads(bars, terms), np.nan, asks(bars, spreads(bars, terms))[:3])
        return cls(bars["time"].astype(np.float64), *bids, *known)


class Coverage(NamedTuple):
    """Bar `i` holds steps `starts[i]` up to `ends[i]`; `fits[i]` says that they add up to it."""

    starts: NDArray[np.intp]
    ends: NDArray[np.intp]
    fits: NDArray[np.bool_]


def coverage(bars: Bars, seconds: int, steps: Steps) -> Coverage:
    """Match steps to bars. A bar with steps missing, as at a file's edge or gap, does not fit."""
    opens = bars["time"]
    closes = np.minimum(opens + seconds, np.append(opens[1:], opens[-1] + seconds))
    starts, ends = steps.time.searchsorted(opens), steps.time.searchsorted(closes)
    fits, held = np.zeros(len(bars), np.bool_), ends > starts
    if held.any():
        first, last, seen = starts[held], ends[held] - 1, bars[held]
        edges = np.column_stack([first, last + 1]).ravel()[:-1]
        found = {
            "open": steps.open[first],
            "high": np.maximum.reduceat(steps.high[: last[-1] + 1], edges)[::2],
            "low": np.minimum.reduceat(steps.low[: last[-1] + 1], edges)[::2],
            "close": steps.close[last],
        }
        ranges = seen["high"] - seen["low"]
        gaps = np.max([np.abs(prices - seen[name]) for name, prices in found.items()], axis=0)
        fits[held] = gaps <= _TOLERANCE * np.maximum(ranges, np.median(ranges))
    return Coverage(starts, ends, fits)


def with_asks(steps: Steps, bars: Bars, estimated: Spreads, terms: SpreadTerms) -> Steps:
    """Put the steps' spreads on the usual one that is set, and fill in those that are not known."""
    bids = np.array([steps.open, steps.high, steps.low])
    spread = np.array(steps[-3:]) - bids
    if terms.usual_points is not None and not np.isnan(spread).all():
        widened = np.maximum(spread - np.nanmedian(spread[0]), 0) * bool(terms.usual_points)
        spread = terms.usual_points * terms.point + widened
    owner = (bars["time"].searchsorted(steps.time, "right") - 1).clip(0)
    is_first = np.diff(owner, prepend=-1) > 0
    assumed = np.where(is_first, estimated.open[owner], estimated.high[owner])
    first, high, low = bids + np.where(np.isnan(spread), assumed, spread)
    return steps._replace(ask_open=first, ask_high=high, ask_low=low)
