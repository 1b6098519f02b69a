"""Where a trade's stop and target go."""

from dataclasses import dataclass
from math import isnan
from typing import NamedTuple

import numpy as np

from bot.fills.plans import Plans
from bot.market.bars import Floats, Times
from bot.market.columns import Columns, Sides
from bot.market.symbols import Side

_TICK_SLACK = 1e-6  # rounding error, in ticks, that must not move a level


class Bracket(NamedTuple):
    """A row of `Brackets`, as an order carries it. A target of 0 is none."""

    side: Side
    entry: float
    stop: float
    target: float

    @property
    def distance(self) -> float:
        """The price move from entry to stop: 1 R."""
        return abs(self.entry - self.stop)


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
        entry, stop, target = (float(c[at]) for c in (self.entry, self.stop, self.target))
        return Bracket(Side(self.side[at]), entry, stop, 0.0 if isnan(target) else target)


def place_brackets(plans: Plans, entry: Floats) -> Brackets:
    """Put each plan's stop and target around `entry`, rounded away from it to ticks."""
    side, tick = plans.side, plans.tick_size
    stop = np.where(
        np.isnan(plans.stop_level), side * entry - plans.to_stop, side * plans.stop_level
    )
    target = np.where(
        np.isnan(plans.target_level), side * entry + plans.to_target, side * plans.target_level
    )
    ticks = side * ticks_below(stop, tick), -side * ticks_below(-target, tick)
    return Brackets(side, entry, *(on_grid(count * tick, plans.digits) for count in ticks))


def ticks_below(price: Floats, tick_size: Floats | float) -> Floats:
    """Count the whole ticks in a price."""
    ticks: Floats = np.floor(price / tick_size + _TICK_SLACK)
    return ticks


def on_grid(price: Floats, digits: Times | int) -> Floats:
    """Return the float that is nearest to the decimal price, as dividing whole numbers does."""
    scale = 10**digits
    exact: Floats = np.rint(price * scale) / scale
    return exact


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
