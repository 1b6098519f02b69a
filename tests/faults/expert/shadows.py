"""What a copy that was not made would have come to, with none of the bot's code for it."""

from bot.market.timeframes import DAY, HOUR
from bot.sim import constants as mt5
from bot.sim import swap
from tests.faults.rulebook import SLACK, TICK

# Bars must pass a stop that the program kept by this share of its distance, to count against it.
KEPT_STOP_SLACK = 0.1
AT_THE_OPEN = 60


class Shadow:
    """`stop` is the program's first, or None. `commission` and `slippage` are price moves."""

    def __init__(self, original, rules, listing, stop, commission):
        self.original, self.rules, self.listing = original, rules, listing
        self.side, self._first_stop, self._commission = original.side, stop, commission
        usual = rules.risk.stop_atr * rules.atr(original.bar - 1)
        self.distance = abs(original.price - stop) if stop else usual
        self._stop = self.side * original.price - self.distance  # times the side

    def results(self):
        """Return the least and most R of each way in which the bars allow it to have ended."""
        original, rules, side, found = self.original, self.rules, self.side, []
        exits, ended = original.exits, original.exits[-1].time
        slack = KEPT_STOP_SLACK * self.distance
        for bar in range(original.bar, len(rules.time)):
            opens, worst = rules.time[bar], rules.worst(bar, side)
            is_last = ended < opens + HOUR
            may_differ, differs = self._has_own_stop(bar)
            fills = [side * deal.price for deal in exits if opens <= deal.time < opens + HOUR]
            if min([worst.perhaps, *fills]) < self._stop - slack * (not may_differ) + SLACK:
                found += self._stopped_in(bar) if may_differ or not is_last else []
            is_throughout = not is_last and original.time <= opens + AT_THE_OPEN
            reach = self._stop - slack * (not differs) - SLACK
            if is_throughout and worst.surely < reach:
                return found
            if differs and min(fills, default=reach) < reach:
                return found
            if is_last:
                break
        return [*found, (self._r(exits),) * 2]

    def _has_own_stop(self, bar):
        """Say whether the copy's stop may differ from the program's, and whether the bot knows."""
        original, first = self.original, self._first_stop
        if not first:
            return True, True
        loose = [stop for stop in original.stops if original.is_looser(stop, first)]
        seen = (original.stops_seen.get((self.rules.market.model_id, x), bar + 1) for x in loose)
        return bool(loose), any(at <= bar for at in seen)

    def _stopped_in(self, bar):
        """Parts closed before the bar, or as it opened, keep their prices."""
        original, rules, side = self.original, self.rules, self.side
        opens, found = rules.time[bar], []
        best, worst = (side * rules.open[bar] - each * (side < 0) for each in rules.spreads(bar))
        has_gapped = bar > original.bar and worst < self._stop
        ways = [(opens, worst, min(best, self._stop))] * has_gapped
        if bar == original.bar or best > self._stop - KEPT_STOP_SLACK * self.distance:
            ways.append((opens + AT_THE_OPEN, self._stop, self._stop))
        for until, *prices in ways:
            parts = [d for d in original.exits if d.time < until and side * d.price > self._stop]
            time = max(opens, original.time)
            found.append(tuple(self._r(parts, side * price, time) for price in prices))
        return found

    def _r(self, exits, rest_at=None, time=None):
        """What `exits` leave open is stopped out at the price `rest_at`."""
        lots = self.original.lots
        parts = [(d.volume / lots, d.price, d.time, d.reason == mt5.DEAL_REASON_TP) for d in exits]
        if rest_at:
            parts.append((1 - sum(share for share, *_ in parts), rest_at, time, False))
        return sum(share * self._net(*rest) for share, *rest in parts) / self.distance

    def _net(self, price, time, is_target):
        slippage = self.rules.market.costs.slippage_points * TICK * (1 if is_target else 2)
        gain = self.side * (price - self.original.price)
        return gain + self._swap(time) - self._commission - slippage

    def _swap(self, until):
        listing, original = self.listing, self.original
        midnights = range((original.time // DAY + 1) * DAY, until + 1, DAY)
        rate = self.listing.spec.swap_long if self.side > 0 else listing.spec.swap_short
        rate *= sum(swap.nights(listing, midnight) for midnight in midnights)
        if listing.swap_mode in swap.REOPENING:
            return rate * TICK
        return swap.money_per_lot(listing, rate, original.price, original.price) / listing.lot_value
