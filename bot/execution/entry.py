"""A signal on its way to a position: how old it is, and when another attempt is safe."""

from dataclasses import dataclass

from bot.broker.replies import INVALID_STOPS, MARKET_CLOSED, OrderStatus, Reply
from bot.config.market import Market
from bot.decision.guards import age_refusal
from bot.errors import NoPriceError
from bot.execution.session import Session
from bot.journal.records import ProgramPosition, SignalRecord
from bot.learning.gate import Skip
from bot.market.symbols import Quote, Side, SymbolSpec
from bot.market.timeframes import DAY

MINUTE = 60
# A market that is shut again this soon after it might have opened did not open in between.
_SHORTEST_SESSION = 15 * MINUTE
_LONGEST_HOLIDAY = 5 * DAY
_BAR_IS_OVER = Skip("late", "another bar has closed since")
MOST_ATTEMPTS = 3
REFUSALS_OF_STOPS = 2  # each on a fresh price, before an order goes without them
BUSY_SERVER_SECONDS = 5
MOST_WHILE_SHUT = 30  # a minute apart, and only if the terminal cannot tell without an order


class SignalAge:
    """The age of the signal that may be traded in the bar stamped `opens`.

    Quotes can start later than that stamp, and trading later still. Only the terminal's ticks and
    its "market closed" move the start, never the bot's own absence, so a missed signal stays old.
    """

    def __init__(self, session: Session, market: Market, side: Side, opens: int) -> None:
        self._session, self._market, self._side, self.opens = session, market, side, opens
        self.start: float = opens
        self._has_read_ticks = False

    def lateness(self, now: float) -> Skip | None:
        """Say why the signal is too old to trade, by what is known of its start so far."""
        is_over = now >= self.opens + self._market.timeframe.seconds
        late = age_refusal(now - self.start, self._market.risk)
        return late or (_BAR_IS_OVER if is_over else None)

    def check(self, quote: Quote, forming: int) -> Skip | None:
        """Say the same, having looked for a late open. `forming` is the time of the newest bar."""
        clock = self._session.clock
        now = max(clock.now, quote.time, forming)
        if self.opens != forming:
            return self.lateness(now) or _BAR_IS_OVER
        if clock.is_an_hour_behind(quote):
            raise NoPriceError("The server's clock seems to have been set back an hour.")
        self._look_for_a_late_open(now, quote)
        return self.lateness(now)

    def is_still_shut(self, now: float, quote: Quote) -> bool:
        """Ask the terminal whether trading has yet to open. If it cannot tell, it seems open."""
        symbol, price = self._market.symbol, quote.opening(self._side)
        return self._session.broker.is_shut(symbol, self._side, price) and self.was_shut_at(now)

    def was_shut_at(self, moment: float) -> bool:
        """Start from the next whole minute, as sessions do, unless it may have been open before."""
        has_not_opened = moment - self.start < _SHORTEST_SESSION
        if has_not_opened:
            self.start = max(self.start, (moment // MINUTE + 1) * MINUTE)
        return has_not_opened

    def _look_for_a_late_open(self, now: float, quote: Quote) -> None:
        """Ask the terminal whether a signal that seems late could really have been traded yet."""
        if self.lateness(now) and not self._has_read_ticks:
            broker, symbol = self._session.broker, self._market.symbol
            bar = broker.bars(symbol, self._market.timeframe, 1)[-1]
            until = int(min(now, self.opens + _LONGEST_HOLIDAY)) + 1
            if bar["time"] == self.opens:
                first = broker.first_tick(symbol, float(bar["open"]), self.opens, until)
                self.start = max(self.start, first or 0.0)
            self._has_read_ticks = True
        if self.lateness(now):
            self.is_still_shut(now, quote)


class CopyAge(SignalAge):
    """The age of another program's entry. It was made at `start`, so the market was open."""

    def __init__(self, session: Session, market: Market, side: Side, opens: int, start: int):
        super().__init__(session, market, side, opens)
        self.start = start

    def lateness(self, now: float) -> Skip | None:
        return age_refusal(now - self.start, self._market.risk)

    def check(self, quote: Quote, forming: int) -> Skip | None:
        return self.lateness(max(self._session.clock.now, quote.time, forming))

    def was_shut_at(self, moment: float) -> bool:
        return False


@dataclass
class Entry:
    market: Market
    spec: SymbolSpec
    signal: SignalRecord
    age: SignalAge
    program: ProgramPosition | None = None  # the position that it copies
    attempt: int = 1
    priced_at: float = 0.0  # the host's monotonic time when this attempt first read the account
    not_before: float = 0.0  # server time
    times_shut: int = 0  # attempts that met a closed market
    stops_refused: int = 0  # attempts that met "invalid stops"

    def count_failure(self, reply: Reply, sent_at: float, now: float) -> bool:
        """Count an attempt that certainly did not fill. Return whether another may follow."""
        failures = self.attempt - self.times_shut - self.stops_refused
        self.attempt += 1
        if reply.retcode == MARKET_CLOSED:
            self.times_shut += 1
            return self.age.was_shut_at(sent_at) and self.times_shut < MOST_WHILE_SHUT
        if reply.retcode == INVALID_STOPS:
            self.stops_refused += 1
            return self.stops_refused <= REFUSALS_OF_STOPS
        if reply.outcome is OrderStatus.RETRY_LATER:
            self.not_before = now + BUSY_SERVER_SECONDS
        return reply.outcome is not OrderStatus.REFUSED and failures < MOST_ATTEMPTS
