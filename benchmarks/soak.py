"""Run the service over years of synthetic H1 bars on many markets; show memory and poll times.

    python benchmarks/soak.py [--years 10] [--markets 20]

Memory is the whole process's, so it includes the simulated terminal, which holds a year of bars
and deals at a time. Times are CPU time outside terminal calls, with disk sync off. Linux only.
"""

import argparse
import os
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from bot.cli.wiring import open_home, serving
from bot.config.settings import Settings
from bot.market.timeframes import DAY, HOUR, Timeframe
from bot.ops.home import Home, HomeKind
from bot.sim.exchange import Exchange
from bot.sim.feed import Feed, Listing
from bot.sim.generated import MONDAY_2010, Edge, generate, generated_spec, weekday_times
from bot.sim.terminal import SimulatedTerminal

BARS_A_YEAR = 52 * 120
HISTORY = 20_010
IDLE_POLL_EVERY = 10
MIB = 2**20


def feeds_for(year, symbols, years):
    """Return each market's bars for one year, with history for pre-training in the first."""
    times = weekday_times(Timeframe.H1, HISTORY, years * BARS_A_YEAR + 1)
    end = HISTORY + year * BARS_A_YEAR + 1
    first = 0 if year == 1 else end - BARS_A_YEAR - 2000
    return [
        Feed(
            Listing(generated_spec(name), commission_per_lot=7.0),
            Timeframe.H1,
            generate(times[:end], seed, Edge(0))[first:].copy(),
        )
        for seed, name in enumerate(symbols)
    ]


def turn_the_year(books, feeds):
    for feed in feeds:
        feed.seek(books.exchange.now)
        books.exchange.feeds[feed.listing.spec.name] = feed
    del books.deals[:-500]
    for position in list(books._by_position)[:-500]:
        if position not in books.positions:
            del books._by_position[position]


class Stopwatch:
    """A terminal that times the bot, stopping the watch during each call."""

    def __init__(self, terminal):
        self._terminal, self._started, self.sends = terminal, 0.0, []

    def __getattr__(self, name):
        target = getattr(self._terminal, name)

        def call(*args, **keywords):
            entered = time.thread_time()
            if name == "order_send":
                self.sends.append(entered - self._started)
            result = target(*args, **keywords)
            self._started += time.thread_time() - entered
            return result

        setattr(self, name, call if callable(target) else target)
        return getattr(self, name)

    def timed(self, step):
        self._started = time.thread_time()
        step()
        return time.thread_time() - self._started


def resident_mib():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / MIB


def soak(service, watch, books, years):
    exchange = books.exchange
    service.journal.query("PRAGMA synchronous = OFF")
    for _ in range(3):
        exchange.wait(1)
        service.step()
    print("| year | journal MiB | memory MiB | idle poll | busy poll | to order | 99% | worst |")
    print("|--:" * 8 + "|")
    sends = []
    for year in range(1, years + 1):
        if year > 1:
            turn_the_year(books, feeds_for(year, list(exchange.feeds), years))
        idle, busy, watch.sends = [], [], []
        for bar in range(BARS_A_YEAR):
            exchange.next_bar()
            busy.append(watch.timed(service.step))
            # A day's costs are measured in its first idle poll, which a real bot always has.
            if bar % IDLE_POLL_EVERY == 0 or exchange.now % DAY < HOUR:
                exchange.wait(1)
                idle.append(watch.timed(service.step))
        times = [*map(np.median, (idle, busy, watch.sends)), *np.quantile(watch.sends, [0.99, 1])]
        sizes = (service.journal.path.stat().st_size / MIB, resident_mib())
        cells = [year, *(f"{size:.0f}" for size in sizes), *(f"{1000 * t:.1f} ms" for t in times)]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
        sends += watch.sends
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    slow = sum(seconds >= 0.02 for seconds in sends)
    print(f"{len(sends):,} orders, of which {slow:,} took 20 ms or more.")
    print(f"Peak memory {peak:.0f} MiB. Times are medians but for the last two.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=10)
    parser.add_argument("--markets", type=int, default=20)
    options = parser.parse_args()
    symbols = [f"SYN{number}" for number in range(options.markets)]
    exchange = Exchange(feeds_for(1, symbols, options.years), MONDAY_2010)
    books = exchange.open_account(10**6)
    watch, kind = Stopwatch(SimulatedTerminal(books)), HomeKind.SIMULATED
    os.fsync = lambda descriptor: None
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(
            home=home,
            markets=[{"symbol": symbol, "timeframe": "H1"} for symbol in symbols],
            gate={"threshold": 0},
            risk={"percent": 0.02},
            limits={"daily_loss_percent": 100, "drawdown_percent": 100},  # measured, never reached
        )
        with (
            Home(Path(home)).claim(kind),
            open_home(settings, exchange, kind) as store,
            serving(settings, watch, exchange, store) as bot,
        ):
            soak(bot, watch, books, options.years)


if __name__ == "__main__":
    main()
