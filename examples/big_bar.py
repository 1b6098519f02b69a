"""Buy after every bar that rises more than 2 ATR, and sell after every one that falls as far."""

import numpy as np
import pandas as pd


def big_bar(bars):
    last = bars.close.shift(1).to_numpy()
    true_range = np.fmax(bars.high.to_numpy(), last) - np.fmin(bars.low.to_numpy(), last)
    atr = pd.Series(true_range).rolling(14).mean().to_numpy()
    rise = ((bars.close - bars.open).to_numpy() / np.where(atr > 0, atr, np.nan)).round(6)
    return (rise > 2).astype(int) - (rise < -2)
