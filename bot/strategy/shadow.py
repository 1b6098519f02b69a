"""Shadow trades: what a signal would have made, worked out on bars."""

import sys
from dataclasses import dataclass, replace
from typing import NamedTuple

from bot.market.bars import Bars
from bot.market.symbols import Side
from bot.strategy.bracket import Bracket, place_bracket
from bot.strategy.costs import spreads, swap_nights


@dataclass(frozen=True, slots=True)
class Barrier:
    """The stop, target and time limit of the `triple_barrier` label."""

    to_stop: float
    to_target: float
    bars: int


@dataclass(frozen=True, slots=True)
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


class Tape:
    """Closed bars, laid out for following trades through them one bar at a time."""

    def __init__(self, bars: Bars, point: float, spread_points: float | None = None) -> None:
        self.time: list[int] = bars["time"].tolist()
        self.open: list[float] = bars["open"].tolist()
        self.high: list[float] = bars["high"].tolist()
        self.low: list[float] = bars["low"].tolist()
        self.spread: list[float] = spreads(bars, point, spread_points).tolist()

    def follow(self, plan: Plan, entry_index: int, bars: int = sys.maxsize) -> Outcome | None:
        """Enter as bar `entry_index` opens. Return None if it outlasts `bars` bars, or all."""
        if entry_index >= len(self.time):
            return None
        is_buy = plan.side is Side.BUY
        bracket = plan.bracket(self.open[entry_index] + is_buy * self.spread[entry_index])
        for i in range(entry_index, min(entry_index + bars, len(self.time))):
            lift = 0.0 if is_buy else self.spread[i]
            hit = bracket.exit_within(self.open[i] + lift, self.high[i] + lift, self.low[i] + lift)
            if hit:
                price, stopped = hit
                nights = swap_nights(self.time[entry_index], self.time[i], plan.triple_swap_day)
                costs = plan.commission + nights * plan.swap + (1 + stopped) * plan.slippage
                net = plan.side * (price - bracket.entry) - costs
                return Outcome(i, net / (bracket.distance + plan.slippage), stopped)
        return None
