"""A trade's stop and target: where they go, and which of them a bar reaches."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bot.fills.plans import Plans
from bot.market.bars import Floats
from bot.market.columns import Columns, Sides
from bot.market.symbols import Quote, Side, SymbolSpec

# Rounding error, in ticks or relative to a price, that must not move a level or miss a touch.
_TICK_SLACK = 1e-6
_PRICE_SLACK = 1e-12


class Bracket(NamedTuple):
    side: Side
    entry: float
    stop: float
    target: float

    @property
    def distance(self) -> float:
        """The price move from entry to stop: 1 R."""
        return abs(self.entry - self.stop)

    @property
    def clear_range(self) -> tuple[float, float]:
        """Prices strictly between these two reach neither level: a quick test to make first."""
        side, _, stop, target = self
        low, high = (stop, target) if side > 0 else (target, stop)
        return low + high * 1e-9, high - high * 1e-9

    def is_reached_at(self, price: float) -> bool:
        return self.exit_within(price, price, price) is not None

    def exit_within(self, first: float, high: float, low: float) -> tuple[float, bool] | None:
        """Return the exit price and whether it was the stop, if a bar reaches either level.

        Prices are those the trade closes at: bids for a buy, asks for a sell. A bar that opens
        beyond the stop fills at its open, a target fills at the target, and otherwise the stop
        comes first.
        """
        side, _, stop, target = self
        worst, best = (low, high) if side > 0 else (high, low)
        slack = first * _PRICE_SLACK
        if side * (first - stop) <= slack:
            return first, True
        if side * (target - first) <= slack:
            return target, False
        if side * (worst - stop) <= slack:
            return stop, True
        if side * (target - best) <= slack:
            return target, False
        return None

    def stop_after_jump(self, high: float, low: float, jump: float) -> float:
        """Return where a stop fills if quotes jump past it: half-way to the bar's worst price."""
        beyond = self.stop - low if self.side > 0 else high - self.stop
        return self.stop - self.side * min(beyond / 2, jump)

    def is_undecided(self, first: float, high: float, low: float) -> bool:
        """Say whether a bar reaches both levels, and so cannot tell which came first."""
        reached = self.is_reached_at
        return reached(high) and reached(low) and not reached(first)

    def is_allowed(self, quote: Quote, spec: SymbolSpec) -> bool:
        """Say whether both levels keep the broker's minimum distance from the closing price."""
        side, _, stop, target = self
        price, low, high = (quote.bid, stop, target) if side > 0 else (quote.ask, target, stop)
        least = ((spec.stops_level or 1) - _TICK_SLACK) * spec.point
        return low > 0 and price - low >= least and high - price >= least


@dataclass(frozen=True, eq=False)
class Brackets(Columns):
    side: Sides
    entry: Floats
    stop: Floats
    target: Floats

    @property
    def distance(self) -> Floats:
        return np.abs(self.entry - self.stop)

    def row(self, at: int = 0) -> Bracket:
        prices = (float(column[at]) for column in (self.entry, self.stop, self.target))
        return Bracket(Side(self.side[at]), *prices)


def place_brackets(plans: Plans, entry: Floats) -> Brackets:
    """Put each plan's levels at their distances from `entry`, rounded away from it to ticks."""
    side, tick = plans.side, plans.tick_size
    stop = -side * np.ceil((plans.to_stop - side * entry) / tick - _TICK_SLACK)
    target = side * np.ceil((side * entry + plans.to_target) / tick - _TICK_SLACK)
    scale = 10**plans.digits  # dividing whole numbers gives the float nearest to the decimal price
    return Brackets(side, entry, *(np.rint(t * tick * scale) / scale for t in (stop, target)))


def place_bracket(
    side: Side, entry: float, to_stop: float, to_target: float, tick_size: float, digits: int
) -> Bracket:
    """Do the same for one trade that has no plan.

    >>> place_bracket(Side.BUY, 13120.0, 39.97, 66.62, tick_size=0.05, digits=2)[2:]
    (13080.0, 13186.65)
    """
    plan = Plans.of(
        side=side, to_stop=to_stop, to_target=to_target, tick_size=tick_size, digits=digits
    )
    return place_brackets(plan, np.array([entry])).row()
