"""Buy when the RSI of 2 bars falls under 10, and sell when it rises over 90."""

import numpy as np


def stretch(bars):
    change = bars.close.diff()
    balance = change.ewm(alpha=0.5).mean() / change.abs().ewm(alpha=0.5).mean()
    rsi = (50 + 50 * balance.to_numpy()).round(6)
    side = (rsi < 10).astype(int) - (rsi > 90)
    begins = np.diff(side, prepend=0) != 0
    return side * begins
