"""On real ticks, a backtest enters at levels where a service that looks at every tick does."""

from functools import cache

import numpy as np
import pytest

from benchmarks.bars_against_ticks import bars_of
from bot.config.market import Market
from bot.config.settings import NO_LIMITS
from bot.decision.planning import Terms
from bot.files.ticks import read_ticks
from bot.fills.ticks import Steps
from bot.market.symbols import Quote
from bot.market.timeframes import Timeframe
from bot.research.backtest.run import Backtest
from bot.research.backtest.trade_log import trade_events
from bot.research.market_data import MarketData
from bot.sim.feed import Feed, Listing
from bot.strategy.columns import column_names
from tests.research.markets import SPEC, real_file, shared
from tests.strategy.seven import MORNING_LEVELS
from tests.world import World

LEVELS = """
def levels(bars):
    high, low = bars.high.rolling(3).max(), bars.low.rolling(3).min()
    fades = bars.time // 1800 % 2 == 1  # by turns, so that there are pullbacks and breakouts
    return {
        "buy_at": low.where(fades, high),
        "sell_at": high.where(fades, low),
        "stop_long": (low - 0.0001).where(~fades),
        "trail_short": bars.high.rolling(4).max() + 0.0003,
        "exit_long": bars.close < low.shift(1),
    }
"""
COSTS = {"commission_per_lot": 7, "slippage_points": 2}


@cache
def real_ticks():
    ticks = read_ticks(shared("ticks/EURUSD_ticks_2025-09.parquet"), "EURUSD", None, [])
    return ticks[np.unique(ticks["time_msc"], return_index=True)[1]]


def compare(folder, bars, ticks, timeframe, signal, risk):
    """Return the backtest, once the service has written the same events for the same positions."""
    risk = risk | {"percent": 0.1, "max_spread_atr": 9, "max_signal_age_seconds": 3600}
    rules = {"signal": signal, "risk": risk, "gate": {"threshold": 0}, "costs": COSTS}
    market = Market(symbol="EURUSD", timeframe=timeframe, **rules)
    market = market.with_columns(column_names(market.strategy.entries(bars)))
    terms = Terms(SPEC, SPEC.contract_size, COSTS["commission_per_lot"])
    run = Backtest(MarketData(market, terms, bars, Steps.from_ticks(ticks)), with_events=True)

    quotes = [Quote(tick["time_msc"] / 1000, tick["bid"], tick["ask"]) for tick in ticks]
    feed = Feed(Listing(SPEC, **COSTS), timeframe, bars, ticks=quotes)
    start = int(bars["time"][market.strategy.warm_up])
    listed = market.changed(model=market.model.model_copy(update={"pretrain_bars": 0}))
    world = World(folder, feed, now=start, markets=[listed], limits=NO_LIMITS)
    world.launch()
    world.service.runners[market.model_id].lookahead.has_passed = True
    world.wait(0.001, polls=2)
    for quote in quotes:
        if world.exchange.now < quote.time < bars["time"][-1]:
            world.wait(quote.time - world.exchange.now)
    world.stop()

    def of_positions(events):
        last_bar = str(bars["time"][-3].astype("M8[s]"))
        is_whole = {e["signal_id"] for e in events if e.get("exit_time", "9") < last_bar}
        return [e for e in events if e["signal_id"] in is_whole and e.get("taken", True)]

    ours, theirs = (of_positions(each) for each in (trade_events(run), world.events()))
    for our, their in zip(ours, theirs, strict=True):
        for key in ("event", "signal_id", "side", "lots", "price", "stop", "target", "reason"):
            assert our.get(key) == pytest.approx(their.get(key), abs=1e-9), (key, their)
        for key in ("exit_reason", "profit", "r"):
            assert our.get(key) == pytest.approx(their.get(key), abs=1e-6), (key, their)
        times = [np.datetime64(each.get("exit_time", "2000"), "s") for each in (our, their)]
        assert np.ptp(np.array(times).astype(int) // timeframe.seconds) == 0, their
    return run.markets[0]


@pytest.mark.parametrize("positions", [1, pytest.param(4, marks=pytest.mark.slow)])
def test_the_same_trades_at_breakouts_and_pullbacks(tmp_path, positions):
    (tmp_path / "levels.py").write_text(LEVELS, encoding="utf-8")
    ticks = real_ticks()[:75_000:15]
    bars = bars_of(ticks, Timeframe.M5.seconds)[:480]
    signal = {"kind": "python", "function": f"{tmp_path / 'levels.py'}:levels"}
    risk = {"trail_atr": 2, "max_bars": 6, "max_positions": positions}
    run = compare(
        tmp_path,
        bars,
        ticks[ticks["time_msc"] < 1000 * (bars["time"][-1] + 300)],
        Timeframe.M5,
        signal,
        risk,
    )

    plans, trades = run.past.plans[run.account.taken], run.account.trades()
    assert len(set(zip(plans.side, plans.is_breakout, strict=True))) == 4
    assert set(trades.exit_reason) >= {"stop", "trailing_stop", "target", "rule", "max_bars"}


@pytest.mark.slow
def test_the_same_trades_for_the_morning_range_at_its_levels(tmp_path):
    ticks, earlier = real_ticks()[::40], real_file("EURUSD_H1_2021-2026").bars
    week = bars_of(ticks, Timeframe.H1.seconds)
    bars = np.append(earlier[earlier["time"] < week["time"][0]][-302:], week)
    run = compare(tmp_path, bars, ticks, Timeframe.H1, **MORNING_LEVELS)

    assert run.past.trades.entry_delay[run.account.taken].min() > 0
    assert len(run.account.taken) >= 5
