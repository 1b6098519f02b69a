"""The simulated broker's server: it keeps the time, moves the prices and fires the stops."""

import heapq
import math
from collections.abc import Callable, Iterable
from typing import Any

from bot.market.symbols import Quote, Side
from bot.market.timeframes import DAY, HOUR
from bot.sim.books import Books
from bot.sim.feed import Feed


class Exchange:
    """Also a clock for the service, so that a run depends on nothing but its data."""

    def __init__(self, feeds: Iterable[Feed], now: float) -> None:
        self.feeds = {feed.listing.spec.name: feed for feed in feeds}
        self.now = now
        self.utc_offset = 2 * HOUR
        self.host_clock_error = 0.0  # seconds by which the host's clock is ahead
        self.last_ticket = 1000
        self.accounts: list[Books] = []
        self._due: list[tuple[float, int, Callable[[], object]]] = []
        for feed in self.feeds.values():
            feed.seek(now)

    def utc(self) -> float:
        return self.monotonic() + self.host_clock_error

    def monotonic(self) -> float:
        return self.now - self.utc_offset

    def next_ticket(self) -> int:
        self.last_ticket += 1
        return self.last_ticket

    def open_account(self, balance: float = 10_000.0, **terms: Any) -> Books:
        books = Books(self, **terms)
        self.accounts.append(books)
        if balance:
            books.transfer(balance)
        return books

    def later(self, seconds: float, action: Callable[[], object]) -> None:
        heapq.heappush(self._due, (self.now + seconds, self.next_ticket(), action))

    def next_bar(self) -> bool:
        """Move on to the next open of a bar, on any symbol. Return False if the bars have ended."""
        opens = min(feed.next_open for feed in self.feeds.values())
        if opens == math.inf:
            return False
        self.wait(opens - self.now)
        return True

    def wait(self, seconds: float) -> None:
        until = self.now + seconds
        while True:
            midnight = (self.now // DAY + 1) * DAY
            change = min(midnight, *(feed.next_change for feed in self.feeds.values()))
            if self._due and self._due[0][0] <= min(change - 1, until):
                when, _, action = heapq.heappop(self._due)
                self.now = max(self.now, when)
                action()
            elif change <= until:
                self._change_prices(change)
            else:
                self.now = until
                return

    def _change_prices(self, when: float) -> None:
        self.now = max(self.now, when - 1)  # a bar's range plays out in its last second
        for symbol, feed in self.feeds.items():
            if feed.is_ending and feed.next_change == when:
                self._mark(symbol, whole_bar=True)
                feed.change()
        self.now = when
        if when % DAY == 0:
            for books in self.accounts:
                books.end_day()
        for symbol, feed in self.feeds.items():
            if feed.next_change == when:
                feed.change()
                self._mark(symbol)

    def set_price(self, symbol: str, bid: float, ask: float | None = None) -> None:
        """Quote a price of the caller's choosing until the bar ends."""
        self.feeds[symbol].set_price(bid, ask)
        self._mark(symbol)

    def glide(self, symbol: str, bid: float, ask: float) -> None:
        """Move smoothly to a quote inside the bar, so that stops on the way fill exactly."""
        feed = self.feeds[symbol]
        before, feed.glide = feed.quote(self.now), (self.now, 1 if bid > feed.bid else -1)
        feed.set_price(bid, ask)
        self._mark(symbol, glide_from=before)

    def _mark(self, symbol: str, whole_bar: bool = False, glide_from: Quote | None = None) -> None:
        for books in self.accounts:
            if books.positions:
                _trigger_stops(books, self.feeds[symbol], whole_bar, glide_from)
                books.stop_out()


def _trigger_stops(books: Books, feed: Feed, whole_bar: bool, glide_from: Quote | None) -> None:
    """Fire stops and targets at the current quote, on the way to it, or in the whole bar."""
    for held in books.held_in(feed.listing.spec.name):
        first = books.closing_price(held)
        high, low = feed.closing_range(held.side) if whole_bar else (first, first)
        if glide_from is not None:
            first = glide_from.closing(held.side)
            high, low = max(first, high), min(first, low)
        elif whole_bar and feed.was_entered_against(held.side, held.time):
            last = feed.last_price(held.side)  # the bar's best may have come before the entry
            high, low = (last, low) if held.side is Side.BUY else (high, last)
        if hit := held.exit_at(first, high, low, feed.jump):
            books.close_at_level(held, *hit)
