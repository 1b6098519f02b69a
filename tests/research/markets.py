"""Histories for the research tests, and a way to run a command."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from bot.config.market import Market
from bot.decision.planning import Terms
from bot.files.bars import read_bars
from bot.files.export import export
from bot.files.spec import SpecFile
from bot.market.symbols import Side
from bot.market.timeframes import Timeframe
from bot.research.market_data import MarketData
from bot.sim.exchange import Exchange
from bot.sim.generated import Edge, generate, generated_spec, weekday_times
from bot.sim.terminal import SimulatedTerminal
from bot.strategy.columns import column_names
from bot.strategy.signals import Strategy
from tests import processes
from tests.world import feed

MARKET = Path(__file__).parents[3] / "shared" / "market"
MAGIC = 77
SPEC = generated_spec("EURUSD")


def shared(name):
    if not MARKET.is_dir():
        pytest.skip("../shared/market is absent")
    if name.endswith(".parquet"):
        pytest.importorskip("pyarrow")
    return MARKET / name


@cache
def real_file(name):
    return read_bars(shared(f"bars/{name}.csv"))


@cache
def synthetic(length, seed=1, edge=1.0):
    return generate(weekday_times(Timeframe.H1, 0, length), seed, Edge(edge))


def with_gaps(bars, seed=0):
    """Move one bar in eight, and all after it, by a gap that is often beyond a stop."""
    random, moved = np.random.RandomState(seed), bars.copy()
    gaps = np.cumsum((random.rand(len(bars)) < 1 / 8) * random.normal(0, 0.003, len(bars)))
    for name in ("open", "high", "low", "close"):
        moved[name] = (bars[name] * np.exp(gaps)).round(5)
    return moved


def history(bars, spec=SPEC, **rules):
    market = Market(symbol=spec.name, timeframe="H1", **rules)
    if entries := market.strategy.entries:
        market = market.with_columns(column_names(entries(bars)))
    terms = Terms(spec, spec.contract_size, market.costs.commission_per_lot or 0.0)
    return MarketData(market, terms, bars)


@cache
def advisor(length, seed=1, edge=1.0, stop=2.0, target=2.0):
    """Another program trades every cross on the simulated terminal, with a bracket of its own."""
    bars = synthetic(length, seed, edge)
    exchange = Exchange([feed(bars, SPEC, commission_per_lot=4.0)], int(bars["time"][0]))
    mt5 = SimulatedTerminal(exchange.open_account(1e6))
    mt5.initialize()
    signals = Strategy().find_signals(bars[:-1])
    for index, side, atr in zip(signals.bar, map(Side, signals.side), signals.atr, strict=True):
        exchange.wait(int(bars["time"][index + 1]) - exchange.now)
        price = exchange.feeds["EURUSD"].quote(exchange.now).opening(side)
        request = {
            "action": mt5.TRADE_ACTION_DEAL,
            "symbol": "EURUSD",
            "type": int(side < 0),
            "volume": (1 + int(index) % 3) / 2,
            "price": float(price),
            "sl": round(float(price - side * stop * atr), 5),
            "tp": round(float(price + side * target * atr), 5),
            "magic": MAGIC,
            "type_filling": mt5.ORDER_FILLING_IOC,
        }
        assert mt5.order_send(request).retcode == mt5.TRADE_RETCODE_DONE
    return mt5


def saved(folder, bars, name="EURUSD_H1.csv"):
    export(folder / name, bars, SpecFile(SPEC, SPEC.contract_size))
    return folder / name


def tradesieve(folder, *arguments):
    return processes.tradesieve(*arguments, cwd=folder)
