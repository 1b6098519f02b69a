"""Compare trades, time and memory with backtesting.py and vectorbt, on synthetic bars. Linux only.

python -m venv ../peers && ../peers/bin/pip install backtesting vectorbt
python benchmarks/speed.py ../peers/bin/python [BARS...]

The trades are also compared on any H1 files of currency pairs with five digits that are given.
"""

import compileall
import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import bot
from bot.config.loading import load_settings
from bot.config.market import Market
from bot.decision.planning import Terms
from bot.files.bars import read_bars
from bot.files.export import export
from bot.files.spec import SpecFile
from bot.market.timeframes import Timeframe
from bot.research.backtest.run import Backtest, trade_unfiltered
from bot.research.backtest.summary import account_figures, backtest_summary
from bot.research.inputs import check_functions
from bot.research.market_data import MarketData, PastSignals
from bot.research.summary import account_summary
from bot.sim.generated import Edge, generate, generated_spec, weekday_times

BARS, REPEATS, TURNS = 100_000, 5, 11
PEERS = {"backtesting.py": "in_backtesting.py", "vectorbt": "in_vectorbt.py"}
EXAMPLES = Path(__file__).parents[1] / "examples"
SPEC = generated_spec("SYNTHETIC")
FREE = "markets: [{symbol: SYNTHETIC, timeframe: %s}]\ncosts: {spread_points: 0}\n"
# A child's peak memory starts at its parent's, so a small process stands in between.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def history(count, timeframe=Timeframe.H1, **risk):
    bars = generate(weekday_times(timeframe, 0, count), seed=1, edge=Edge(0))
    market = Market(symbol=SPEC.name, timeframe=timeframe, costs={"spread_points": 0}, risk=risk)
    return MarketData(market, Terms(SPEC, SPEC.contract_size, 0.0), bars)


def with_example(past, name):
    """Give the bars one of the manual's strategies, still with no costs."""
    example = load_settings(EXAMPLES / f"{name}.yaml")
    market = past.market.changed(signal=example.signal, risk=example.risk)
    return past._replace(market=check_functions(market, past.bars[:1000])[0])


def command(folder, name, past):
    """Save the bars and settings, and return the file and the command that reads them."""
    stem = folder / f"{name}-{len(past.bars)}-{past.market.timeframe}"
    file, config = stem.with_suffix(".csv"), stem.with_suffix(".yaml")
    export(file, past.bars, SpecFile(SPEC, SPEC.contract_size))
    config.write_text(FREE % past.market.timeframe, encoding="utf-8")
    return file, [sys.executable, "-m", "bot", name, file, "-c", config]


def output(*words):
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def whole(commands):
    """Take turns, and return each command's median seconds and megabytes."""
    rounds = [
        [output(sys.executable, "-S", "-c", MEASURE, *words).split() for words in commands.values()]
        for _ in range(REPEATS)
    ]
    return {
        name: [median(float(run[at][part]) for run in rounds) for part in (0, 1)]
        for at, name in enumerate(commands)
    }


def seconds(function):
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return median(times)


def in_turn(script, *ours):
    """Take turns with a peer, as a machine's speed drifts. Return its trades and each median."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*script, "--timed"], text=True, **pipes) as peer:
        its_trades, rounds = json.loads(peer.stdout.readline()), []
        for _ in range(TURNS):
            print(file=peer.stdin, flush=True)
            rounds.append([float(peer.stdout.readline()), *map(seconds, ours)])
    return its_trades, [median(column) for column in zip(*rounds, strict=True)]


def unfiltered(past):
    """Go from bars to statistics. The features are worked out too, though nothing reads them."""
    account = trade_unfiltered(PastSignals(past))
    return account_summary(account.trades, account.curve.equity, account.curve.worst)


def with_every_figure(past):
    """Add the ratios, the worst day, the streaks and the costs."""
    return account_figures(trade_unfiltered(PastSignals(past)))


def both(past):
    return backtest_summary(Backtest(past))


def trades(past):
    found = trade_unfiltered(PastSignals(past)).trades
    bars = past.bars["time"].searchsorted([found.entry_time, found.exit_time])
    rows = zip(*bars.tolist(), found.exit_price.round(5).tolist(), strict=True)
    return [row for row, is_closed in zip(rows, found.is_closed, strict=True) if is_closed]


def one_order_a_bar(every):
    """Apply vectorbt's rule: a signal on the bar in which a trade ends is not traded."""
    taken = []
    for entry, end, _ in every:
        if not taken or entry - 1 > taken[-1][1]:
            taken.append((entry, end))
    return taken


