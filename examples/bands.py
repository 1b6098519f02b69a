"""Buy a close under the lower Bollinger band, and leave above the mean. The mirror for sells."""

import numpy as np


def bands(bars):
    window = bars.close.rolling(20)
    gap = (bars.close - window.mean()).to_numpy().round(10)  # so that a tie is a tie
    outside = (abs(gap) - 2 * window.std().to_numpy()).round(8) > 0
    side = np.where(outside, -np.sign(gap), 0)
    begins = np.diff(side, prepend=0) != 0
    return {"side": side * begins, "exit_long": gap > 0, "exit_short": gap < 0}
