"""Which entries at a level become trades, and how they fall among the exits of the same bar."""

from dataclasses import dataclass

import numpy as np

from bot.fills.exit_rules import NO_RULES, Ending, ExitRules
from bot.fills.exits import Exits, find_exits
from bot.fills.outcomes import outcomes_of
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.search import PRICE_SLACK
from bot.fills.trades import Trades, enter, level_steps
from bot.market.bars import Floats
from bot.market.columns import Bools, Columns, Indices, default


@dataclass(frozen=True, eq=False)
class Filled(Columns):
    """The plans that enter. If it is not known which of two levels came first, the worse does."""

    row: Indices
    other_r: Floats = default(np.nan)  # what the better of such a pair made
    settled_bar: Indices = default(-1)  # in which the last of the pair ended; it may be yet to come


def filled_rows(prices: Prices, plans: Plans, bar: Indices, rules: ExitRules = NO_RULES) -> Filled:
    """Return the plans that enter in their `bar`: at the open, or at the first level reached."""
    rows = np.flatnonzero(np.isnan(plans.level) | (level_steps(prices, plans, bar) >= 0))
    filled, keeps = Filled.of(row=rows), np.ones(len(rows), np.bool_)
    if len(firsts := np.flatnonzero(np.diff(bar[rows]) == 0)):
        both = rows[np.append(firsts, firsts + 1)]
        second_wins, better_r, settled_bar = _settle_pairs(prices, plans[both], bar[both], rules)
        winners, keeps[firsts + ~second_wins] = firsts + second_wins, False
        filled.other_r[winners], filled.settled_bar[winners] = better_r, settled_bar
    return filled[keeps]


def _settle_pairs(
    prices: Prices, plans: Plans, bar: Indices, rules: ExitRules
) -> tuple[Bools, Floats, Indices]:
    """Each pair has a row in the first half of `plans`, and one in the second."""
    trades = enter(prices, plans, bar)
    exits = find_exits(prices, plans, trades, rules)
    outcomes = outcomes_of(prices, plans, trades, exits, rules)
    last = prices.closing(plans.side, np.full(len(bar), -1), prices.bars)[-1]
    so_far = (last - plans.side * trades.entry) / np.where(trades.is_void, np.nan, trades.distance)
    direction = np.where(plans.rises_to_level, 1, -1)
    moment, direction, way, r, best, ended = (
        column.reshape(2, -1)
        for column in (
            2 * trades.step + trades.fills_inside,
            direction,
            direction * (plans.level - trades.spread * (plans.side > 0)),
            np.where(exits.is_closed, outcomes.r, np.nan_to_num(so_far, nan=np.inf)),
            np.fmax(outcomes.r, outcomes.r_if_lucky),
            np.where(exits.is_closed, exits.bar, np.where(trades.is_void, -1, len(prices.time))),
        )
    )
    # Two levels on the same side of the open are met in turn.
    is_timed, is_in_line = moment[0] != moment[1], direction[0] == direction[1]
    order = np.where(is_timed, moment, np.where(is_in_line, way, r))
    is_known = is_timed | is_in_line
    better_r = np.where(is_known, np.nan, np.fmax(*best))
    return order[1] < order[0], better_r, np.where(is_known, -1, ended.max(axis=0))


def leaves_first(trades: Trades, exits: Exits) -> Bools:
    """Mark the trades that are surely gone before a later one fills at its level in the same bar.

    On a bar, that is so if the price had to pass their stop or target on its way to that level.
    """
    if not trades.entry_delay.any():
        return np.zeros(len(trades), np.bool_)
    rows = trades.entry_bar.searchsorted(exits.bar).clip(max=len(trades) - 1)
    later, side = trades[rows], trades.side
    is_rival = exits.is_closed & (later.entry_bar == exits.bar) & (trades.entry_bar < exits.bar)
    price, slack = side * later.quotes.closing(side), trades.entry * PRICE_SLACK
    is_past = np.where(
        exits.ending == Ending.TARGET,
        price >= side * trades.target - slack,
        price <= side * exits.stop + slack,
    )
    is_earlier = (exits.step < later.step) | ((exits.step == later.step) & is_past)
    leaves: Bools = is_rival & (later.entry_delay > 0) & ~exits.at_open & is_earlier
    return leaves
