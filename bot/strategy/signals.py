"""EMA crosses on closed bars, each with its features."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bot.market.bars import Bars, Floats
from bot.market.symbols import Side
from bot.strategy.features import ATR_PERIOD, LONGEST_EMA, align_to_side, feature_rows
from bot.strategy.indicators import atr, ema


class Signal(NamedTuple):
    bar_time: int
    side: Side
    atr: float
    features: tuple[float, ...]


def crosses(close: Floats, fast: int, slow: int) -> NDArray[np.int8]:
    """Return, per bar, 1 where the fast EMA crossed above the slow, -1 where below, else 0."""
    above = np.sign(ema(close, fast) - ema(close, slow)).astype(np.int8)
    sides = np.zeros(len(close), np.int8)
    sides[1:] = above[1:] * (above[1:] != above[:-1])
    return sides


@dataclass(frozen=True, slots=True)
class Strategy:
    fast: int = 12
    slow: int = 26
    align_to_side: bool = True

    @property
    def window(self) -> int:
        """Bars that decide a signal: after twelve periods an EMA's seed weighs under 1e-10."""
        return 12 * max(self.slow, LONGEST_EMA)

    @property
    def warm_up(self) -> int:
        """Bars at the start of a series that give no signal: 300 with the default periods."""
        return self.window - 12

    def signals(self, bars: Bars, start: int = 0) -> dict[int, Signal]:
        """Find the signals on closed, sound `bars` from index `start` on, keyed by bar index."""
        start = max(start, self.warm_up)
        sides = crosses(bars["close"], self.fast, self.slow)
        at = start + np.flatnonzero(sides[start:])
        return self.signals_at(bars, at, sides[at])

    def signals_at(self, bars: Bars, at: ArrayLike, sides: ArrayLike) -> dict[int, Signal]:
        """Describe an entry on each of `sides` (+1 or -1) after the bars `at`, keyed by index.

        A bar in the warm-up or with an ATR of zero is left out. A bar given twice keeps its last
        side, so ask for buys and sells apart where one bar has both.
        """
        at, sides = np.asarray(at, np.intp), np.asarray(sides, np.int8)
        if not len(at):
            return {}
        ranges = atr(bars, ATR_PERIOD)[at]
        usable = (ranges > 0) & (at >= self.warm_up)
        if not usable.any():
            return {}
        at, sides, ranges = at[usable], sides[usable], ranges[usable]
        rows = feature_rows(bars, at, ranges)
        if self.align_to_side:
            rows = align_to_side(rows, sides)
        named = [Side.BUY if side > 0 else Side.SELL for side in sides.tolist()]
        features = zip(*rows.T.tolist(), strict=True)
        found = map(Signal, bars["time"][at].tolist(), named, ranges.tolist(), features)
        return dict(zip(at.tolist(), found, strict=True))

    def latest(self, bars: Bars) -> Signal | None:
        """Return the signal on the last of `bars`, if any, reading only the last `window` bars."""
        recent = bars[-self.window :]
        return self.signals(recent, len(recent) - 1).get(len(recent) - 1)
