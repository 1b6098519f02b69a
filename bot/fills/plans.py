"""The plan of a signal's trade: all that it needs besides prices."""

from dataclasses import dataclass, replace

import numpy as np

from bot.market.bars import Floats, Times
from bot.market.columns import Bools, Columns, Sides, default


@dataclass(frozen=True, eq=False)
class Plans(Columns):
    """Distances and costs are price moves. NaN is none, as for a trade with no target."""

    side: Sides
    to_stop: Floats
    to_target: Floats
    tick_size: Floats
    digits: Times
    commission: Floats = default(0.0)  # in and out together
    slippage: Floats = default(0.0)  # on entry and on a stop; a target fills at its price
    swap: Floats = default(0.0)  # per night
    triple_swap_day: Times = default(3)
    nights: Floats = default(0.0)  # of swap, on average
    # The stop, target and time limit of the `triple_barrier` label. Other labels have 0 bars.
    barrier_stop: Floats = default(np.nan)
    barrier_target: Floats = default(np.nan)
    barrier_bars: Times = default(0)
    # The prices that a strategy's function gave. A stop or target there overrides its distance.
    level: Floats = default(np.nan)
    is_breakout: Bools = default(False)  # the level lies on the far side of the signal's close
    stop_level: Floats = default(np.nan)
    target_level: Floats = default(np.nan)
    to_trail: Floats = default(np.nan)
    to_break_even: Floats = default(np.nan)
    max_bars: Times = default(0)  # 0 is no limit
    # The quote at which a running bot could enter.
    seen_bid: Floats = default(np.nan)
    seen_ask: Floats = default(np.nan)

    @property
    def rises_to_level(self) -> Bools:
        rises: Bools = self.is_breakout == (self.side > 0)
        return rises

    @property
    def win_less_loss(self) -> Floats:
        """How much more a trade makes at its target than at its stop."""
        return self.to_stop + self.to_target + self.slippage

    @property
    def break_even(self) -> Floats:
        """The win rate at which a trade makes nothing. The spread is inside the bracket.

        >>> Plans.of(side=1, to_stop=1.5, to_target=2.5, tick_size=0.01, digits=2).break_even
        array([0.375])
        """
        loss = self.to_stop + self.commission + self.nights * self.swap + 2 * self.slippage
        return loss / self.win_less_loss

    def expected_gain(self, win_rate: Floats) -> Floats:
        """Return what a trade makes on average after costs, if it wins this often."""
        return (win_rate - self.break_even) * self.win_less_loss

    def barrier_trades(self) -> "Plans":
        """Return the trades that the `triple_barrier` label describes."""
        stop, target = self.barrier_stop, self.barrier_target
        longer = stop * target / (self.to_stop * self.to_target)
        return replace(self, to_stop=stop, to_target=target, nights=self.nights * longer)
