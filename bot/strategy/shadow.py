"""Shadow trades: what a signal would have made, worked out on bars."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from numpy.typing import NDArray

from bot.market.bars import Bars
from bot.market.symbols import Quote, Side
from bot.strategy.bracket import Bracket, place_bracket
from bot.strategy.costs import spreads, swap_nights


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

    def barrier_trade(self) -> "Plan":
        levels = self.barrier or self
        return replace(self, to_stop=levels.to_stop, to_target=levels.to_target, barrier=None)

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
        loss = self.to_stop + self.commission + 2 * self.slippage
        return loss / (self.to_stop + self.to_target + self.slippage)


class Outcome(NamedTuple):
    """`exit_index` is the bar in which the trade ended; `r` is its result after all costs."""

    exit_index: int
    r: float
    stopped: bool


class Exit(NamedTuple):
    """`at_open` says that the first quote of bar `bar` was already beyond the level."""

    bar: int
    price: float
    stopped: bool
    at_open: bool


class Tape:
    """Closed bars, laid out for following trades through them one bar at a time."""

    def __init__(self, bars: Bars, point: float, spread_points: float | None = None) -> None:
        self.time: Sequence[int] = view(bars["time"])
        self.open: Sequence[float] = view(bars["open"])
        self.high: Sequence[float] = view(bars["high"])
        self.low: Sequence[float] = view(bars["low"])
        self.spread: Sequence[float] = view(spreads(bars, point, spread_points))

    def quote(self, index: int) -> Quote:
        """Return the first quote of a bar."""
        bid = self.open[index]
        return Quote(self.time[index], bid, bid + self.spread[index])

    def exit(self, bracket: Bracket, first: int, end: int = sys.maxsize) -> Exit | None:
        """Find where a bracket ends in the bars from `first` up to, but not including, `end`."""
        high, low, spread = self.high, self.low, self.spread
        is_sell = bracket.side < 0
        floor, ceiling = bracket.clear_range
        for i in range(first, min(end, len(high))):
            lift = spread[i] if is_sell else 0.0
            if low[i] + lift <= floor or high[i] + lift >= ceiling:
                price = self.open[i] + lift
                if hit := bracket.exit_within(price, high[i] + lift, low[i] + lift):
                    at_open = not floor < price < ceiling and bracket.is_reached_at(price)
                    return Exit(i, *hit, at_open)
        return None

    def follow(self, plan: Plan, entry_index: int, bars: int = sys.maxsize) -> Outcome | None:
        """Enter as bar `entry_index` opens. Return None if it outlasts `bars` bars, or all."""
        if entry_index >= len(self.time):
            return None
        bracket = plan.bracket(self.quote(entry_index).opening(plan.side))
        if not (end := self.exit(bracket, entry_index, entry_index + bars)):
            return None
        nights = swap_nights(self.time[entry_index], self.time[end.bar], plan.triple_swap_day)
        costs = plan.commission + nights * plan.swap + (1 + end.stopped) * plan.slippage
        net = plan.side * (end.price - bracket.entry) - costs
        return Outcome(end.bar, net / (bracket.distance + plan.slippage), end.stopped)


def view(column: NDArray[Any]) -> Sequence[Any]:
    """Index a column at a list's speed and with Python's own numbers, at an array's size."""
    return column.copy().data
