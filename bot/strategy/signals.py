"""Signals on closed bars, from an EMA cross or a user's function, each with its features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bot.market.bars import Bars, Floats, Times
from bot.market.columns import Columns, Indices, Sides
from bot.strategy.extras import Extra
from bot.strategy.features import (
    ATR_PERIOD,
    FEATURES,
    LONGEST_EMA,
    NAMES,
    Feature,
    Indicators,
    align_to_side,
    feature_rows,
)
from bot.strategy.functions import Function, FunctionError, NoValueError


@dataclass(frozen=True, eq=False)
class Signals(Columns):
    """`bar` is an index into the bars that were searched. `features` has a row for each signal."""

    bar: Indices
    bar_time: Times
    side: Sides
    atr: Floats
    features: Floats


def crosses(fast: Floats, slow: Floats) -> Sides:
    """Return, per bar, 1 where the fast EMA crossed above the slow, -1 where below, else 0."""
    above = (fast > slow).astype(np.int8) - (fast < slow)
    sides = np.zeros(len(fast), np.int8)
    sides[1:] = above[1:] * (above[1:] != above[:-1])
    return sides


@dataclass(frozen=True)
class Strategy:
    """`entries`, if given, takes the place of the cross. Only running it needs a user's code."""

    fast: int = 12
    slow: int = 26
    align_to_side: bool = True
    entries: Function | None = None
    dropped: tuple[str, ...] = ()
    extras: tuple[Extra, ...] = ()

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        kept = (feature for feature in FEATURES if feature.name not in self.dropped)
        return (*kept, *(feature for extra in self.extras for feature in extra.features))

    @cached_property
    def functions(self) -> tuple[Function, ...]:
        return tuple(filter(None, (self.entries, *(extra.function for extra in self.extras))))

    @cached_property
    def warm_up(self) -> int:
        """Bars at the start of a series that give no signal: 300 with the default periods."""
        parts = [part.warm_up for part in (self.entries, *self.extras) if part]
        return max([12 * (max(self.slow, LONGEST_EMA) - 1), *parts])

    @property
    def window(self) -> int:
        """Bars that decide a signal: after twelve periods an EMA's seed weighs under 1e-10."""
        return self.warm_up + 12

    def find_signals(self, bars: Bars, start: int = 0, strict: bool = False) -> Signals:
        """Find the signals on closed, sound `bars`, from index `start` on.

        A bar for which a function returns NaN has none; with `strict` it raises `FunctionError`.
        """
        start, series = max(start, self.warm_up), Indicators(bars)
        if start >= len(bars):
            return self.describe(bars, [], [])
        if self.entries:
            values = self.entries(bars)
            if strict:
                _refuse_nan(self.entries, values[start:])
            sides = np.nan_to_num(values).astype(np.int8)
        else:
            sides = crosses(series.ema(self.fast), series.ema(self.slow))
        at = start + np.flatnonzero(sides[start:] != 0)
        return self._describe(series, at, sides[at], strict)

    def describe(self, bars: Bars, at: ArrayLike, sides: ArrayLike) -> Signals:
        """Give the features of an entry on each of `sides` (+1 or -1) after the bars `at`.

        A bar in the warm-up, with an ATR of zero or with a feature of NaN is left out.
        """
        return self._describe(Indicators(bars), np.asarray(at, np.intp), np.asarray(sides, np.int8))

    def _describe(
        self, series: Indicators, at: Indices, sides: Sides, strict: bool = False
    ) -> Signals:
        rows, ranges = np.zeros((0, len(self.features))), np.zeros(0)
        if len(at):
            ranges = series.atr(ATR_PERIOD, at)
            usable = (ranges > 0) & (at >= self.warm_up)
            at, sides, ranges = at[usable], sides[usable], ranges[usable]
        if len(at):
            rows = self._rows(series, at, sides, ranges, strict)
        found = Signals(at, series.bars["time"][at], sides, ranges, rows)
        return found[~np.isnan(rows.sum(axis=1))] if self.extras else found

    def last_signal(self, bars: Bars) -> Signals:
        """Return the last bar's signal as one row, or no rows. It reads only `window` bars.

        Raises `FunctionError` if a function fails or has no value for that bar.
        """
        recent = bars[-self.window :]
        return self.find_signals(recent, len(recent) - 1, strict=True)

    def _rows(
        self, series: Indicators, at: Indices, sides: Sides, ranges: Floats, strict: bool
    ) -> Floats:
        rows = feature_rows(series, at, ranges)
        if self.dropped:
            rows = rows[:, [name not in self.dropped for name in NAMES]]
        for extra in self.extras:
            values = extra.values(series.bars, at, sides)
            if strict and extra.function:
                _refuse_nan(extra.function, values)
            rows = np.column_stack([rows, values])
        return align_to_side(rows, sides, self.features) if self.align_to_side else rows

    def has_values(self, bars: Bars) -> bool:
        """Say whether every function gives a value for the last of `bars`, signal or not."""
        try:
            return not any(np.isnan(each(bars[-self.window :])[-1]) for each in self.functions)
        except FunctionError:
            return False


def _refuse_nan(function: Function, values: Floats) -> None:
    if np.isnan(values).any():
        raise NoValueError(f"{function} returned NaN or infinity.")
