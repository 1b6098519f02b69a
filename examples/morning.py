"""Trade a break of the night's range, with the stop at its other side. Be out by 22:00."""


def night_range(bars):
    """Give each bar its hour, and the high and low of its day so far, up to 08:59."""
    hour, day = bars.time // 3600 % 24, bars.time // 86400
    high = bars.high.where(hour < 9).groupby(day).cummax().groupby(day).ffill()
    low = bars.low.where(hour < 9).groupby(day).cummin().groupby(day).ffill()
    return hour, high, low


def on_a_close(bars):
    hour, high, low = night_range(bars)
    side = ((bars.close > high).astype(int) - (bars.close < low).astype(int)) * hour.between(9, 13)
    is_late = ~hour.between(9, 20)
    return {
        "side": side.where(side != side.shift(1), 0),
        "stop": low.where(side > 0, high),
        "exit_long": is_late,
        "exit_short": is_late,
    }


def at_its_levels(bars):
    hour, high, low = night_range(bars)
    reached = (hour >= 9) & ((bars.high >= high) | (bars.low <= low))
    is_waiting = hour.between(8, 12) & ~reached.groupby(bars.time // 86400).cummax()
    is_late = ~hour.between(9, 20)
    return {
        "buy_at": high.where(is_waiting),  # a level is for the next bar: 09:00 to 13:59
        "sell_at": low.where(is_waiting),
        "stop_long": low,
        "stop_short": high,
        "exit_long": is_late,
        "exit_short": is_late,
    }
