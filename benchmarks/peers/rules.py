"""The unfiltered strategy in pandas, and the frame of a peer's script.

python in_backtesting.py BARS [--timed]
"""

import json
import sys
import time

import numpy as np
import pandas as pd

WARM_UP, STOP_ATR, TARGET_ATR, TICK = 300, 1.5, 2.5, 1e-5


def read(path):
    frame = pd.read_csv(path, sep="\t")
    frame.index = pd.to_datetime(
        frame["<DATE>"] + " " + frame["<TIME>"], format="%Y.%m.%d %H:%M:%S"
    )
    names = ["Open", "High", "Low", "Close"]
    return frame[[f"<{name.upper()}>" for name in names]].set_axis(names, axis=1)


def orders(bars):
    """Return each bar's signal, and the entry, stop and target of a trade at the next open."""
    close, before = bars["Close"], bars["Close"].shift()
    above = np.sign(
        close.ewm(span=12, adjust=False).mean() - close.ewm(span=26, adjust=False).mean()
    )
    side = np.where(above != above.shift(), above, 0)
    side[:WARM_UP] = side[-1] = 0
    ranges = np.maximum(bars["High"], before) - np.minimum(bars["Low"], before)
    atr, entry = ranges.rolling(14).mean().to_numpy(), bars["Open"].shift(-1).to_numpy()
    to_stop, to_target = (np.ceil(n * atr / TICK - 1e-6) * TICK for n in (STOP_ATR, TARGET_ATR))
    return side, entry, (entry - side * to_stop).round(5), (entry + side * to_target).round(5)


def main(run):
    """Print the trades' entry and exit bars. With --timed, then time a run for each line read."""
    bars = read(sys.argv[1])
    print(json.dumps(np.asarray(run(bars)).tolist()), flush=True)
    for _ in sys.stdin if "--timed" in sys.argv else ():
        start = time.process_time()
        run(bars)
        print(time.process_time() - start, flush=True)
