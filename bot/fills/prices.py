"""The bids and asks that trades are followed on: bars, and ticks or finer bars where they fit."""

from functools import cached_property

import numpy as np

from bot.fills.rollover import Widening, short_of_a_wide_reopening, short_of_wide_nights
from bot.fills.spreads import SpreadTerms, asks, spreads
from bot.fills.ticks import Steps, coverage, with_asks
from bot.market.bars import Bars, Floats, Times
from bot.market.columns import Indices, Sides
from bot.market.symbols import Quotes

# Times a bar's range over the root of its ticks. A random walk gives 0.36, and real ticks of EURUSD
# and US500, in bars from M1 to H1, from 0.4 to 0.9.
_OVERSHOOT = 0.55


class Prices:
    """Closed bars, laid out as one run of `steps`.

    A bar is one step, unless `finer` prices add up to it: then they take its place.
    Bar `i` holds the steps from `first_step[i]` up to `first_step[i + 1]`.
    """

    def __init__(
        self,
        bars: Bars,
        terms: SpreadTerms,
        finer: Steps | None = None,
        widening: Widening | None = None,
    ) -> None:
        self.time: Times = np.ascontiguousarray(bars["time"])
        self._volume = bars["tick_volume"]
        self.seconds, self._spreads = terms.seconds, spreads(bars, terms, widening)
        # Copies, as a column of its own is quicker to search than a field of the bars.
        bids = [bars[name].copy() for name in ("open", "high", "low", "close")]
        asked = bids if terms.usual_points == 0 else asks(bars, self._spreads)
        self.bars = Steps._make([self.time, *bids, *asked[:3]])
        self.closes = Quotes(self.bars.time, bids[3], asked[3])  # each at the time of its bar
        self.steps, self.first_step = self.bars, np.arange(len(bars) + 1)
        self.is_refined = np.zeros(len(bars), np.bool_)
        if finer is not None:
            self._refine(bars, with_asks(finer, bars, self._spreads, terms))
        first = slice(None) if finer is None else self.first_step[:-1]
        steps = self.steps
        self.opens = Quotes(steps.time[first], steps.open[first], steps.ask_open[first])

    def _refine(self, bars: Bars, finer: Steps) -> None:
        starts, ends, self.is_refined = coverage(bars, self.seconds, finer)
        counts = np.where(self.is_refined, ends - starts, 1)
        self.first_step = np.append(0, counts.cumsum())
        source = np.where(self.is_refined, len(bars) + starts, np.arange(len(bars)))
        at = np.arange(self.first_step[-1]) + (source - self.first_step[:-1]).repeat(counts)
        self.steps = Steps(*(np.append(*both)[at] for both in zip(self.bars, finer, strict=True)))

    def bar_of(self, step: Indices) -> Indices:
        """The step after the last counts as the first of one more bar."""
        return step if self.steps is self.bars else self._bar_of_step[step]

    @cached_property
    def _bar_of_step(self) -> Indices:
        counts = np.append(np.diff(self.first_step), 1)
        return np.arange(len(counts)).repeat(counts)

    def seconds_into_bar(self, step: Indices, unknown: Times | int) -> Times:
        """Say when something came that followed its bar's first quote, if finer prices show it."""
        bar = self.bar_of(step)
        known = (self.steps.time[step] - self.time[bar]).astype(np.int64).clip(1)
        return np.where(self.is_refined[bar], known, unknown)

    @staticmethod
    def closing(side: Sides, at: Indices, steps: Steps) -> tuple[Floats, Floats, Floats, Floats]:
        """Return the first, worst, best and last price that a trade closes at, times its side."""
        low, ask_low, is_buy = steps.low[at], steps.ask_low[at], side > 0
        return (
            np.where(is_buy, steps.open[at], -steps.ask_open[at]),
            np.where(is_buy, low, -steps.ask_high[at]),
            np.where(is_buy, steps.high[at], -ask_low),
            side * steps.close[at] - (ask_low - low) * ~is_buy,
        )

    def last_second(self, bar: Indices) -> Times:
        ends, following = self.time[bar] + self.seconds, self.time.take(bar + 1, mode="clip")
        return np.where(bar + 1 < len(self.time), np.minimum(ends, following), ends) - 1

    @property
    def inner_spread(self) -> Floats:
        """The spread of each bar once it has opened."""
        return self._spreads.low

    def jump(self, bar: Indices) -> Floats:
        """Return how far the spread's widening may move a quote in one step that is not seen."""
        return np.where(self.is_refined[bar], 0.0, self._spreads.jump[bar])

    def overshoot(self, step: Indices) -> Floats:
        """Estimate how far the first tick beyond a price in each step lies past it. 0 on ticks."""
        bar, steps = self.bar_of(step), self.steps
        ticks = np.where(self._volume[bar] > 1, self._volume[bar], np.inf).clip(max=self.seconds)
        distance = _OVERSHOOT * (self.bars.high[bar] - self.bars.low[bar]) / np.sqrt(ticks)
        return np.where(steps.high[step] > steps.low[step], distance, 0.0)

    def widening_in_doubt(self, side: Sides, entry_bar: Indices, exit_bar: Indices) -> Floats:
        """Return the spread that a trade would pay besides, had its rollover been a wide one."""
        at_open, inside = self._short_of_wide_nights
        return np.where(side > 0, at_open[entry_bar], inside[exit_bar])

    @cached_property
    def _short_of_wide_nights(self) -> list[Floats]:
        charged = self._spreads.widening, 2 * self._spreads.jump
        at_open, inside = (short_of_wide_nights(self.time, each) for each in charged)
        reopening = short_of_a_wide_reopening(self.time, self.seconds, self.bars.open, charged[0])
        at_open = np.maximum(at_open, reopening * self._spreads.open.any())  # unless all is free
        return [each * ~self.is_refined for each in (at_open, inside)]
