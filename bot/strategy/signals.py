"""Signals on closed bars, from an EMA cross or a user's function, each with its features."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bot.market.bars import BAR, Bars, Floats, Times
from bot.market.columns import Indices, Sides, default
from bot.strategy.columns import UNNAMED, Table, column_names
from bot.strategy.entries import Entries, check_exits, check_trails, entries_in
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
from bot.strategy.functions import Function, FunctionError, NoValueError, check_same_columns


@dataclass(frozen=True, eq=False)
class Signals(Entries):
    """`bar` is an index into the bars that were searched. `features` has a row for each signal."""

    bar_time: Times = default(0)
    atr: Floats = default(np.nan)
    features: Floats = default(np.nan)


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
    columns: tuple[str, ...] = ()  # that `entries` returned when it was checked
    risk_ends_trades: bool = True  # if not, the function must give each trade a way to end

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

    def table(self, bars: Bars, start: int = 0) -> Table:
        """Return what it says on each bar. Only the values from index `start` on are checked."""
        return self._table(Indicators(bars), max(start, self.warm_up))

    def _table(self, series: Indicators, start: int) -> Table:
        if not self.entries:
            return {UNNAMED: crosses(series.ema(self.fast), series.ema(self.slow))}  # type: ignore[dict-item]
        table = self.entries(series.bars)
        check_same_columns(self.entries, self.columns, column_names(table))
        with self.entries.blamed():
            check_exits(table, series.bars, start)
        return table

    def check_table(self, table: Table, bars: Bars) -> None:
        """Raise `FunctionError` for the first mistake in what `entries` returned for `bars`."""
        if self.entries:
            with self.entries.blamed():
                check_exits(table, bars, self.warm_up)
                check_trails(table, bars)
                entries_in(table, bars, self.warm_up, self.risk_ends_trades)

    def find_signals(self, bars: Bars, start: int = 0, strict: bool = False) -> Signals:
        """Find the signals on closed, sound `bars`, from index `start` on.

        A bar for which a function returns NaN has none; with `strict` it raises `FunctionError`.
        One with a `level` becomes a trade only if the next bar reaches it.
        """
        return self.signals_and_table(bars, start, strict)[0]

    def signals_and_table(
        self, bars: Bars, start: int = 0, strict: bool = False
    ) -> tuple[Signals, Table]:
        start, series = max(start, self.warm_up), Indicators(bars)
        if start >= len(bars):
            return self.describe(bars, [], []), {}
        table = self._table(series, start)
        if not self.entries and not table[UNNAMED][start:].any():  # as on most of a bot's bars
            return self._no_signals, table
        if strict and self.entries and UNNAMED in table:
            _refuse_nan(self.entries, table[UNNAMED][start:])
        with self.entries.blamed() if self.entries else nullcontext():
            entries = entries_in(table, bars, start, self.risk_ends_trades)
        return self._describe(series, entries, strict), table

    @cached_property
    def _no_signals(self) -> Signals:
        return self.describe(np.zeros(0, BAR), [], [])

    def describe(self, bars: Bars, at: ArrayLike, sides: ArrayLike) -> Signals:
        """Give the features of an entry on each of `sides` (+1 or -1) after the bars `at`.

        A bar in the warm-up, with an ATR of zero or with a feature of NaN is left out.
        """
        entries = Entries.of(bar=np.asarray(at, np.intp), side=np.asarray(sides, np.int8))
        return self._describe(Indicators(bars), entries)

    def _describe(self, series: Indicators, entries: Entries, strict: bool = False) -> Signals:
        rows, ranges = np.zeros((0, len(self.features))), np.zeros(0)
        if len(entries):
            ranges = series.atr(ATR_PERIOD, entries.bar)
            usable = (ranges > 0) & (entries.bar >= self.warm_up)
            entries, ranges = entries[usable], ranges[usable]
        if len(entries):
            rows = self._rows(series, entries.bar, entries.side, ranges, strict)
        times = series.bars["time"][entries.bar]
        found = Signals(**vars(entries), bar_time=times, atr=ranges, features=rows)
        return found[~np.isnan(rows.sum(axis=1))] if self.extras else found

    def last_signal(self, bars: Bars) -> Signals:
        """Return the last bar's signal, or a row for each of its levels. It reads `window` bars.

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
            self.last_signal(bars)
            tables = [function(bars[-self.window :]) for function in self.functions]
        except FunctionError:
            return False
        return not any(np.isnan(table[UNNAMED][-1]) for table in tables if UNNAMED in table)


def _refuse_nan(function: Function, values: Floats) -> None:
    if np.isnan(values).any():
        raise NoValueError(f"{function} returned NaN or infinity.")
