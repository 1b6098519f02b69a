"""What each signal's position would come to, for any size, on the simulated broker's terms."""

import numpy as np

from bot.fills.exit_rules import Ending
from bot.fills.outcomes import Outcomes, r_multiple
from bot.fills.swap import nightly_swap, swap_nights
from bot.market.bars import Floats
from bot.market.columns import Indices
from bot.market.symbols import Side
from bot.research.market_data import PastSignals


class Positions:
    """A row for every signal, traded or not. Amounts are price moves unless they say otherwise."""

    def __init__(self, past: PastSignals) -> None:
        self.past, plans, terms = past, past.plans, past.data.terms
        self.price = past.trades.entry + plans.side * plans.slippage
        self.nightly = plans.swap
        if past.data.market.costs.swap_points is None:  # the broker charges on the fill's price
            rates = (nightly_swap(terms.spec, side, self.price, terms.lot_value) for side in Side)
            self.nightly = np.where(plans.side > 0, *rates)
        self.exits = exits = past.exits[np.arange(len(plans))]  # a copy, for stop-outs to change
        exits.is_closed[(exits.bar == len(past.prices.time) - 1) & ~exits.at_open] = False
        self._makes_way = exits.at_open | past.leaves_first  # for the signal of its last bar

    def stop_out(self, row: int, bar: int, price: float, at_open: bool) -> None:
        """End a position early, as a broker does for want of margin."""
        exits, prices = self.exits, self.past.prices
        exits.bar[row], exits.price[row], exits.ending[row] = bar, price, Ending.STOP_OUT
        exits.at_open[row] = self._makes_way[row] = at_open
        exits.held_until[row] = prices.time[bar] if at_open else prices.last_second(np.array(bar))
        exits.is_closed[row], exits.undecided[row] = True, False

    def gone_at(self, rows: slice | Indices) -> Indices:
        """Return the first bar at whose signal each is no longer held."""
        gone = self.exits.bar[rows] + ~self._makes_way[rows]
        return np.where(self.exits.is_closed[rows], gone, len(self.past.prices.time))

    def exit_price(self, rows: slice | Indices) -> Floats:
        plans, exits = self.past.plans, self.exits
        return exits.price[rows] - exits.slips[rows] * plans.side[rows] * plans.slippage[rows]

    def gain(self, rows: slice) -> Floats:
        moved = self.past.plans.side[rows] * (self.exit_price(rows) - self.price[rows])
        return np.where(self.exits.is_closed[rows], moved, 0.0)

    def nights(self, rows: slice) -> Indices:
        """Count the nights of swap that each is charged, up to its exit or the end of the bars."""
        past, exits, times = self.past, self.exits[rows], self.past.prices.time
        if not self.nightly.any():
            return np.zeros(len(exits), np.intp)
        until = np.where(exits.is_closed, exits.held_until, times[-1])
        return swap_nights(times[past.entry_bar[rows]], until, past.plans.triple_swap_day[rows])

    def outcomes(self, rows: Indices, lots: Floats, profit: Floats) -> Outcomes:
        """Describe the positions that were traded, given their sizes and what they made."""
        past, exits, trades = self.past, self.exits[rows], self.past.trades[rows]
        r = r_multiple(profit, trades.distance * lots * past.data.terms.lot_value)
        return Outcomes.of(
            entry_time=trades.entry_time,
            entry_delay=trades.entry_delay,
            exit_time=past.prices.time[exits.bar],
            held_until=exits.held_until,
            r=np.where(exits.is_closed, r, np.nan),
            entry_price=self.price[rows],
            exit_price=self.exit_price(rows),
            exit_reason=exits.reason,
            is_undecided=exits.undecided & exits.is_closed,
        )

    def booked_at(self, rows: Indices) -> Indices:
        """Return the first bar at whose open each has been closed."""
        gone = self.exits.bar[rows] + ~self.exits.at_open[rows]
        return np.where(self.exits.is_closed[rows], gone, len(self.past.prices.time))

    def first_open(self, rows: Indices) -> Indices:
        """Return the first bar at whose open each is held."""
        return self.past.entry_bar[rows] + (self.past.trades.entry_delay[rows] > 0)

    def floating(self, rows: Indices, lots: Floats) -> Floats:
        """Return the money that floats on the positions traded, at the open of each bar."""
        prices, terms, first = self.past.prices, self.past.data.terms, self.first_open(rows)
        spans, value = self.booked_at(rows) - first, lots * terms.lot_value
        # One row for each position at each open that it is held through.
        which = np.arange(len(rows)).repeat(spans)
        at = np.arange(len(which)) + (first + spans - spans.cumsum())[which]
        side = self.past.plans.side[rows]
        closing = np.where((side > 0)[which], prices.opens.bid[at], prices.opens.ask[at])
        money = (closing - self.price[rows][which]) * (side * value)[which]
        if self.nightly.any():
            opened, triple_day = (
                self.past.trades.entry_time[rows][which],
                terms.spec.triple_swap_day,
            )
            nights = swap_nights(opened, prices.time[at], triple_day)
            money -= (nights * (self.nightly[rows] * value)[which]).round(2)
        return np.bincount(at, money.round(2), len(prices.time)).astype(np.float64, copy=False)
