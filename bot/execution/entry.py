"""A signal's attempts to open its position, and the rule on when another is safe. No I/O."""

from dataclasses import dataclass

from bot.broker.replies import INVALID_STOPS, MARKET_CLOSED, OrderStatus, Reply
from bot.config.market import Market
from bot.decision.planning import Terms
from bot.execution.signal_age import SignalAge
from bot.journal.records import SignalRecord

MOST_ATTEMPTS = 3
REFUSALS_OF_STOPS = 2  # each on a fresh price, before an order goes without them
BUSY_SERVER_SECONDS = 5
MOST_WHILE_SHUT = 30  # a minute apart, and only if the terminal cannot tell without an order


@dataclass
class Entry:
    market: Market
    terms: Terms
    signal: SignalRecord
    age: SignalAge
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
