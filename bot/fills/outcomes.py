"""What became of each signal, and its result in R."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bot.fills.exit_rules import NO_RULES, ExitRules
from bot.fills.exits import Exits, find_exits
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.swap import swap_nights
from bot.fills.trades import Trades, enter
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
    entry_delay: Times = default(0)  # seconds from `entry_time` to the fill of a level
    is_undecided: Bools = default(False)  # a bar hides the order of its prices; `r` is the worse
    r_if_lucky: Floats = default(np.nan)  # the better, where that has been worked out
    spread_r: Floats = default(0.0)  # what the spread cost
    widening_r: Floats = default(0.0)  # what it would cost besides, had its rollover been wide
    overshoot_r: Floats = default(0.0)  # what it would cost besides, as ticks jump past a price
    label: Floats = default(np.nan)  # what it teaches the model; NaN until that is decided
    known_time: Times = default(0)  # only a signal that enters later may be scored with the label

    @property
    def is_closed(self) -> Bools:
        return ~np.isnan(self.r)

    @property
    def is_labelled(self) -> Bools:
        return ~np.isnan(self.label)


def shadow_trades(
    prices: Prices, plans: Plans, entry_bar: Indices, rules: ExitRules = NO_RULES
) -> Outcomes:
    """Work out what each plan would have made, entering in `entry_bar`."""
    trades = enter(prices, plans, entry_bar)
    return outcomes_of(prices, plans, trades, find_exits(prices, plans, trades, rules), rules)


def outcomes_of(
    prices: Prices, plans: Plans, trades: Trades, exits: Exits, rules: ExitRules
) -> Outcomes:
    side, slippage = plans.side, plans.slippage
    risked = np.where(trades.is_void, np.nan, trades.distance)
    r, r_if_lucky = _results(prices, plans, trades, exits), np.full(len(plans), np.nan)
    if len(rows := np.flatnonzero(exits.undecided)):
        own = prices, plans[rows], trades[rows]
        r_if_lucky[rows] = np.fmax(_results(*own, find_exits(*own, rules, lucky=True)), r[rows])
    entry_bar = trades.entry_bar.clip(0, len(prices.time) - 1)
    return Outcomes.of(
        entry_time=trades.entry_time,
        entry_delay=trades.entry_delay,
        exit_time=prices.time[exits.bar],
        held_until=exits.held_until,
        r=r,
        entry_price=trades.entry + side * slippage,
        exit_price=exits.price - exits.slips * side * slippage,
        exit_reason=exits.reason,
        is_undecided=exits.undecided,
        r_if_lucky=r_if_lucky,
        spread_r=trades.spread / risked,
        widening_r=prices.widening_in_doubt(side, entry_bar, exits.bar) / risked,
        overshoot_r=_overshoot(prices, plans, trades, exits) / risked,
    )


def _overshoot(prices: Prices, plans: Plans, trades: Trades, exits: Exits) -> Floats:
    """Bars fill a stop or a breakout at its very price. Estimate what `slippage` leaves out."""
    at_level = trades.fills_inside & plans.is_breakout & np.isnan(plans.seen_bid)
    at_stop = exits.is_closed & exits.slips & ~exits.at_open
    steps = trades.step.clip(max=len(prices.steps.time) - 1), exits.step
    entering, leaving = ((prices.overshoot(step) - plans.slippage).clip(0) for step in steps)
    overshoot: Floats = entering * at_level + leaving * at_stop
    return overshoot


def _results(prices: Prices, plans: Plans, trades: Trades, exits: Exits) -> Floats:
    # A trade that ends in a weekly or monthly bar has been held for about half of that bar.
    shortest = np.diff(prices.time[:3]).min() if len(prices.time) > 1 else 0
    is_long_bar = min(shortest, prices.seconds) >= 7 * DAY
    left = prices.time[exits.bar] + (is_long_bar & ~exits.at_open) * (shortest // 2)
    nights = swap_nights(trades.entry_time, left, plans.triple_swap_day)
    costs = plans.commission + nights * plans.swap + (1 + exits.slips) * plans.slippage
    net = plans.side * (exits.price - trades.entry) - costs
    return r_multiple(net, np.where(exits.is_closed, trades.distance, np.nan))
