"""Ticks or finer bars, which say what happened inside a bar and in what order."""

import sys
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bot.market.bars import Bars, Floats
from bot.market.symbols import Quote
from bot.strategy.bracket import Bracket
from bot.strategy.shadow import Exit, Tape, view

# Steps must give a bar's four prices to within this share of its range, or of a typical one.
_TOLERANCE = 0.25


class Steps(NamedTuple):
    """Bids, oldest first; a tick is a step with one price. A NaN `spread` is not known."""

    time: Floats
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    spread: Floats

    @classmethod
    def from_ticks(cls, ticks: NDArray[np.void]) -> Self:
        bid = ticks["bid"].copy()
        return cls(ticks["time_msc"] / 1000, bid, bid, bid, bid, ticks["ask"] - bid)

    @classmethod
    def from_bars(cls, bars: Bars, point: float) -> Self:
        first, high, low, close = (bars[name].copy() for name in ("open", "high", "low", "close"))
        spread = np.where(bars["spread"] > 0, bars["spread"] * point, np.nan)
        return cls(bars["time"].astype(np.float64), first, high, low, close, spread)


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


class FineTape(Tape):
    """A tape on which a bar that its steps fit is followed step by step, by the same rules."""

    def __init__(
        self, bars: Bars, point: float, spread_points: float | None, steps: Steps, seconds: int
    ) -> None:
        super().__init__(bars, point, spread_points)
        starts, ends, fits = coverage(bars, seconds, steps)
        own = np.asarray(self.spread)
        spread = own[(bars["time"].searchsorted(steps.time, "right") - 1).clip(0)]
        if spread_points is None:
            spread = np.where(np.isnan(steps.spread), spread, steps.spread)
        self._steps = steps._replace(spread=spread)
        self._starts, self._ends, self._fits = view(starts), view(ends), view(fits)
        at = starts.clip(max=len(spread) - 1)
        self.open = view(np.where(fits, steps.open[at], bars["open"]))
        self.spread = view(np.where(fits, spread[at], own))

    def quote(self, index: int) -> Quote:
        quote = super().quote(index)
        if not self._fits[index]:
            return quote
        return Quote(float(self._steps.time[self._starts[index]]), quote.bid, quote.ask)

    def exit(self, bracket: Bracket, first: int, end: int = sys.maxsize) -> Exit | None:
        for i in range(first, min(end, len(self.time))):
            found = self._within(bracket, i) if self._fits[i] else super().exit(bracket, i, i + 1)
            if found:
                return found
        return None

    def _within(self, bracket: Bracket, index: int) -> Exit | None:
        steps, part = self._steps, slice(self._starts[index], self._ends[index])
        lift = steps.spread[part] * (bracket.side < 0)
        first, high, low = steps.open[part] + lift, steps.high[part] + lift, steps.low[part] + lift
        floor, ceiling = bracket.clear_range
        for step in np.flatnonzero((low <= floor) | (high >= ceiling)):
            if hit := bracket.exit_within(float(first[step]), high[step], low[step]):
                return Exit(index, *hit, at_open=bracket.is_reached_at(float(first[0])))
        return None
