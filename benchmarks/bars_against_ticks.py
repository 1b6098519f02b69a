"""Follow the same trades on a file's ticks, and on bars built from those ticks.

python benchmarks/bars_against_ticks.py ../shared/market/ticks/EURUSD_ticks_2025-09.parquet
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from bot.fills.fine import FineTape, Steps

from bot.files import read_ticks
from bot.fills.shadow import Plan, Tape
from bot.fills.spreads import Spreads, SpreadTerms, spreads
from bot.market.bars import BAR
from bot.market.symbols import Side, assume_spec
from bot.market.tick_spreads import measure_spreads
from bot.market.timeframes import DAY, HOUR, Timeframe
from bot.research.verdict import variance_of_sum
from bot.strategy.indicators import atr

SPEC = assume_spec("EURUSD", digits=5, price=1.1)
TIMEFRAMES = (Timeframe.M1, Timeframe.M5, Timeframe.M15, Timeframe.H1)
ROLLOVER_HOURS = (23, 0, 1)
WAYS = ("lowest spread", "estimated", "measured")


class Row(NamedTuple):
    """Mean results in R. `error` is the standard error of the mean on ticks."""

    trades: int
    on_ticks: float
    error: float
    on_bars: dict[str, float]


def bars_of(ticks, seconds):
    """Build bars as a terminal does: of bids, each with its lowest spread."""
    times, starts = np.unique(ticks["time_msc"] // 1000 // seconds * seconds, return_index=True)
    bars, bid = np.zeros(len(times), BAR), ticks["bid"]
    bars["time"], bars["open"], bars["close"] = times, bid[starts], bid[np.roll(starts, -1) - 1]
    bars["high"], bars["low"] = np.maximum.reduceat(bid, starts), np.minimum.reduceat(bid, starts)
    bars["spread"] = np.minimum.reduceat(np.rint((ticks["ask"] - bid) / SPEC.point), starts)
    bars["tick_volume"] = np.diff(starts, append=len(ticks))
    return bars


def compare(ticks, timeframe):
    """Buy and sell at every open with the default bracket. Return a row for each time of day."""
    bars, terms = bars_of(ticks, timeframe.seconds), SpreadTerms(SPEC.point, timeframe.seconds)
    measured = terms._replace(from_ticks=measure_spreads(bars, timeframe, ticks, SPEC.point))
    lowest = Spreads(*[bars["spread"] * SPEC.point] * 3, *np.zeros((2, len(bars))))
    tapes = [FineTape(bars, terms, Steps.from_ticks(ticks))]
    tapes += [Tape(bars, each) for each in (lowest, spreads(bars, terms), spreads(bars, measured))]
    found = {"rollover": [], "away": []}
    for index, size in enumerate(atr(bars, 14)[14:-1].tolist(), 15):
        for side in Side:
            plan = Plan(side, 1.5 * size, 2.5 * size, SPEC.tick_size, SPEC.digits)
            quote = tapes[0].quote(index)
            if not plan.bracket(quote.opening(side)).is_allowed(quote, SPEC):
                continue  # the spread alone reaches the stop, so no broker takes the order
            outcomes = [tape.follow(plan, index) for tape in tapes]
            if all(outcomes):
                is_near = bars["time"][index] % DAY // HOUR in ROLLOVER_HOURS
                row = (index, outcomes[0].exit_index, *(outcome.r for outcome in outcomes))
                found["rollover" if is_near else "away"].append((side, *row))
    return {when: _row(np.array(rows)) for when, rows in found.items()}


def _row(rows):
    """A buy and a sell of one bar offset each other, so each side's error is found apart."""
    variance = 0.0
    for side in Side:
        _, entry, end, r, *_ = rows[rows[:, 0] == side].T
        overlapping = variance_of_sum(r - r.mean(), np.column_stack([entry, end]))
        variance += max(overlapping, len(r) * r.var())
    on_ticks, *on_bars = rows[:, 3:].mean(axis=0).tolist()
    return Row(
        len(rows), on_ticks, variance**0.5 / len(rows), dict(zip(WAYS, on_bars, strict=True))
    )


def main(path):
    ticks = read_ticks(path, None, None, [])
    print("| bars | entered | trades | ticks | standard error |", " | ".join(WAYS), "|")
    for timeframe in TIMEFRAMES:
        for when, row in compare(ticks, timeframe).items():
            cells = [timeframe, when, f"{row.trades:,}", f"{row.on_ticks:+.3f}", f"{row.error:.3f}"]
            print("|", " | ".join([*cells, *(f"{r:+.3f}" for r in row.on_bars.values())]), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
