"""Stops near the entry, which bars fill better than real ticks do."""

import numpy as np
import pytest

from benchmarks.bars_against_ticks import bars_of
from bot.api.backtest_text import backtest_text
from bot.config.market import Market
from bot.errors import InputError
from bot.evaluation.verdict import judge
from bot.files.ticks import read_ticks
from bot.fills.outcomes import Outcomes
from bot.fills.ticks import Steps
from bot.research.backtest.run import Backtest
from bot.research.backtest.summary import backtest_summary
from bot.research.inputs import check_functions
from bot.research.market_data import PastSignals
from tests.research.markets import history, shared, synthetic


def rules(function, **risk):
    return {"signal": {"kind": "python", "function": function}, "risk": risk}


@pytest.mark.parametrize("timeframe", ["M5", "M15"])
def test_the_estimated_jump_past_a_stop_is_near_that_of_real_ticks(timeframe):
    ticks = read_ticks(shared("ticks/EURUSD_ticks_2025-09.parquet"), "EURUSD", None, [])
    every_bar = rules(lambda bars: bars.time // 900 % 2 * 2 - 1, stop_atr=0.15)
    every_bar["signal"]["warm_up"] = 0
    market = Market(symbol="EURUSD", timeframe=timeframe, costs={"spread_points": 0}, **every_bar)
    past = history(bars_of(ticks, market.timeframe.seconds))._replace(market=market)
    on_bars = PastSignals(past).outcomes
    on_ticks = PastSignals(past._replace(steps=Steps.from_ticks(ticks))).outcomes
    stopped = (on_bars.exit_reason == "stop") & (on_ticks.exit_reason == "stop")
    stopped &= on_bars.is_closed

    real = (on_bars.r - on_ticks.r)[stopped].mean()
    assert stopped.sum() > 200
    assert 0.5 * real < on_bars.overshoot_r[stopped].mean() < 2 * real
    assert not on_ticks.overshoot_r[stopped].any()


@pytest.mark.parametrize(
    ("stop_atr", "slippage", "warns"), [(0.05, 0, 1), (0.05, 30, 0), (2, 0, 0)]
)
def test_a_backtest_says_when_close_stops_flatter_it(stop_atr, slippage, warns):
    costs = {"spread_points": 0, "slippage_points": slippage}
    past = history(synthetic(1500), risk={"stop_atr": stop_atr, "percent": 0.02}, costs=costs)

    assert backtest_text(backtest_summary(Backtest(past))).count("too good") == warns


def test_a_filter_that_only_picks_close_stops_is_not_ready():
    times, kept = np.arange(4000), np.arange(4000) % 2 == 0
    r = np.where(times // 2 % 2, 1.0, -1.0) + 0.2 * kept
    trades = {"entry_time": times, "exit_time": times, "held_until": times, "r": r}

    assert judge(Outcomes.of(**trades), kept).verdict == "ready"
    assert judge(Outcomes.of(**trades, overshoot_r=0.2 * kept), kept).doubt == "overshoot"


def test_a_stop_that_only_rounding_keeps_off_the_entry_has_no_result():
    def at_the_close(bars):
        return {"side": bars.time // 3600 % 2, "stop": bars.close - 1e-13}

    past = history(synthetic(600), costs={"spread_points": 0}, **rules(at_the_close))
    opens_there = past.bars["open"][1:] == past.bars["close"][:-1]
    found = PastSignals(past)

    assert opens_there[found.signals.bar].sum() > 100
    assert not found.outcomes.is_closed[opens_there[found.signals.bar]].any()


def test_swapped_trailing_stops_are_refused():
    def swapped(bars):
        high, low = bars.high.rolling(10).max(), bars.low.rolling(10).min()
        return {"side": 1, "trail_long": high, "trail_short": low}

    with pytest.raises(InputError, match="Swap the two"):
        check_functions(Market(symbol="X", timeframe="H1", **rules(swapped)), synthetic(900))


def test_a_backtest_counts_the_trade_that_is_still_open():
    past = history(synthetic(400), risk={"stop_atr": 50, "target_atr": 50, "percent": 2})
    result = backtest_summary(Backtest(past))

    assert (result["unfiltered"]["trades"], result["unfiltered"]["still_open"]) == (0, 1)
    assert "still open at the end (0 filtered, 1 unfiltered)" in backtest_text(result)
