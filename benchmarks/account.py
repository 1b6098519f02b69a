"""Time a backtest of eight synthetic files on one account, from the files to the report.

python benchmarks/account.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from bot.files.export import export
from bot.files.spec import SpecFile
from bot.market.timeframes import DAY, Timeframe
from bot.sim.generated import Edge, generate, generated_spec, weekday_times

MARKETS, TEN_YEARS, REPEATS = 8, 62_640, 3
# Small risks keep the account far from ruin and from its drawdown limit, so it trades to the end.
SETTINGS = """
markets: [{symbol: SYNTHETIC0, timeframe: H1}]
costs: {spread_points: 0}
risk: {percent: 0.05}
limits: {open_risk_percent: 0.2, daily_loss_percent: 0.3, drawdown_percent: 90}
"""


def files(folder, count, timeframe):
    paths = [folder / f"SYNTHETIC{number}_{timeframe}_{count}.csv" for number in range(MARKETS)]
    week = 5 * DAY // timeframe.seconds
    series = generate(weekday_times(timeframe, 0, count + MARKETS * week), seed=1, edge=Edge(1))
    for number, path in enumerate(paths):  # each starts a week further into the same prices
        bars = series[number * week :][:count].copy()
        bars["time"] = series["time"][:count]
        spec = generated_spec(f"SYNTHETIC{number}")
        export(path, bars, SpecFile(spec, spec.contract_size, synthetic=True))
    return paths


def timed(name, folder, paths, *options, settings=SETTINGS):
    """Print and return the median wall time. CPU time is printed too, except on Windows."""
    config, page, runs = folder / "bot.yaml", folder / "report.html", []
    config.write_text(settings, encoding="utf-8")
    words = ["backtest", *paths, "-c", config, "--balance", "1000000", "--out", page, *options]
    for _ in range(REPEATS):
        start, used = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run([sys.executable, "-m", "bot", *words], check=True, capture_output=True)
        runs.append((time.perf_counter() - start, sum(os.times()[2:4]) - used))
    wall, cpu = map(median, zip(*runs, strict=True))
    print(f"  {name}: {wall:.1f} s ({cpu:.1f} s of CPU); page {page.stat().st_size / 1e6:.1f} MB")
    return wall


def main(folder):
    print(f"{MARKETS} files of ten years of H1")
    paths = files(folder, TEN_YEARS, Timeframe.H1)
    plain = timed("default", folder, paths)
    timed("--limits", folder, paths, "--limits")
    timed("with a challenge", folder, paths, settings=f"{SETTINGS}challenge: {{}}\n")
    print("Ten times the bars: ten years of M6")
    larger = timed("default", folder, files(folder, 10 * TEN_YEARS, Timeframe.M6))
    print(f"  {larger / plain:.1f} times as long")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
