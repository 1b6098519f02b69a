"""Follow the copies of a random program on a file's ticks, and on bars built from those ticks.

python -m benchmarks.copies_against_ticks ../shared/market/ticks/EURUSD_ticks_2025-09.parquet
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.bars_against_ticks import SPEC, bars_of
from bot.files.ticks import read_ticks
from bot.fills.copies import copy_outcomes
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.spreads import SpreadTerms
from bot.market.program import ProgramExit, ProgramTrade
from bot.market.symbols import Side
from bot.market.timeframes import HOUR, Timeframe
from bot.strategy.indicators import atr

CASES = [(Timeframe.H1, m) for m in (5, 30, 120, 480)] + [(Timeframe.M5, m) for m in (5, 30, 120)]


class Row(NamedTuple):
    """Mean results in R, and the share of trades that the bars could not decide."""

    program: float
    on_ticks: float
    on_bars: float
    undecided: float


def compare(ticks, timeframe, minutes, count=4000):
    """The program has no stop, and holds for `minutes`. Its copies have a stop of 1.5 ATR."""
    bars, times = bars_of(ticks, timeframe.seconds), ticks["time_msc"] // 1000
    random, trades, stops, truth = np.random.RandomState(1), [], [], []
    ranges = atr(bars, 14)
    while len(trades) < count:
        first, side = random.randint(len(ticks)), Side(random.choice([-1, 1]))
        last = times.searchsorted(times[first] + 60 * minutes)
        bar = bars["time"].searchsorted(times[first], "right") - 2
        if bar < 15 or last >= len(ticks) or not 2 <= times[first] // HOUR % 24 < 23:
            continue
        price = ticks["ask" if side > 0 else "bid"][first]
        path = ticks["bid" if side > 0 else "ask"][first : last + 1]
        stops.append(1.5 * ranges[bar])
        moves = side * (path - price) / stops[-1]
        truth.append((moves[-1], moves[(moves <= -1).argmax()] if moves.min() <= -1 else moves[-1]))
        leaving = ProgramExit(int(times[last]), path[-1], 1.0, "program")
        trades.append(ProgramTrade(side, int(times[first]), price, exits=(leaving,)))
    sides = [trade.side for trade in trades]
    plans = Plans.of(side=sides, to_stop=stops, to_target=np.nan, tick_size=SPEC.point, digits=5)
    found = copy_outcomes(Prices(bars, SpreadTerms(SPEC.point, timeframe.seconds)), plans, trades)
    return Row(*np.mean(truth, axis=0), found.r.mean(), found.is_undecided.mean())


if __name__ == "__main__":
    real = read_ticks(Path(sys.argv[1]), None, None, [])
    print("| Bars | Minutes held | The program | Copy, on ticks | Copy, on bars | Undecided |")
    print("|---|--:|--:|--:|--:|--:|")
    for timeframe, minutes in CASES:
        *results, undecided = compare(real, timeframe, minutes)
        cells = [timeframe, str(minutes), *(f"{r:+.3f}" for r in results), f"{undecided:.1%}"]
        print("|", " | ".join(cells), "|")
