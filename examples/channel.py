"""Follow a trend: enter on a close outside the recent range. The settings trail the stop."""


def channel(bars, period=55):
    above = bars.close > bars.high.rolling(period).max().shift(1)
    below = bars.close < bars.low.rolling(period).min().shift(1)
    side = above.astype(int) - below.astype(int)
    return side.where(side != side.shift(1), 0)
