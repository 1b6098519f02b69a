"""Where a trade's stop and target go."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bot.fills.plans import Plans
from bot.market.bars import Floats
from bot.market.columns import Columns, Sides
from bot.market.symbols import Side

_TICK_SLACK = 1e-6  # rounding error, in ticks, that must not move a level


class Bracket(NamedTuple):
    """A row of `Brackets`, as an order carries it."""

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
