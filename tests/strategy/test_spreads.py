"""The spread of each moment, on bars whose true spread is known because the test made it."""

import numpy as np
import pandas as pd
import pytest

from bot.files.ticks import TICK
from bot.fills.prices import Prices
from bot.fills.spreads import SpreadTerms, spreads
from bot.market.bars import BAR
from bot.market.symbols import Side
from bot.market.tick_spreads import TickSpreads, measure_spreads
from bot.market.timeframes import DAY, HOUR, Timeframe
from bot.sim.generated import MONDAY_2010, Edge, generate, weekday_times
from tests.strategy.trades import follow, plan

TERMS = SpreadTerms(point=1, seconds=HOUR)
WEDNESDAY = 3 * 120 + 48  # its first bar, in the fourth week


def flat(spread=10, weeks=5):
    bars = np.zeros(120 * weeks, BAR)
    bars["time"], bars["spread"] = weekday_times(Timeframe.H1, 0, len(bars)), spread
    bars["open"] = bars["close"] = 100_000
    bars["high"], bars["low"] = 100_050, 99_950
    return bars


def with_midnight_dips(bars):
    """The spread is 40 points wider as each day opens, so the bid is 20 lower."""
    bars["open"][::24] -= 20
    return bars


@pytest.mark.parametrize(
    ("usual", "expected"), [(None, [10, 50, 10]), (6, [6, 46, 6]), (0, [0] * 3)]
)
def test_f18_a_dip_that_recurs_each_midnight_is_charged_as_spread(usual, expected):
    found = spreads(with_midnight_dips(flat()), TERMS._replace(usual_points=usual))

    assert found.open[WEDNESDAY - 1 : WEDNESDAY + 2].tolist() == expected


def test_the_rollover_is_found_on_a_clock_other_than_the_servers():
    bars = with_midnight_dips(flat())
    bars["time"] -= 7 * HOUR  # New York

    assert spreads(bars, TERMS).open[WEDNESDAY] == 50


@pytest.mark.parametrize("zone", ["UTC", "Europe/Athens"])
def test_the_rollover_is_followed_through_summer_time(zone):
    bars = with_midnight_dips(flat(weeks=60))
    new_york = pd.to_datetime(bars["time"] - 7 * HOUR, unit="s").tz_localize("America/New_York")
    moved = bars.copy()
    moved["time"] = new_york.tz_convert(zone).tz_localize(None).as_unit("s").astype(np.int64)

    assert np.array_equal(spreads(moved, TERMS).open[360:], spreads(bars, TERMS).open[360:])


def test_weekly_bars_pay_for_the_dip_with_which_a_week_opens():
    bars = flat()[:60]
    bars["time"], bars["open"] = MONDAY_2010 + np.arange(60) * 7 * DAY, 99_970

    assert spreads(bars, SpreadTerms(1, 7 * DAY)).open[-1] == 10 + 60


def test_a_dip_that_begins_before_midnight_and_ends_after_one_is_spread_too():
    bars = flat()
    bars["close"][23::24] = bars["open"][::24] = 99_970
    bars["close"][::24] = bars["open"][1::24] = 99_990

    assert spreads(bars, TERMS).open[WEDNESDAY : WEDNESDAY + 3].tolist() == [70, 30, 10]


def test_a_week_that_opens_wider_than_a_day_is_charged_more():
    bars = with_midnight_dips(flat(weeks=14))
    bars["open"][::120] -= 25

    assert spreads(bars, TERMS).open[[13 * 120, 13 * 120 + 24]].tolist() == [10 + 90, 10 + 40]


def test_a_widening_that_the_bars_record_is_not_charged_twice():
    bars = flat()
    bars["spread"][::24] = 50

    assert spreads(bars, TERMS).open[WEDNESDAY] == 50
    assert spreads(bars, TERMS._replace(usual_points=4)).open[WEDNESDAY] == 44


def test_f18_a_sell_cannot_take_its_profit_in_the_dip():
    bars = flat()
    bars["low"][::24] = 99_910  # the spread is 40 wider, and the ask never falls
    sell = plan(Side.SELL, to_stop=200, to_target=70)

    assert not follow(Prices(bars, TERMS), sell, WEDNESDAY - 1).is_closed.item()


def test_a_stop_that_the_widening_jumps_over_fills_beyond_it():
    bars = flat()
    bars["low"][::24] = 99_890
    buy = plan(Side.BUY, to_stop=100, to_target=500)

    # The stop is at 99,910, and the fill half-way from there to the low.
    assert follow(Prices(bars, TERMS), buy, WEDNESDAY - 1).r.item() == -1.1


def test_a_market_with_no_dip_is_charged_next_to_nothing_more():
    bars = generate(weekday_times(Timeframe.H1, 0, 20_000), 5, Edge(0))
    found = spreads(bars, SpreadTerms(1e-5, HOUR, usual_points=10))

    assert np.mean(found[:3]) == pytest.approx(10e-5, rel=0.03)


def test_later_bars_never_change_an_earlier_spread():
    bars = generate(weekday_times(Timeframe.H1, 0, 3000), 2, Edge(0))
    bars["open"][::24] -= np.random.RandomState(0).randint(0, 40, 125) * 1e-5
    terms = SpreadTerms(1e-5, HOUR)

    for cut in (500, 1225, 2401):
        assert np.array_equal(spreads(bars[:cut], terms), np.array(spreads(bars, terms))[:, :cut])


def test_f19_a_spread_of_zero_that_comes_and_goes_is_real():
    bars = flat(spread=0)
    bars["spread"][12::24] = 2

    assert spreads(bars, TERMS).open[10:14].tolist() == [0, 0, 2, 0]


@pytest.mark.parametrize("recorded_from", [300, 600], ids=["a_long_run", "throughout"])
def test_f19_zeros_in_a_feed_that_never_quotes_zero_are_missing(recorded_from):
    bars = flat(spread=0)
    bars["spread"][recorded_from:] = 15

    assert set(spreads(bars, TERMS).open[:300]) == {10}  # a basis point of 100,000


def test_f19_stray_zeros_among_ordinary_spreads_are_missing():
    bars = flat(spread=15)
    bars["spread"][12::24] = 0

    assert spreads(bars, TERMS).open[11:14].tolist() == [15, 10, 15]


def test_ticks_give_the_spread_at_a_bars_open_high_and_low():
    ticks = np.zeros(3, TICK)
    ticks["time_msc"] = (MONDAY_2010 + np.array([0, 10, 20])) * 1000
    ticks["bid"], ticks["ask"] = [100, 80, 110], [130, 150, 120]

    found = measure_spreads(flat(), Timeframe.H1, ticks, point=1)
    assert found.by_time == {"00:00": (10, 30, 150 - 110, 120 - 80)}


@pytest.mark.parametrize(("usual", "expected"), [(None, [13, 55]), (20, [20, 62])])
def test_f18_the_spread_measured_on_ticks_is_charged_where_bars_show_no_dip(usual, expected):
    by_time = {f"{hour:02}:00": (8, 11, 11, 11) for hour in range(24)} | {"00:00": (8, 53, 30, 30)}
    terms = TERMS._replace(usual_points=usual, from_ticks=TickSpreads(Timeframe.H1, by_time))
    bars = flat()

    assert bars["time"][24] == MONDAY_2010 + DAY
    assert spreads(bars, terms).open[23:25].tolist() == expected
