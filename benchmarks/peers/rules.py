"""The unfiltered strategies in pandas, and the frame of a peer's script.

python in_backtesting.py BARS [cross|channel|dip] [--timed]
"""

import json
import sys
import time

import numpy as np
import pandas as pd

WARM_UP, TICK = 300, 1e-5


def read(path):
    frame = pd.read_csv(path, sep="\t")
    frame.index = pd.to_datetime(
        frame["<DATE>"] + " " + frame["<TIME>"], format="%Y.%m.%d %H:%M:%S"
    )
    names = ["Open", "High", "Low", "Close"]
    return frame[[f"<{name.upper()}>" for name in names]].set_axis(names, axis=1)


def atr_of(bars):
    before = bars["Close"].shift()
    ranges = np.maximum(bars["High"], before) - np.minimum(bars["Low"], before)
    return ranges.rolling(14).mean().to_numpy()


def beginnings(side):
    side = np.where(side != side.shift(), side, 0)
    side[:WARM_UP] = side[-1] = 0
    return side


def bracket(bars, side, atr, *distances):
    """Return the entry at each next open, then a level for each distance, in ATRs ahead."""
    entry = bars["Open"].shift(-1).to_numpy()
    moves = (np.sign(n) * np.ceil(abs(n) * atr / TICK - 1e-6) * TICK for n in distances)
    return entry, *((entry + side * move).round(5) for move in moves)


def cross(bars):
    """Return each bar's signal, and the entry, stop and target of a trade at the next open."""
    fast, slow = (bars["Close"].ewm(span=span, adjust=False).mean() for span in (12, 26))
    side = beginnings(np.sign(fast - slow))
    return side, *bracket(bars, side, atr_of(bars), -1.5, 2.5)


def channel(bars):
    """Return the signal, entry and stop, and how far behind the best price that stop trails."""
    close, atr = bars["Close"], atr_of(bars)
    above, below = (
        close > bars["High"].shift().rolling(55).max(),
        close < bars["Low"].shift().rolling(55).min(),
    )
    side = beginnings(1 * above - below)
    return side, *bracket(bars, side, atr, -2), np.ceil(3 * atr / TICK - 1e-6) * TICK


def dip(bars):
    """Return the signal, entry and stop, and the side whose trades each close ends."""
    close, change = bars["Close"], bars["Close"].diff()
    gain, loss = (each.clip(lower=0).ewm(com=1, adjust=False).mean() for each in (change, -change))
    rsi = (100 - 100 / (1 + gain / loss)).round(6)
    trend, bounce = (np.sign((close - close.rolling(n).mean()).round(10)) for n in (200, 5))
    side = beginnings(1 * ((rsi < 10) & (trend > 0)) - ((rsi > 90) & (trend < 0)))
    return side, *bracket(bars, side, atr_of(bars), -3), bounce.to_numpy()


def main(run):
    """Print the trades that `run` gives. With --timed, then time a run for each line read."""
    bars = read(sys.argv[1])
    print(json.dumps(np.asarray(run(bars)).tolist()), flush=True)
    for _ in sys.stdin if "--timed" in sys.argv else ():
        start = time.process_time()
        run(bars)
        print(time.process_time() - start, flush=True)
