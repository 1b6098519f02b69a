"""Time `audit` on a synthetic report of 90,000 deals: `python -m benchmarks.large_audit`."""

import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import tradesieve
from bot.market.timeframes import Timeframe
from bot.sim.generated import Edge, generate, weekday_times
from tests.files.reports import report_rows, save
from tests.research.markets import SPEC, saved

TRADES = 45_000


def random_deals(bars):
    """Enter at random opens and leave within 22 bars, which keeps about five positions open."""
    random, rows = np.random.RandomState(1), []
    bid, ask = bars["open"], (bars["open"] + bars["spread"] * SPEC.point).round(5)
    for entry in random.choice(np.arange(400, len(bars) - 100), TRADES, replace=False):
        side, lots = random.choice([1, -1]), random.choice([0.1, 0.2, 0.5])
        end = entry + random.randint(1, 23)
        opened, closed = (ask[entry], bid[end]) if side > 0 else (bid[entry], ask[end])
        profit = round(side * (closed - opened) * lots * SPEC.contract_size, 2)
        rows += [(entry, 0, side < 0, lots, opened, 0.0), (end, 1, side > 0, lots, closed, profit)]
    for ticket, (bar, is_exit, is_sell, lots, price, profit) in enumerate(sorted(rows), 1):
        yield SimpleNamespace(
            time=int(bars["time"][bar]),
            ticket=ticket,
            order=ticket,
            symbol=SPEC.name,
            type=int(is_sell),
            entry=is_exit,
            volume=float(lots),
            price=float(price),
            commission=-3.5 * float(lots),
            swap=0.0,
            profit=float(profit),
        )


if __name__ == "__main__":
    bars = generate(weekday_times(Timeframe.M15, 0, 100_000), seed=1, edge=Edge(0))
    rows = report_rows(list(random_deals(bars)))
    with tempfile.TemporaryDirectory() as folder:
        bar_file = saved(Path(folder), bars, "EURUSD_M15.csv")
        for kind in ("csv", "html", "xlsx"):
            save(report := Path(folder, f"report.{kind}"), rows)
            start = time.process_time()
            (result,) = tradesieve.audit(report, bar_file).summary["markets"]
            print(f"{kind}: {time.process_time() - start:.1f} s, {result['signals']:,} judged")
