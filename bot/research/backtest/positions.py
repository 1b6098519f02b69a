"""What each signal's position would come to, for any size, on the simulated broker's terms."""

import numpy as np

from bot.decision.sizing import loss_per_lot
from bot.evaluation.trades import AccountTrades
from bot.fills.exit_rules import Ending
from bot.fills.outcomes import r_multiple
from bot.fills.swap import nightly_swap, swap_nights
from bot.market.bars import Floats
from bot.market.columns import Indices
from bot.market.symbols import Side
from bot.research.market_data import PastSignals

BEFORE_THE_POLL = 0.5  # seconds; the broker's exits at a moment come before the bot's own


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
        self.makes_way = exits.at_open | past.leaves_first  # for the signal of its last bar
        self.has_swap = bool(self.nightly.any())

    def end_early(self, row: int, bar: int, moment: int, price: float, ending: Ending) -> None:
        """End a position before its own exit, for want of margin or at a loss limit."""
        exits, prices = self.exits, self.past.prices
        exits.bar[row], exits.price[row], exits.ending[row] = bar, price, ending
        exits.at_open[row] = at_open = moment == prices.time[bar]
        self.makes_way[row] = at_open or ending is Ending.BOT
        exits.held_until[row] = min(moment, prices.last_second(np.array(bar)).item())
        exits.is_closed[row], exits.undecided[row] = True, False

    def gone_at(self, rows: slice) -> Floats:
        """Return the moment from which each is no longer held.

        One that is still open leaves with its last bar, and so frees its margin for other markets.
        """
        exits, end = self.exits[rows], self.past.prices.time[-1] + self.past.prices.seconds
        is_ours = exits.at_open & (exits.ending != Ending.STOP) & (exits.ending != Ending.TARGET)
        gone = exits.held_until + BEFORE_THE_POLL * np.where(self.makes_way[rows], is_ours - 1, 1)
        return np.where(exits.is_closed, gone, end - BEFORE_THE_POLL)

    def left_at(self, row: int) -> int:
        exits = self.exits
        return (
            exits.held_until.item(row) if exits.is_closed[row] else self.past.prices.time.item(-1)
        )

    def exit_price(self, rows: slice | Indices) -> Floats:
        plans, exits = self.past.plans, self.exits
        return exits.price[rows] - exits.slips[rows] * plans.side[rows] * plans.slippage[rows]

    def gain(self, rows: slice) -> Floats:
        """Value one that is still open at the last bar's open."""
        side, last = self.past.plans.side[rows], self.past.prices.opens[-1:]
        price = np.where(self.exits.is_closed[rows], self.exit_price(rows), last.closing(side))
        return side * (price - self.price[rows])

    def nights(self, rows: slice | Indices) -> Indices:
        """Count the nights of swap that each is charged, up to its exit or the end of the bars."""
        past, exits, times = self.past, self.exits, self.past.prices.time
        if not self.has_swap:
            return np.zeros_like(exits.bar[rows])
        until = np.where(exits.is_closed[rows], exits.held_until[rows], times[-1])
        return swap_nights(times[past.entry_bar[rows]], until, past.plans.triple_swap_day[rows])

    def trades(
        self, rows: Indices, lots: Floats, profit: Floats, fee: Floats, market: int
    ) -> AccountTrades:
        """Describe the positions that were traded, given their sizes and what they made."""
        past, exits, trades = self.past, self.exits[rows], self.past.trades[rows]
        terms, slippage = past.data.terms, past.plans.slippage[rows]
        value, profit = lots * terms.lot_value, np.where(exits.is_closed, profit, np.nan)
        return AccountTrades.of(
            entry_time=trades.entry_time,
            entry_delay=trades.entry_delay,
            exit_time=past.prices.time[exits.bar],
            held_until=exits.held_until,
            r=r_multiple(profit, trades.distance * lots * terms.lot_value),
            entry_price=self.price[rows],
            exit_price=self.exit_price(rows),
            exit_reason=exits.reason,
            is_undecided=exits.undecided & exits.is_closed,
            market=market,
            row=rows,
            side=trades.side,
            lots=lots,
            planned_loss=lots * loss_per_lot(terms, trades.distance, slippage),
            profit=profit,
            spread=trades.spread * value,
            commission=2 * fee,
            swap=(self.nights(rows) * (self.nightly[rows] * value)).round(2),
            slippage=(1 + exits.slips) * slippage * value,
        )

    def booked_at(self, rows: slice | Indices) -> Indices:
        """Return the first bar at whose open each has been closed."""
        gone = self.exits.bar[rows] + ~self.exits.at_open[rows]
        return np.where(self.exits.is_closed[rows], gone, len(self.past.prices.time))