def alike(ours, theirs):
    """Compare the entry and exit bars, and the exit price if the peer gives it."""
    ours, theirs = {row[: len(theirs[0])] for row in ours}, set(map(tuple, theirs))
    share = len(ours & theirs) / max(len(ours), len(theirs))
    return f"{share:.2%} of trades alike ({len(ours):,} here, {len(theirs):,} there)"


def compare_exits(python, folder, past, files):
    script = Path(__file__).parent / "peers" / PEERS["backtesting.py"]
    for name in ("channel", "dip"):
        own = with_example(past, name)
        peer = [python, script, command(folder, "backtest", own)[0], name]
        its_trades, (theirs, ours) = in_turn(peer, partial(unfiltered, own))
        print(f"  {name} in backtesting.py: {theirs:.3f} s; {alike(trades(own), its_trades)}")
        print(f"    {theirs / ours:.1f} times the unfiltered backtest's {ours:.4f} s")
        for file in files:
            real = own._replace(bars=read_bars(Path(file)).bars)
            found = output(python, script, command(folder, "backtest", real)[0], name)
            print(f"    {Path(file).name}: {alike(trades(real), json.loads(found))}")


def main(python, folder, files):
    compileall.compile_dir(Path(bot.__file__).parent, quiet=1)  # as pip did for the peers
    past = history(BARS)
    file, backtest = command(folder, "backtest", past)
    scripts = {n: [python, Path(__file__).parent / "peers" / s, file] for n, s in PEERS.items()}
    print(f"In process, {BARS:,} bars (CPU time)")
    for name, script in scripts.items():
        runs = {"unfiltered": lambda: unfiltered(past), "whole": lambda: both(past)}
        runs["unfiltered, every figure"] = lambda: with_every_figure(past)
        its_trades, (theirs, *ours) = in_turn(script, *runs.values())
        print(f"  {name}: {theirs:.3f} s; {alike(trades(past), its_trades)}")
        for run, took in zip(runs, ours, strict=True):
            print(f"    {theirs / took:.1f} times the {run} backtest's {took:.4f} s")
        if name == "vectorbt":
            every = trades(history(BARS, max_positions=100, percent=0.05))
            print(f"    with its one order a bar: {alike(one_order_a_bar(every), its_trades)}")
    compare_exits(python, folder, past, files)

    print("File to answer; tradesieve runs filtered and unfiltered (wall time)")
    found = whole({"tradesieve": backtest, **scripts})
    for name, (took, memory) in found.items():
        share = f"; tradesieve takes {found['tradesieve'][0] / took:.0%}" * (name in PEERS)
        print(f"  {name}: {took:.2f} s, {memory:.0f} MB{share}")

    print("Ten times the bars")
    sizes = [history(count, Timeframe.M5, percent=0.05) for count in (BARS, 10 * BARS)]
    (small, _), (large, memory) = whole(
        {len(size.bars): command(folder, "backtest", size)[1] for size in sizes}
    ).values()
    print(f"  command: {small:.2f} s and {large:.2f} s, {large / small:.1f} times; {memory:.0f} MB")
    small, large = (seconds(lambda size=size: both(size)) for size in sizes)
    print(f"  in process: {small:.2f} s and {large:.2f} s, {large / small:.1f} times")

    walk = command(folder, "walkforward", history(62_640))[1]
    ways = {"default": walk, "--out": [*walk, "--out", folder / "r.html"]}
    print("Walk-forward of ten years of H1")
    for name, (took, memory) in whole(ways | {"--fresh": [*walk, "--fresh"]}).items():
        print(f"  {name}: {took:.2f} s, {memory:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch), sys.argv[2:])
