"""Buy a sharp dip in an uptrend, and leave once the price has bounced. The mirror for sells."""


def dip(bars):
    change = bars.close.diff()
    balance = change.ewm(alpha=0.5).mean() / change.abs().ewm(alpha=0.5).mean()
    rsi = (50 + 50 * balance).round(6)  # of 2 bars
    trend = (bars.close - bars.close.rolling(200).mean()).round(10)  # so that a tie is a tie
    bounce = (bars.close - bars.close.rolling(5).mean()).round(10)
    side = ((rsi < 10) & (trend > 0)).astype(int) - ((rsi > 90) & (trend < 0)).astype(int)
    return {
        "side": side.where(side != side.shift(1), 0),
        "exit_long": bounce > 0,
        "exit_short": bounce < 0,
    }
