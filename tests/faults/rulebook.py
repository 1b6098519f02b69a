"""What a trade's rules ask for, worked out bar by bar with none of the bot's code for it.

A bar holds bids, so its asks are known only to within some points. Each answer is therefore a
pair: what is `surely` asked for, and what `perhaps` is.
"""

from math import floor, inf, isnan, nan
from typing import NamedTuple

from bot.market.timeframes import DAY, HOUR

TICK = 0.00001
SLACK = TICK / 100
# Each `flat_hours` that a seed may draw, with its hours counted from Monday 00:00.
FLAT_HOURS = {
    "Fri 21:00-24:00": {117, 118, 119},
    "Sat 08:00-09:00": {128},
    "11:30-13:00": {24 * day + hour for day in range(7) for hour in (11, 12)},
    "23:00-01:00": {24 * day + hour for day in range(7) for hour in (23, 0)},
}


class Pair(NamedTuple):
    surely: object
    perhaps: object


class Rulebook:
    """One market's rules. `source` is the text of its strategy file, if it has one."""

    def __init__(self, market, feed, source):
        self.market, self.risk = market, market.risk
        self.time, self.open, self.high, self.low, self.close, self._spread = (
            feed.bars[name].tolist() for name in ("time", "open", "high", "low", "close", "spread")
        )
        if source:
            names = {"__file__": "no folder/strategy.py"}
            exec(source, names)
            self.columns = {name: x.tolist() for name, x in names["entries"](feed.bars).items()}
        else:
            self.columns = {"side": _crosses(self.close, market.signal.fast, market.signal.slow)}
        says_when = any(name.startswith(("exit", "trail")) for name in self.columns)
        self.needs_its_function = bool(source) and (says_when or self.risk.close_on_opposite)

    def value(self, name, bar):
        return self.columns[name][bar] if name in self.columns else nan

    def spreads(self, bar):
        """Return the least and the most that the spread may be taken for in a bar."""
        if (self.time[bar] + HOUR) % DAY < 4 * HOUR:  # around the rollover
            return 0.0, 400 * TICK  # on so few days, chance can pass for a wide night
        return self._spread[bar] * TICK, (self._spread[bar] or 15) * TICK

    def atr(self, bar):
        closes = ((at, self.close[at - 1]) for at in range(bar - 13, bar + 1))
        return sum(max(self.high[at], c) - min(self.low[at], c) for at, c in closes) / 14

    # Entries at a level

    def level(self, side, bar):
        """Return the price at which `side` enters during `bar`, or None."""
        level = self.value("buy_at" if side > 0 else "sell_at", bar - 1)
        return None if isnan(level) or abs(self.value("side", bar - 1)) > 0 else level

    def is_breakout(self, side, bar):
        return side * (self.level(side, bar) - self.close[bar - 1]) >= 0

    def reaches(self, side, bar, prices):
        """Say whether a level is reached by one of `prices`, which are asks for a buy."""
        if (level := self.level(side, bar)) is None:
            return False
        if self.is_breakout(side, bar):
            return any(side * (price - level) > -SLACK for price in prices)
        rounded = floor(side * level / TICK + 1e-6) * TICK
        return any(side * price < rounded - SLACK for price in prices)

    def bids_reach(self, side, bar, bids):
        asked = [[bid + spread * (side > 0) for bid in bids] for spread in self.spreads(bar)]
        answers = [self.reaches(side, bar, prices) for prices in asked]
        return Pair(all(answers), any(answers))

    def bar_reaches(self, side, bar):
        return self.bids_reach(side, bar, (self.low[bar], self.high[bar]))

    # Open trades

    def stop_after(self, bar, trade):
        """Return the stop that a bar's close asks for, times the side: higher is tighter."""
        side, risk, atr = trade.side, self.risk, self.atr(trade.bar - 1)
        best = [self.high[bar] if side > 0 else self.low[bar]] * 2
        if bar == trade.bar and self.level(side, bar) and not self.is_breakout(side, bar):
            at_open = self.bids_reach(side, bar, [self.open[bar]])  # else the best may come first
            best = [x if is_in else self.close[bar] for x, is_in in zip(best, at_open, strict=True)]
        stops, filled = [], side * trade.filled
        for bid, spread in zip(best, reversed(self.spreads(bar)), strict=True):
            price = bid if side > 0 else -bid - spread
            asked = [-1e6, side * self.value("trail_long" if side > 0 else "trail_short", bar)]
            if risk.trail_atr:
                asked.append(price - risk.trail_atr * atr)
            if risk.break_even_atr and price - filled > risk.break_even_atr * atr - SLACK / 100:
                asked.append(filled)
            stops.append(floor(max(x for x in asked if not isnan(x)) / TICK + 1e-6) * TICK)
        return Pair(*stops)

    def worst(self, bar, side):
        """Return a bar's worst price at which to close, times the side."""
        asks = [self.high[bar] + spread for spread in self.spreads(bar)]
        return Pair(*(self.low[bar] if side > 0 else -ask for ask in asks))

    def exits_at(self, bar, trade):
        """Return the reasons to close a trade as `bar` opens."""
        side, risk, last = trade.side, self.risk, bar - 1
        due = {
            "max_bars": bar - trade.bar >= (risk.max_bars or inf),
            "rule": self.value("exit_long" if side > 0 else "exit_short", last) == 1,
            "opposite_signal": risk.close_on_opposite and self.value("side", last) == -side,
            "flat_hours": self.is_flat(self.time[last] + HOUR, self.time[bar] + HOUR),
        }
        reasons = Pair(*({why for why, is_due in due.items() if is_due} for _ in range(2)))
        if risk.close_on_opposite:
            theirs, ours = self.bar_reaches(-side, last), self.bar_reaches(side, last)
            if theirs.surely and not ours.perhaps:
                reasons.surely.add("opposite_signal")
            if theirs.perhaps and not ours.surely:
                reasons.perhaps.add("opposite_signal")
        return reasons

    def is_flat(self, since, until):
        hours = {(time + 3 * DAY) // HOUR % 168 for time in range(since, until, HOUR)}
        return any(hours & FLAT_HOURS[span] for span in self.risk.flat_hours)


def _crosses(closes, fast_bars, slow_bars):
    sides, fast, slow, was_above = [], closes[0], closes[0], 0
    for close in closes:
        fast += (close - fast) * 2 / (fast_bars + 1)
        slow += (close - slow) * 2 / (slow_bars + 1)
        is_above = (fast > slow) - (fast < slow)
        sides.append(is_above * (is_above != was_above))
        was_above = is_above
    return sides
