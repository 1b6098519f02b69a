"""Histories for the research tests, and a way to run a command."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from bot.config.market import Market
from bot.decision.planning import Terms
from bot.files import read_bars, write_bars
from bot.market.timeframes import Timeframe
from bot.research.market_data import MarketData
from bot.sim.generated import Edge, generate, generated_spec, weekday_times
from tests import processes

MARKET = Path(__file__).parents[3] / "shared" / "market"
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
    terms = Terms(spec, spec.contract_size, market.costs.commission_per_lot or 0.0)
    return MarketData(market, terms, bars)


def saved(folder, bars, name="EURUSD_H1.csv"):
    write_bars(folder / name, bars, SPEC, SPEC.contract_size)
    return folder / name


def tradesieve(folder, *arguments):
    return processes.tradesieve(*arguments, cwd=folder)
