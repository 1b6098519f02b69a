"""Time `backtest --out` on eight ten-year files of synthetic bars, and its page in Chromium.

python benchmarks/large_page.py [RUN...]

The runs are `default`, `challenge`, `busy` and `tenfold`. With none named it does them all.
Linux only.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from bot.files.export import export
from bot.files.spec import SpecFile
from bot.market.timeframes import DAY, Timeframe
from bot.sim.generated import Edge, generate, generated_spec, weekday_times

MARKETS, TEN_YEARS = 8, 62_640
CHALLENGE = "challenge: {target_percent: 10, daily_loss_percent: 5, total_loss_percent: 10}\n"
BUSY = "signal: {fast: 3, slow: 10}\nrisk: {target_atr: null, trail_atr: 2, percent: 0.05}\n"
RUNS = {
    "default": (Timeframe.H1, TEN_YEARS, ""),
    "challenge": (Timeframe.H1, TEN_YEARS, CHALLENGE),
    "busy": (Timeframe.H1, TEN_YEARS, BUSY + CHALLENGE),
    "tenfold": (Timeframe.M6, 10 * TEN_YEARS, ""),
}
DRAWN = "body:not(:has([aria-busy=true])):has(figure [aria-busy]) #candles"


def write_page(folder, timeframe, count, settings):
    files, symbols = [], [f"SYNTH{letter}" for letter in "ABCDEFGH"[:MARKETS]]
    week = 5 * DAY // timeframe.seconds
    series = generate(weekday_times(timeframe, 0, count + MARKETS * week), seed=1, edge=Edge())
    for number, symbol in enumerate(symbols):  # each starts a week further into the same prices
        spec, bars = generated_spec(symbol), series[number * week :][:count].copy()
        bars["time"] = series["time"][:count]
        files.append(folder / f"{symbol}_{timeframe}.csv")
        export(files[-1], bars, SpecFile(spec, spec.contract_size))
    markets = ", ".join(f"{{symbol: {symbol}, timeframe: {timeframe}}}" for symbol in symbols)
    (config := folder / "bot.yaml").write_text(f"markets: [{markets}]\n{settings}", "utf-8")
    command = [sys.executable, "-m", "bot", "backtest", *files, "-c", config]
    wall, cpu = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([*command, "--out", folder / "page.html"], check=True, capture_output=True)
    wall, cpu = time.perf_counter() - wall, sum(os.times()[2:4]) - cpu
    print(f"  files to page: {wall:.1f} s, {cpu:.1f} s CPU")
    return folder / "page.html"


def use_page(browser, path):
    """The CPU time is that of the page's own thread, which other programs disturb less."""
    tab = browser.new_page(viewport={"width": 1200, "height": 900})
    send = tab.context.new_cdp_session(tab).send
    send("Performance.enable", {"timeDomain": "threadTicks"})

    def cpu():
        return {m["name"]: m["value"] for m in send("Performance.getMetrics")["metrics"]}[
            "TaskDuration"
        ]

    steps = {
        "open, until equity, candles and table are drawn": lambda: tab.goto(path.as_uri()),
        "zoom": lambda: tab.click("#zoom-in"),
        "sort": lambda: tab.click("#signals th button:text-is('R')"),
        "filter": lambda: tab.get_by_label("All decisions").select_option("taken"),
        "jump": lambda: tab.locator("#signals tbody tr").first.click(),
    }
    for name, step in steps.items():
        wall, before = time.perf_counter(), cpu()
        step()
        tab.wait_for_selector(DRAWN, state="attached", timeout=120_000)
        tab.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        print(f"  {name}: {time.perf_counter() - wall:.2f} s, {cpu() - before:.2f} s CPU")
        if name == "zoom":
            print(
                f"  ({path.stat().st_size / 1e6:.1f} MB; {tab.inner_text('#total').split('. ')[0]})"
            )
    tab.close()


if __name__ == "__main__":
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for run in sys.argv[1:] or RUNS:
            print(f"{run}: {MARKETS} files of {RUNS[run][1]:,} bars")
            with tempfile.TemporaryDirectory() as scratch:
                use_page(chromium, write_page(Path(scratch), *RUNS[run]))
