"""The bids and asks that trades are followed on: bars, and ticks or finer bars where they fit."""

from functools import cached_property

import numpy as np

from bot.fills.bracket import Brackets, place_brackets
from bot.fills.plans import Plans
from bot.fills.rollover import Widening, short_of_wide_nights
from bot.fills.spreads import SpreadTerms, asks, spreads
from bot.fills.ticks import Steps, coverage, with_asks
from bot.market.bars import Bars, Floats, Times
from bot.market.columns import Indices, Sides
from bot.market.symbols import Quotes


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
        self.seconds, self._spreads = terms.seconds, spreads(bars, terms, widening)
        bids = [bars[name] for name in ("open", "high", "low", "close")]
        asked = bids if terms.usual_points == 0 else asks(bars, self._spreads)
        self.bars = Steps._make([self.time, *bids, *asked[:3]])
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

    def entry_quotes(self, plans: Plans, bar: Indices) -> Quotes:
        """Return the quote that the bot saw in each bar, or else the bar's first."""
        first = self.opens[bar.clip(max=len(self.time) - 1)]
        bid, ask = plans.seen_bid, plans.seen_ask
        # The bar's high or low may have come before a quote far from its open: use only its spread.
        is_far = np.abs(bid - first.bid) > np.minimum(plans.to_stop, plans.to_target) / 2
        bid, ask = np.where(is_far, (first.bid, first.bid + ask - bid), (bid, ask))
        return Quotes(first.time, *np.where(np.isnan(bid), (first.bid, first.ask), (bid, ask)))

    def enter(self, plans: Plans, bar: Indices) -> Brackets:
        """Place each plan's stop and target around its entry in `bar`."""
        return place_brackets(plans, self.entry_quotes(plans, bar).opening(plans.side))

    def last_second(self, bar: Indices) -> Times:
        ends, following = self.time[bar] + self.seconds, self.time.take(bar + 1, mode="clip")
        return np.where(bar + 1 < len(self.time), np.minimum(ends, following), ends) - 1

    def jump(self, bar: Indices) -> Floats:
        """Return how far the spread's widening may move a quote in one step that is not seen."""
        return np.where(self.is_refined[bar], 0.0, self._spreads.jump[bar])

    def widening_in_doubt(self, side: Sides, entry_bar: Indices, exit_bar: Indices) -> Floats:
        """Return the spread that a trade would pay besides, had its rollover been a wide one."""
        at_open, inside = self._short_of_wide_nights
        return np.where(side > 0, at_open[entry_bar], inside[exit_bar])

    @cached_property
    def _short_of_wide_nights(self) -> list[Floats]:
        charged = self._spreads.widening, 2 * self._spreads.jump
        return [short_of_wide_nights(self.time, each) * ~self.is_refined for each in charged]
