"""A copy's result on bars. Each trade enters at 100 in the second bar, with its stop 10 away."""

import numpy as np
import pytest

from benchmarks.copies_against_ticks import compare
from bot.files.ticks import read_ticks
from bot.fills.copies import copy_outcomes
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.spreads import SpreadTerms
from bot.market.bars import BAR
from bot.market.program import ProgramExit, ProgramTrade
from bot.market.timeframes import HOUR, Timeframe
from bot.sim.generated import MONDAY_2010
from tests.expert_advisor import FOLLOWS, ExpertAdvisor
from tests.research.markets import shared
from tests.world import BUY, SELL

START = MONDAY_2010 + 9 * HOUR
QUIET, DIP, FALL = (100, 106, 97, 100), (100, 106, 85, 100), (100, 101, 85, 86)
OPEN = pytest.approx(np.nan, nan_ok=True)


def outcome(side, candles, exits, minute=0, stop=None, loosened=False, **costs):
    """`exits` are minutes from the second bar's open, prices and shares. A sell is a mirror."""
    prices = 100 + side * (np.array([QUIET, *candles], float) - 100)
    bars = np.zeros(len(prices), BAR)
    bars["time"] = START + HOUR * np.arange(-1, len(candles))
    bars["open"], bars["close"] = prices[:, 0], prices[:, 3]
    bars["high"], bars["low"] = prices.max(axis=1), prices.min(axis=1)
    fills = [ProgramExit(START + 60 * m, 100 + side * (p - 100), s, "") for m, p, s in exits]
    stop = stop and 100 + side * (stop - 100)
    trade = ProgramTrade(side, START + 60 * minute, 100.0, stop, None, (*fills,), loosened)
    plans = Plans.of(side=side, to_stop=10.0, to_target=np.nan, tick_size=1, digits=0, **costs)
    return copy_outcomes(Prices(bars, SpreadTerms(1.0, HOUR, usual_points=0)), plans, [trade])


CASES = {
    "leaves_with_the_program": ([QUIET, QUIET], [(90, 105, 1)], {}, 0.5),
    "parts_count_by_their_share": ([QUIET, QUIET], [(20, 104, 0.25), (90, 98, 0.75)], {}, -0.05),
    "a_dip_that_the_program_sits_through": ([QUIET, DIP, QUIET], [(150, 105, 1)], {}, -1),
    "a_part_closed_before_the_dip_keeps_its_gain": ([QUIET, DIP], [(20, 104, 0.5)], {}, -0.3),
    "stopped_while_the_program_is_still_open": ([QUIET, DIP], [], {}, -1),
    "a_gap_fills_at_the_open": ([QUIET, (80, 106, 80, 105)], [(110, 105, 1)], {}, -2),
    "the_program_leaves_beyond_the_stop": ([QUIET, FALL], [(110, 86, 1)], {}, -1),
    "an_exit_at_the_open_comes_before_the_dip": ([QUIET, DIP], [(60, 100, 1)], {}, 0),
    "a_close_beyond_the_stop_came_after_the_entry": ([FALL], [], {"minute": 59}, -1),
    "a_trade_of_one_minute_misses_the_bars_dip": ([DIP], [(31, 101, 1)], {"minute": 30}, 0.1),
    "a_shared_stop_fills_as_the_programs_did": ([QUIET, FALL], [(80, 88, 1)], {"stop": 90}, -1.2),
    "a_shared_stop_was_not_hit_before_the_exit": ([QUIET, DIP], [(110, 105, 1)], {"stop": 90}, 0.5),
    "a_stop_that_must_have_been_moved": ([QUIET, DIP, QUIET], [(150, 105, 1)], {"stop": 90}, -1),
    "a_loosened_stop": ([QUIET, FALL], [(110, 86, 1)], {"stop": 90, "loosened": True}, -1),
    "costs": ([QUIET], [(30, 105, 1)], {"commission": 1.0, "slippage": 0.5, "swap": 9.0}, 0.3),
    "still_open": ([QUIET], [(20, 104, 0.5)], {}, OPEN),
    "an_exit_after_the_last_bar_is_not_known": ([QUIET], [(60, 105, 1)], {}, OPEN),
}


@pytest.mark.parametrize("side", [BUY, SELL])
@pytest.mark.parametrize("case", CASES)
def test_a_copys_result(case, side):
    candles, exits, more, r = CASES[case]
    found = outcome(side, candles, exits, **more)

    assert found.r[0] == (r if r is OPEN else pytest.approx(r))
    assert not found.is_undecided[0]


@pytest.mark.parametrize("side", [BUY, SELL])
def test_a_dip_that_may_well_have_come_before_the_exit_counts_as_the_stop(side):
    found = outcome(side, [QUIET, DIP], [(90, 100, 1)])

    assert (found.r[0], found.is_undecided[0], found.r_if_lucky[0]) == (-1, True, 0)


def test_a_result_is_known_only_once_its_bar_has_closed():
    assert outcome(BUY, [QUIET, QUIET], [(61, 101, 1)]).known_time[0] == START + 2 * HOUR - 1


@pytest.mark.parametrize("minutes", [5, 120])
def test_copies_on_bars_agree_with_real_ticks(minutes):
    ticks = read_ticks(shared("ticks/EURUSD_ticks_2025-09.parquet"), None, None, [])
    found = compare(ticks, Timeframe.H1, minutes, count=1000)

    assert found.on_bars == pytest.approx(found.on_ticks, abs=0.02)


def test_an_entry_with_its_stop_inside_the_spread_is_not_learned_from_history_or_live(make_world):
    world = make_world(signal=FOLLOWS)
    program = ExpertAdvisor(world.books)
    for _ in range(2):
        for points in (2, 200):
            world.next_bar()
            ask = world.exchange.feeds["EURUSD"].ask
            original = program.open(stop=round(ask - points / 100_000, 5))
            world.wait(1)
            program.close(original)
            world.wait(1)
        world.next_bar()
        if not world.service:
            world.start()

    assert (world.model.labels, len(world.logged("entry_skipped"))) == (2, 1)
