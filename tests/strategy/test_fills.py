"""The rules of a trade on bars, which shadow trades and the simulated terminal must agree on."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.decision.sizing import lots_for
from bot.fills.outcomes import shadow_trades
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.spreads import SpreadTerms
from bot.fills.swap import nightly_swap, swap_nights
from bot.fills.trades import enter
from bot.market.bars import BAR
from bot.market.symbols import SwapUnit, SymbolSpec
from bot.market.timeframes import DAY, HOUR
from bot.sim.books import Fill
from bot.sim.exchange import Exchange
from bot.sim.generated import MONDAY_2010
from tests.strategy.trades import follow, plan
from tests.world import BUY, EURUSD, SELL, feed

SPEC = SymbolSpec("X", 0, 1.0, 1.0)
QUIET = (1000, 1001, 999)

# Bids: open, high, low. The spread is 2, the stop 10 away and the target 20.
CASES = {
    "a_buy_pays_the_spread_on_entry": (BUY, [(1000, 1021, 999), (1000, 1022, 999)], 1, 2.0),
    "a_buy_stops_on_the_bid": (BUY, [(1000, 1001, 993), (1000, 1001, 992)], 1, -1.0),
    "a_sell_stops_on_the_ask": (SELL, [(1000, 1007, 999), (1000, 1008, 999)], 1, -1.0),
    "a_sell_reaches_its_target_on_the_ask": (SELL, [(1000, 1001, 979), (1000, 1001, 978)], 1, 2.0),
    "both_in_one_bar_means_the_stop": (BUY, [(1000, 1050, 950)], 0, -1.0),
    "a_gap_through_the_stop_fills_at_the_open": (BUY, [QUIET, (972, 1050, 970)], 1, -3.0),
    "a_sells_gap_fills_at_the_opening_ask": (SELL, [QUIET, (1028, 1030, 1020)], 1, -3.0),
    "a_gap_through_the_target_fills_at_the_target": (BUY, [QUIET, (1050, 1060, 950)], 1, 2.0),
}


def candles(rows, spread=2):
    rows = [(MONDAY_2010 + i * HOUR, *row, row[0], 1, spread, 0) for i, row in enumerate(rows)]
    return np.array(rows, BAR)


def prices(bars):
    return Prices(bars, SpreadTerms(point=1, seconds=HOUR))


@pytest.mark.parametrize(("side", "rows", "exit_index", "r"), CASES.values(), ids=CASES)
def test_shadow_and_terminal_fill_alike(side, rows, exit_index, r):
    bars = candles(rows)
    exchange = Exchange([feed(bars, SPEC)], MONDAY_2010)
    books = exchange.open_account()
    _, entry, stop, target = enter(prices(bars), plan(side), np.array([0])).row()
    books.trade(Fill("X", side, 1.0, entry, stop=stop, target=target))
    exchange.wait(DAY)

    shadow = follow(prices(bars), plan(side))
    assert (shadow.exit_time.item(), shadow.r.item()) == (MONDAY_2010 + exit_index * HOUR, r)
    assert ((books.deals[-1].time - MONDAY_2010) // HOUR, books.deals[-1].profit) == (
        exit_index,
        10 * r,
    )


def test_a_trade_still_open_when_the_bars_end_has_no_result():
    assert not follow(prices(candles([QUIET] * 5)), plan(BUY)).is_closed.item()


def test_a_bar_that_reaches_both_levels_is_undecided_unless_it_opens_beyond_one():
    rows = [(1000, 1050, 950)], [QUIET, (972, 1050, 970)], [(1000, 1010, 950)]

    found = [follow(prices(candles(each)), plan(BUY)).r_if_lucky.item() for each in rows]
    np.testing.assert_array_equal(found, [2, np.nan, np.nan])


@given(st.lists(st.tuples(st.sampled_from([1, -1]), st.integers(0, 300), st.integers(1, 90))))
def test_trades_followed_together_end_where_a_plain_loop_ends_each(trades):
    mids = 1000 + np.random.RandomState(0).randint(-3, 4, 300).cumsum()
    bars = candles([(mid, mid + 2, mid - 2) for mid in mids], spread=1)
    side, entry, reach = np.array(trades, np.intp).reshape(-1, 3).T
    plans = Plans.of(side=side, to_stop=reach + 4, to_target=reach, tick_size=1, digits=0)

    def plain(side, entry, reach):
        gains = side * (mids[entry:] - mids[entry : entry + 1]) - 1  # less the spread
        ends = (at for at, gain in enumerate(gains) if gain - 2 <= -reach - 4 or gain + 2 >= reach)
        return next(ends, None)

    found = shadow_trades(prices(bars), plans, entry)
    held = np.where(found.is_closed, (found.exit_time - found.entry_time) // HOUR, None)
    assert held.tolist() == [plain(*trade) for trade in trades]


def test_costs_come_off_the_result():
    bars = candles([QUIET] * 25 + [(1000, 1000, 900)])
    charged = plan(BUY, commission=1, slippage=2, swap=3)

    assert follow(prices(bars), charged).r.item() == -(10 + 1 + 2 * 2 + 3) / 10


@pytest.mark.parametrize(
    ("first_day", "days", "nights"), [(0, 0, 0), (0, 1, 1), (2, 1, 3), (4, 3, 1)]
)
def test_swap_is_tripled_on_wednesday_night_and_free_at_the_weekend(first_day, days, nights):
    opened = MONDAY_2010 + first_day * DAY + HOUR

    assert swap_nights(opened, opened + days * DAY, triple_day=3) == nights


@pytest.mark.parametrize(
    ("unit", "money"),
    [
        (SwapUnit.POINTS, 3.6 * 1.5),
        (SwapUnit.BASE_CURRENCY, 3.6 * 1.2 * 1.5),
        (SwapUnit.PROFIT_CURRENCY, 3.6 * 1.5),
        (SwapUnit.ACCOUNT_CURRENCY, 3.6),
        (SwapUnit.PERCENT_A_YEAR, 120_000 * 0.036 / 360 * 1.5),
    ],
)
def test_swap_in_each_unit(unit, money):
    spec = replace(EURUSD, swap_long=-3.6, swap_unit=unit)

    assert nightly_swap(spec, BUY, 1.2, lot_value=150_000) * 150_000 == pytest.approx(money)


@given(st.floats(0, 1e5), st.floats(0.01, 1e5), st.sampled_from([0.001, 0.01, 0.1, 1.0]))
def test_lots_are_the_most_that_the_budget_covers(budget, loss_per_lot, step):
    lots = lots_for(budget, loss_per_lot, replace(EURUSD, volume_min=step, volume_step=step))

    assert lots * loss_per_lot <= budget + 1e-4
    assert lots == EURUSD.volume_max or (lots + step) * loss_per_lot > budget
