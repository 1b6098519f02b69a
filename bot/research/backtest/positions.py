"""What each signal's position would come to, for any size, on the simulated broker's terms."""

import numpy as np

from bot.fills.exits import find_exits
from bot.fills.outcomes import Outcomes, held_until, r_multiple
from bot.fills.swap import nightly_swap, swap_nights
from bot.market.bars import Floats
from bot.market.columns import Indices
from bot.market.symbols import Side
from bot.research.market_data import PastSignals


class Positions:
    """A row for every signal, traded or not. Amounts are price moves unless they say otherwise."""

    def __init__(self, past: PastSignals) -> None:
        self.past, plans, terms = past, past.plans, past.data.terms
        self.price = past.brackets.entry + plans.side * plans.slippage
        self.nightly = plans.swap
        if past.data.market.costs.swap_points is None:  # the broker charges on the fill's price
            rates = (nightly_swap(terms.spec, side, self.price, terms.lot_value) for side in Side)
            self.nightly = np.where(plans.side > 0, *rates)
        self.exits = exits = find_exits(past.prices, past.brackets, past.entry_bar)
        exits.is_closed[(exits.bar == len(past.prices.time) - 1) & ~exits.at_open] = False
        self._stopped_out = np.zeros(len(plans), np.bool_)

    def stop_out(self, row: int, bar: int, price: float, at_open: bool) -> None:
        """End a position early, as a broker does for want of margin."""
        exits = self.exits
        exits.bar[row], exits.price[row], exits.at_open[row] = bar, price, at_open
        exits.is_closed[row] = exits.stopped[row] = self._stopped_out[row] = True
        exits.undecided[row] = False

    def gone_at(self, rows: slice | Indices) -> Indices:
        """Return the first bar at whose open each is no longer held."""
        exits = self.exits[rows]
        return np.where(exits.is_closed, exits.bar + ~exits.at_open, len(self.past.prices.time))

    def exit_price(self, rows: slice | Indices) -> Floats:
        plans, exits = self.past.plans, self.exits
        return exits.price[rows] - exits.stopped[rows] * plans.side[rows] * plans.slippage[rows]

    def gain(self, rows: slice) -> Floats:
        moved = self.past.plans.side[rows] * (self.exit_price(rows) - self.price[rows])
        return np.where(self.exits.is_closed[rows], moved, 0.0)

    def nights(self, rows: slice) -> Indices:
        """Count the nights of swap that each is charged, up to its exit or the end of the bars."""
        past, exits, times = self.past, self.exits[rows], self.past.prices.time
        if not self.nightly.any():
            return np.zeros(len(exits), np.intp)
        until = np.where(exits.is_closed, held_until(past.prices, exits), times[-1])
        return swap_nights(times[past.entry_bar[rows]], until, past.plans.triple_swap_day[rows])

    def outcomes(self, rows: Indices, lots: Floats, profit: Floats) -> Outcomes:
        """Describe the positions that were traded, given their sizes and what they made."""
        past, exits, brackets = self.past, self.exits[rows], self.past.brackets[rows]
        r = r_multiple(profit, brackets.distance * lots * past.data.terms.lot_value)
        exit_price = self.exit_price(rows)
        missed = r_multiple(brackets.side * (brackets.target - exit_price), brackets.distance)
        return Outcomes.of(
            entry_time=past.prices.time[past.entry_bar[rows]],
            exit_time=past.prices.time[exits.bar],
            held_until=held_until(past.prices, exits),
            r=np.where(exits.is_closed, r, np.nan),
            entry_price=self.price[rows],
            exit_price=exit_price,
            exit_reason=np.where(self._stopped_out[rows], "stop_out", exits.reason),
            r_if_target=np.where(exits.undecided & exits.is_closed, r + missed, np.nan),
        )

    def floating(self, rows: Indices, lots: Floats) -> Floats:
        """Return the money that floats on the positions traded, at the open of each bar."""
        prices, terms, first = self.past.prices, self.past.data.terms, self.past.entry_bar[rows]
        spans, value = self.gone_at(rows) - first, lots * terms.lot_value
        # One row for each position at each open that it is held through.
        which = np.arange(len(rows)).repeat(spans)
        at = np.arange(len(which)) + (first + spans - spans.cumsum())[which]
        side = self.past.plans.side[rows]
        closing = np.where((side > 0)[which], prices.opens.bid[at], prices.opens.ask[at])
        money = (closing - self.price[rows][which]) * (side * value)[which]
        if self.nightly.any():
            opened, triple_day = prices.time[first][which], terms.spec.triple_swap_day
            nights = swap_nights(opened, prices.time[at], triple_day)
            money -= (nights * (self.nightly[rows] * value)[which]).round(2)
        return np.bincount(at, money.round(2), len(prices.time)).astype(np.float64, copy=False)
