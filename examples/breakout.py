"""Buy the first close above the recent highs, and sell the first below the recent lows."""


def entries(bars, period=20):
    above = bars.close > bars.high.rolling(period).max().shift(1)
    below = bars.close < bars.low.rolling(period).min().shift(1)
    side = above.astype(int) - below.astype(int)
    return side.where(side != side.shift(1), 0)
