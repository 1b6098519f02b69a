"""Follow the same trades on a file's ticks, and on bars built from those ticks.

python benchmarks/bars_against_ticks.py ../shared/market/ticks/EURUSD_ticks_2025-09.parquet
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bot.config.risk import RiskSettings
from bot.decision.guards import MARKET_GUARDS, proposals_on_bars
from bot.evaluation.statistics import variance_of_sum
from bot.files.ticks import read_ticks
from bot.fills.outcomes import shadow_trades
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.spreads import SpreadTerms
from bot.fills.ticks import Steps
from bot.fills.trades import enter
from bot.market.bars import BAR
from bot.market.symbols import assume_spec
from bot.market.tick_spreads import measure_spreads
from bot.market.timeframes import DAY, HOUR, Timeframe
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
    bids = [bars[name] for name in ("open", "high", "low", "close")]
    lowest = Steps(bars["time"], *bids, *(bid + bars["spread"] * SPEC.point for bid in bids[:3]))
    on_ticks = Prices(bars, terms, Steps.from_ticks(ticks))
    ways = [on_ticks, Prices(bars, terms, lowest), Prices(bars, terms), Prices(bars, measured)]
    entry, size = np.arange(15, len(bars)).repeat(2), atr(bars, 14)[14:-1].repeat(2)
    plans = Plans.of(
        side=np.resize([1, -1], len(entry)),
        to_stop=1.5 * size,
        to_target=2.5 * size,
        tick_size=SPEC.tick_size,
        digits=SPEC.digits,
    )
    found = [shadow_trades(prices, plans, entry) for prices in ways]
    # Where the spread alone reaches the stop, no broker takes the order.
    orders = proposals_on_bars(RiskSettings(), SPEC, on_ticks, enter(on_ticks, plans, entry), size)
    too_close, _ = MARKET_GUARDS["stops_too_close"](orders)
    counts = ~too_close & np.all([outcomes.is_closed for outcomes in found], axis=0)
    is_near = np.isin(bars["time"][entry] % DAY // HOUR, ROLLOVER_HOURS)
    times = {"rollover": counts & is_near, "away": counts & ~is_near}
    return {when: _row(plans.side[at], [f[at] for f in found]) for when, at in times.items()}


def _row(sides, found):
    """A buy and a sell of one bar offset each other, so each side's error is found apart."""
    variance = 0.0
    for trades in (found[0][sides > 0], found[0][sides < 0]):
        r = trades.r
        variance += max(variance_of_sum(r - r.mean(), trades), len(r) * r.var())
    on_ticks, *on_bars = (float(outcomes.r.mean()) for outcomes in found)
    on_bars = dict(zip(WAYS, on_bars, strict=True))
    return Row(len(sides), on_ticks, variance**0.5 / len(sides), on_bars)


def main(path):
    ticks = read_ticks(path, None, None, [])
    print("| bars | entered | trades | ticks | standard error |", " | ".join(WAYS), "|")
    for timeframe in TIMEFRAMES:
        for when, row in compare(ticks, timeframe).items():
            cells = [timeframe, when, f"{row.trades:,}", f"{row.on_ticks:+.3f}", f"{row.error:.3f}"]
            print("|", " | ".join([*cells, *(f"{r:+.3f}" for r in row.on_bars.values())]), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
