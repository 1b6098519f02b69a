"""Which entries at a level become trades, and how they fall among the exits of the same bar."""

import numpy as np

from bot.fills.exit_rules import NO_RULES, Ending, ExitRules
from bot.fills.exits import Exits, find_exits
from bot.fills.outcomes import outcomes_of
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.search import PRICE_SLACK
from bot.fills.trades import Trades, enter, level_steps
from bot.market.bars import Floats
from bot.market.columns import Bools, Indices


def filled_rows(
    prices: Prices, plans: Plans, bar: Indices, rules: ExitRules = NO_RULES
) -> tuple[Indices, Floats]:
    """Return the plans that enter in their `bar`: those at the open, and the first level reached.

    Where the prices do not show which of two levels came first, the worse trade counts. The second
    array then has the R of the better one, and elsewhere NaN.
    """
    rows = np.flatnonzero(np.isnan(plans.level) | (level_steps(prices, plans, bar) >= 0))
    other_r, keeps = np.full(len(rows), np.nan), np.ones(len(rows), np.bool_)
    if len(firsts := np.flatnonzero(np.diff(bar[rows]) == 0)):
        places = np.array([firsts, firsts + 1])
        both = rows[places.ravel()]
        second_wins, better_r = _settle_pairs(prices, plans[both], bar[both], rules)
        keeps[firsts + ~second_wins], other_r[places] = False, better_r
    return rows[keeps], other_r[keeps]


def _settle_pairs(
    prices: Prices, plans: Plans, bar: Indices, rules: ExitRules
) -> tuple[Bools, Floats]:
    """Each pair has a row in the first half of `plans`, and one in the second."""
    trades, direction = enter(prices, plans, bar), np.where(plans.rises_to_level, 1, -1)
    moment = (2 * trades.step + trades.fills_inside).reshape(2, -1)
    way = (direction * (plans.level - trades.spread * (plans.side > 0))).reshape(2, -1)
    outcomes = outcomes_of(prices, plans, trades, find_exits(prices, plans, trades, rules), rules)
    last = prices.closing(plans.side, np.full(len(bar), -1), prices.bars)[-1]
    so_far = (last - plans.side * trades.entry) / np.where(trades.is_void, np.nan, trades.distance)
    r = np.where(outcomes.is_closed, outcomes.r, np.nan_to_num(so_far, nan=np.inf)).reshape(2, -1)
    is_timed, is_in_line = moment[0] != moment[1], np.equal(*direction.reshape(2, -1))
    second_wins = np.where(
        is_timed, moment[1] < moment[0], np.where(is_in_line, way[1] < way[0], r[1] < r[0])
    )
    better = np.fmax(*np.fmax(outcomes.r, outcomes.r_if_lucky).reshape(2, -1))
    return second_wins, np.where(is_timed | is_in_line, np.nan, better)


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
