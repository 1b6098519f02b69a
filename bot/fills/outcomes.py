"""What became of each signal, and its result in R."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bot.fills.bracket import place_brackets
from bot.fills.exits import Exits, find_exits
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.swap import swap_nights
from bot.market.bars import Floats, Number, Times
from bot.market.columns import Bools, Columns, Indices, default
from bot.market.timeframes import DAY


def r_multiple(net: Number, risked: Number) -> Number:
    """Return a result after all costs in R, the risk that was planned.

    `risked` is the distance from the quoted entry to the stop, in the same unit as `net`: money
    or a price move. Slippage changes the result, never the size of an R.

    >>> r_multiple(-25.0, risked=50.0)
    -0.5
    """
    return net / risked


@dataclass(frozen=True, eq=False)
class Outcomes(Columns):
    """One row for each trade, whether it comes from deals, bars or another program's history.

    On bars, a time is the open of the bar in which the fill came.
    """

    entry_time: Times
    exit_time: Times
    held_until: Times  # the last moment at which it may have been open
    r: Floats  # after all costs; NaN while it is open
    entry_price: Floats = default(np.nan)
    exit_price: Floats = default(np.nan)
    exit_reason: NDArray[np.str_] = default("")
    r_if_target: Floats = default(np.nan)  # if its last bar reached both levels; `r` is at the stop
    spread_r: Floats = default(0.0)  # what the spread cost
    widening_r: Floats = default(0.0)  # what it would cost besides, had its rollover been wide
    label: Floats = default(np.nan)  # what it teaches the model; NaN until that is decided
    known_time: Times = default(0)  # only a signal that enters later may be scored with the label

    @property
    def is_closed(self) -> Bools:
        return ~np.isnan(self.r)

    @property
    def is_labelled(self) -> Bools:
        return ~np.isnan(self.label)

    @property
    def is_undecided(self) -> Bools:
        return ~np.isnan(self.r_if_target)


def held_until(prices: Prices, exits: Exits) -> Times:
    """Return when each exit is booked: as its bar opens, or else in that bar's last second."""
    return np.where(exits.at_open, prices.time[exits.bar], prices.last_second(exits.bar))


def shadow_trades(prices: Prices, plans: Plans, entry_bar: Indices) -> Outcomes:
    """Work out what each plan would have made, entering as `entry_bar` opens."""
    quotes = prices.entry_quotes(plans, entry_bar)
    brackets = place_brackets(plans, quotes.opening(plans.side))
    exits = find_exits(prices, brackets, entry_bar)
    entry_bar = entry_bar.clip(max=len(prices.time) - 1)
    entry_time, exit_time = prices.time[entry_bar], prices.time[exits.bar]
    # A trade that ends in a weekly or monthly bar has been held for about half of that bar.
    shortest = np.diff(prices.time[:3]).min() if len(prices.time) > 1 else 0
    left = exit_time + np.where(exits.at_open | (shortest < 7 * DAY), 0, shortest // 2)
    costs = plans.commission + swap_nights(entry_time, left, plans.triple_swap_day) * plans.swap
    side, slippage, risked = plans.side, plans.slippage, brackets.distance

    def result(price: Floats, stopped: Bools | bool, where: Bools) -> Floats:
        net = side * (price - brackets.entry) - (costs + (1 + stopped) * slippage)
        return np.where(where, r_multiple(net, risked), np.nan)

    return Outcomes.of(
        entry_time=entry_time,
        exit_time=exit_time,
        held_until=held_until(prices, exits),
        r=result(exits.price, exits.stopped, where=exits.is_closed),
        entry_price=brackets.entry + side * slippage,
        exit_price=exits.price - exits.stopped * side * slippage,
        exit_reason=exits.reason,
        r_if_target=result(brackets.target, False, where=exits.undecided),
        spread_r=(quotes.ask - quotes.bid) / risked,
        widening_r=prices.widening_in_doubt(side, entry_bar, exits.bar) / risked,
    )
