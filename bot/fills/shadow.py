"""Shadow trades: what a signal would have made, worked out on bars."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.fills.bracket import Bracket, place_bracket
from bot.fills.rollover import short_of_wide_nights
from bot.fills.sizing import r_multiple
from bot.fills.spreads import Spreads, asks
from bot.fills.swap import swap_nights
from bot.market.bars import Bars, Floats
from bot.market.symbols import Quote, Side
from bot.market.timeframes import DAY


@dataclass(frozen=True, slots=True)
class Barrier:
    """The stop, target and time limit of the `triple_barrier` label."""

    to_stop: float
    to_target: float
    bars: int


@dataclass(slots=True)  # never changed, but a frozen one takes four times as long to make
class Plan:
    """All that a signal's trade needs besides bars. Distances and costs are price moves."""

    side: Side
    to_stop: float
    to_target: float
    tick_size: float
    digits: int
    commission: float = 0.0  # in and out together
    slippage: float = 0.0  # on entry and on a stop; a target fills at its price
    swap: float = 0.0  # per night
    triple_swap_day: int = 3
    barrier: Barrier | None = None
    nights: float = 0.0  # of swap, on average
    seen: tuple[float, float] | None = None  # the bid and ask at which a running bot could enter

    def barrier_trade(self) -> "Plan":
        levels = self.barrier or self
        longer = levels.to_stop * levels.to_target / (self.to_stop * self.to_target)
        return replace(
            self,
            to_stop=levels.to_stop,
            to_target=levels.to_target,
            barrier=None,
            nights=self.nights * longer,
        )

    def result(self, bracket: Bracket, price: float, stopped: bool, nights: int) -> float:
        """Return the R of this trade, if it ends at `price` after `nights` of swap."""
        costs = self.commission + nights * self.swap + (1 + stopped) * self.slippage
        return r_multiple(self.side * (price - bracket.entry) - costs, bracket.distance)

    def bracket(self, entry: float) -> Bracket:
        return place_bracket(
            self.side, entry, self.to_stop, self.to_target, self.tick_size, self.digits
        )

    @property
    def break_even(self) -> float:
        """The win rate at which this trade makes nothing. The spread is inside the bracket.

        >>> Plan(Side.BUY, to_stop=1.5, to_target=2.5, tick_size=0.01, digits=2).break_even
        0.375
        """
        loss = self.to_stop + self.commission + self.nights * self.swap + 2 * self.slippage
        return loss / (self.to_stop + self.to_target + self.slippage)


class Outcome(NamedTuple):
    """`exit_index` is the bar in which the trade ended; `r` is its result after all costs.

    A bar that reaches both levels counts as the stop. `r_if_target` then has the other reading.
    """

    exit_index: int
    r: float
    stopped: bool
    r_if_target: float | None = None


class Exit(NamedTuple):
    """`at_open` says that the first quote of bar `bar` was already beyond the level."""

    bar: int
    price: float
    stopped: bool
    at_open: bool
    undecided: bool = False


class Tape:
    """Closed bars, laid out for following trades through them one bar at a time."""

    def __init__(self, bars: Bars, spreads: Spreads) -> None:
        self.time: Sequence[int] = view(bars["time"])
        # The open, high and low at which each side closes: bids for a buy, asks for a sell.
        self.prices: dict[Side, list[Sequence[float]]] = {
            Side.BUY: [view(bars[name]) for name in ("open", "high", "low")],
            Side.SELL: [view(column) for column in asks(bars, spreads)[:3]],
        }
        self.jump: Sequence[float] = view(spreads.jump)
        self._widening: Sequence[float] = view(spreads.widening)
        # A trade that ends in a weekly or monthly bar has been held for about half of that bar.
        shortest = int(np.diff(bars["time"][:3]).min()) if len(bars) > 1 else 0
        self._into_bar = shortest // 2 if shortest >= 7 * DAY else 0
        self.bid, self.ask = self.prices[Side.BUY][0], self.prices[Side.SELL][0]

    def quote(self, index: int) -> Quote:
        """Return the first quote of a bar."""
        return Quote(self.time[index], self.bid[index], self.ask[index])

    def widening_in_doubt(self, side: Side, entry_index: int, exit_index: int) -> float:
        """Return the spread that a trade would pay besides, had its rollover been a wide one."""
        at_open, inside = self._short_of_wide_nights
        return float(at_open[entry_index] if side is Side.BUY else inside[exit_index])

    @cached_property
    def _short_of_wide_nights(self) -> list[Floats]:
        charged = np.asarray(self._widening), 2 * np.asarray(self.jump)
        return [short_of_wide_nights(np.asarray(self.time), each) for each in charged]

    def entry_quote(self, plan: Plan, index: int) -> Quote:
        """Return the quote that the bot saw in this bar, or else the bar's first."""
        if plan.seen is None:
            return self.quote(index)
        bid, ask = plan.seen
        if abs(bid - self.bid[index]) > min(plan.to_stop, plan.to_target) / 2:
            # The bar's high or low may have come before that quote, so only its spread is used.
            bid, ask = self.bid[index], self.bid[index] + ask - bid
        return Quote(self.time[index], bid, ask)

    def exit(self, bracket: Bracket, first: int, end: int = sys.maxsize) -> Exit | None:
        """Find where a bracket ends in the bars from `first` up to, but not including, `end`."""
        opens, high, low = self.prices[bracket.side]
        floor, ceiling = bracket.clear_range
        for i in range(first, min(end, len(high))):
            if low[i] <= floor or high[i] >= ceiling:
                price = opens[i]
                if hit := bracket.exit_within(price, high[i], low[i]):
                    at_open = not floor < price < ceiling and bracket.is_reached_at(price)
                    both = low[i] <= floor and high[i] >= ceiling
                    undecided = both and bracket.is_undecided(price, high[i], low[i])
                    fill, stopped = hit
                    if stopped and self.jump[i] and not at_open:
                        fill = bracket.stop_after_jump(high[i], low[i], self.jump[i])
                    return Exit(i, fill, stopped, at_open, undecided)
        return None

    def follow(self, plan: Plan, entry_index: int, bars: int = sys.maxsize) -> Outcome | None:
        """Enter as bar `entry_index` opens. Return None if it outlasts `bars` bars, or all."""
        if entry_index >= len(self.time):
            return None
        bracket = plan.bracket(self.entry_quote(plan, entry_index).opening(plan.side))
        if not (end := self.exit(bracket, entry_index, entry_index + bars)):
            return None
        left = self.time[end.bar] + (0 if end.at_open else self._into_bar)
        nights = swap_nights(self.time[entry_index], left, plan.triple_swap_day)
        other = plan.result(bracket, bracket.target, False, nights) if end.undecided else None
        r = plan.result(bracket, end.price, end.stopped, nights)
        return Outcome(end.bar, r, end.stopped, other)


def view(column: NDArray[Any]) -> Sequence[Any]:
    """Index a column at a list's speed and with Python's own numbers, at an array's size."""
    return column.copy().data
