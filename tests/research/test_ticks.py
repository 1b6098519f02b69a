"""Fills and exits decided by ticks or finer bars."""

import json

import numpy as np
import pytest

from bot.errors import InputError
from bot.files.bars import read_bars
from bot.files.export import export
from bot.files.spec import SpecFile
from bot.files.ticks import TICK
from bot.fills.outcomes import shadow_trades
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.spreads import SpreadTerms
from bot.fills.ticks import Steps
from bot.market.bars import BAR
from bot.market.symbols import Side
from bot.market.timeframes import HOUR, Timeframe
from bot.research.tick_file import read_steps
from bot.sim.feed import Feed, Listing
from bot.sim.generated import Edge, generate, weekday_times
from tests.research.markets import SPEC, real_file, saved, shared, tradesieve
from tests.strategy.trades import follow, plan


def one_bar(bids, spread=1.0):
    bar = np.array([(0, bids[0], max(bids), min(bids), bids[-1], 1, 1, 0)], BAR)
    ticks = np.zeros(len(bids), TICK)
    ticks["time_msc"], ticks["bid"] = np.arange(len(bids)) * 1000 + 5000, bids
    ticks["ask"] = ticks["bid"] + spread
    return bar, ticks


def result(side, bar, ticks=None, fixed=None):
    steps = None if ticks is None else Steps.from_ticks(ticks)
    return follow(Prices(bar, SpreadTerms(1, HOUR, fixed), steps), plan(side)).r.item()


@pytest.mark.parametrize(
    ("side", "bids", "spread", "on_bars", "on_ticks"),
    [
        pytest.param(Side.BUY, [100, 121, 80], 1, -1, 2, id="target_came_first"),
        pytest.param(Side.BUY, [100, 91, 130], 1, -1, -1, id="stop_came_first"),
        pytest.param(Side.BUY, [100, 86], 1, -1, -1.5, id="stop_fills_at_the_tick_beyond_it"),
        pytest.param(Side.BUY, [100, 140], 1, 2, 2, id="target_fills_at_the_target"),
        pytest.param(Side.BUY, [100, 94, 125], [4, 1, 1], 2, -1, id="buy_pays_the_first_ask"),
        pytest.param(Side.SELL, [100, 102, 70], [1, 8, 1], 2, -1, id="wide_ask_stops_a_sell"),
    ],
)
def test_fill_rules(side, bids, spread, on_bars, on_ticks):
    bar, ticks = one_bar(bids, np.array(spread))
    assert (result(side, bar), result(side, bar, ticks)) == (on_bars, on_ticks)


@pytest.mark.parametrize(("usual", "r"), [(0, 2), (1, -1), (3, -1.2)])
def test_a_configured_spread_is_the_usual_one_and_widens_as_the_ticks_do(usual, r):
    assert result(Side.SELL, *one_bar([100, 102, 70], np.array([5, 12, 5])), fixed=usual) == r


def test_a_bar_whose_ticks_are_partly_missing_is_decided_by_the_bar():
    bar, ticks = one_bar([100, 80, 121, 100])
    assert result(Side.BUY, bar, ticks[[0, 2, 3]]) == -1


@pytest.fixture(scope="module")
def minutes_and_hours():
    minutes = generate(weekday_times(Timeframe.M15, 0, 8000), 3, Edge(0))
    feed = Feed(Listing(SPEC), Timeframe.M15, minutes)
    feed.seek(int(minutes["time"][-1]) + HOUR)
    return minutes, feed.rates(Timeframe.H1, 10**6, feed.index)


def test_finer_bars_give_what_those_bars_give_alone(minutes_and_hours):
    minutes, hours = minutes_and_hours
    of_minutes, of_hours = (SpreadTerms(SPEC.point, seconds) for seconds in (HOUR // 4, HOUR))
    entry, sides = np.arange(300), np.resize([1, -1], 300)
    plans = Plans.of(side=sides, to_stop=0.0008, to_target=0.0012, tick_size=1e-5, digits=5)
    refined = Prices(hours, of_hours, Steps.from_bars(minutes, of_minutes))

    ours, coarse = (shadow_trades(p, plans, entry) for p in (refined, Prices(hours, of_hours)))
    exact = shadow_trades(Prices(minutes, of_minutes), plans, 4 * entry)
    assert ours.exit_time.tolist() == (exact.exit_time // HOUR * HOUR).tolist()
    assert ours.r.tolist() == exact.r.tolist()
    assert (ours.exit_reason != coarse.exit_reason).sum() > 10


@pytest.mark.parametrize("command", [["backtest"], ["walkforward", "--train", 1, "--validate", 0]])
def test_both_commands_use_the_finer_file(tmp_path, minutes_and_hours, command):
    fine, coarse = map(saved, [tmp_path] * 2, minutes_and_hours, ["fine.csv", "coarse.csv"])
    rules = "markets: [{symbol: EURUSD, timeframe: H1}]\ngate: {threshold: 0}\n"
    (tmp_path / "c.yaml").write_text(rules + "risk: {stop_atr: 0.3, target_atr: 0.3}", "utf-8")

    def run(*more):
        done = tradesieve(tmp_path, *command, coarse, "-c", "c.yaml", "--json", *more)
        found = json.loads(done.stdout)
        return found.get("markets", [found])[0]

    refined = run("--ticks", fine)
    assert refined["unfiltered"]["win_rate"] > run()["unfiltered"]["win_rate"]
    assert any("decides fills in 2,000 of 2,000 bars" in note for note in refined["notes"])


@pytest.mark.parametrize(
    ("hours_later", "scale", "cause"),
    [(3, 1, "moved by -3 hours"), (0, 1.5, "do not add up"), (9000, 1, "from that period")],
)
def test_a_file_that_does_not_fit_the_bars_is_refused(
    tmp_path, minutes_and_hours, hours_later, scale, cause
):
    minutes, hours = minutes_and_hours
    ticks = np.zeros(4 * len(minutes), TICK)
    ticks["time_msc"] = (minutes["time"].repeat(4) + hours_later * HOUR) * 1000
    ticks["bid"] = scale * np.ravel(minutes[["open", "high", "low", "close"]].tolist())
    ticks["ask"] = ticks["bid"] + 0.0001
    export(tmp_path / "ticks.csv", ticks, SpecFile(SPEC, 1.0))
    with pytest.raises(InputError, match=cause):
        read_steps(tmp_path / "ticks.csv", read_bars(saved(tmp_path, hours)), None)


def test_bars_that_are_no_finer_are_refused(tmp_path, minutes_and_hours):
    file = saved(tmp_path, minutes_and_hours[1])
    with pytest.raises(InputError, match="do not divide"):
        read_steps(file, read_bars(file), None)


@pytest.mark.parametrize(
    ("bars", "finer", "least"),
    [
        ("EURUSD_H1_2021-2026", "ticks/EURUSD_ticks_2025-09.parquet", 160),
        ("EURUSD_H1_2021-2026", "bars/EURUSD_M1_2025-2025.parquet", 500),
        ("US500_H1_2013-2023", "ticks/US500_ticks_2023-09-04.csv", 12),
    ],
)
def test_real_ticks_and_minutes_fit_real_hours(bars, finer, least):
    _, notes = read_steps(shared(finer), real_file(bars), None)
    assert int(notes[0].split(" in ")[1].split()[0]) >= least
