"""When a symbol could first be traded in a bar, which is when a signal starts to age."""

from bot.broker.adapter import Broker
from bot.config.market import Market
from bot.decision.guards import age_guard
from bot.learning.gate import Skip
from bot.market.symbols import Quote, Side
from bot.market.timeframes import DAY

MINUTE = 60
# A market that is shut again this soon after it might have opened did not open in between.
_SHORTEST_SESSION = 15 * MINUTE
_LONGEST_HOLIDAY = 5 * DAY


class SignalAge:
    """The age of the signal that may be traded in the bar stamped `opens`.

    Quotes can start later than that stamp, and trading later still. Only the terminal's ticks and
    its "market closed" move the start, never the bot's own absence, so a missed signal stays old.
    """

    def __init__(self, broker: Broker, market: Market, opens: int) -> None:
        self._broker, self._market, self.opens = broker, market, opens
        self.start: float = opens
        self._has_read_ticks = False

    def lateness(self, now: float) -> Skip | None:
        late = age_guard(now - self.start, self._market.risk)
        if not late and now >= self.opens + self._market.timeframe.seconds:
            return Skip("late", "another bar has closed since")
        return late

    def look_for_a_late_open(self, now: float, quote: Quote, side: Side) -> None:
        """Ask the terminal whether a signal that seems late could really have been traded yet."""
        if self.lateness(now) and not self._has_read_ticks:
            symbol = self._market.symbol
            bar = self._broker.bars(symbol, self._market.timeframe, 1)[-1]
            until = int(min(now, self.opens + _LONGEST_HOLIDAY)) + 1
            if bar["time"] == self.opens:
                first = self._broker.first_tick(symbol, float(bar["open"]), self.opens, until)
                self.start = max(self.start, first or 0.0)
            self._has_read_ticks = True
        if self.lateness(now):
            self.is_still_shut(now, quote, side)

    def is_still_shut(self, now: float, quote: Quote, side: Side) -> bool:
        """Ask without sending an order. Some terminals cannot tell, and then it seems open."""
        is_shut = self._broker.is_shut(self._market.symbol, side, quote.opening(side))
        return is_shut and self.was_shut_at(now)

    def was_shut_at(self, moment: float) -> bool:
        """Start from the next whole minute, as sessions do, unless it may have been open before."""
        has_not_opened = moment - self.start < _SHORTEST_SESSION
        if has_not_opened:
            self.start = max(self.start, (moment // MINUTE + 1) * MINUTE)
        return has_not_opened
