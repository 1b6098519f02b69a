"""In a trend, enter as the price comes back across its short mean. With two features of its own."""


def entries(bars, trend=100, dip=10):
    direction = (bars.close > bars.close.ewm(span=trend).mean()) * 2 - 1
    gap = (bars.close - bars.close.rolling(dip).mean()).round(10)  # so that a tie is a tie
    with_trend = direction * gap > 0
    return direction * (with_trend & ~with_trend.shift(1, fill_value=True))


def momentum(bars, period=50):
    return bars.close.diff(period)


def squeeze(bars):
    size = bars.high - bars.low
    return size.rolling(5).mean() / size.rolling(100).mean()
