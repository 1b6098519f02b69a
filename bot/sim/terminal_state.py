"""What a terminal knows: the broker's books and prices, late or frozen as its faults have it."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any, cast

from bot.market.symbols import Quote
from bot.market.timeframes import DAY, Timeframe
from bot.sim import arguments, dealer, to_structs
from bot.sim import constants as mt5
from bot.sim.arguments import CallError
from bot.sim.books import Books
from bot.sim.exchange import Exchange
from bot.sim.faults import Faults, Mishap
from bot.sim.feed import Feed

BAD_CALL = (mt5.RES_E_INVALID_PARAMS, "Terminal: Invalid params")
_NO_LINK = (mt5.RES_E_INTERNAL_FAIL_CONNECT, "No IPC connection")
_TIMEFRAMES = {getattr(mt5, f"TIMEFRAME_{timeframe}"): timeframe for timeframe in Timeframe}


def _between(items: list[Any], time: str, dates: tuple[Any, ...], group: str | None) -> list[Any]:
    """Return the deals or orders of a group between two dates. They are in order of `time`."""
    (since, until), key = map(arguments.date, dates), attrgetter(time)
    items = items[bisect_left(items, since, key=key) : bisect_right(items, until, key=key)]
    return items if group is None else [i for i in items if arguments.in_group(i.symbol, group)]


@dataclass
class _LastSeen:
    """What a terminal goes on showing once it has lost the broker."""

    time: float
    account: Any
    positions: list[Any]
    quotes: dict[str, Quote]
    last_bars: dict[str, int]


class TerminalState:
    """The public methods are things that happen to a terminal; the rest serve its API."""

    def __init__(self, books: Books) -> None:
        self.books, self.exchange, self.faults = books, cast(Exchange, books.exchange), Faults()
        self._linked = False
        self._selected: dict[str, float] = {}  # since when
        self._misstamped: dict[str, tuple[float, float]] = {}  # until when, and by how much
        self._working: dict[int, Any] = {}
        self._offline: _LastSeen | None = None
        self._stale_bars: tuple[float, dict[str, int]] = (0.0, {})

    def lose_broker(self) -> None:
        now, feeds = self.exchange.now, self.exchange.feeds
        self._offline = self._offline or _LastSeen(
            now,
            to_structs.account(self.books),
            self._positions(),
            {name: feed.quote(now) for name, feed in feeds.items()},
            {name: feed.index for name, feed in feeds.items()},
        )

    def regain_broker(self, bars_after: float = 0.0) -> None:
        """Reconnect. The bars missed meanwhile arrive `bars_after` seconds later."""
        if self._offline:
            self._stale_bars = (self.exchange.now + bars_after, self._offline.last_bars)
        self._offline = None

    def misstamp_quote(self, name: str, by: float = DAY, lasts: float = 0.0) -> None:
        """Put a wrong time on the current quote, and on those of the next `lasts` seconds."""
        self._misstamped[name] = (self.exchange.now + lasts, by)

    def restart(self) -> None:
        self._linked = False
        self._selected.clear()

    def _need_link(self, error: tuple[int, str] = _NO_LINK) -> None:
        self._linked &= self.faults.running
        if not self._linked:
            raise CallError(*error)

    def _log_in(self, login: int) -> None:
        books = next((books for books in self.exchange.accounts if books.login == login), None)
        if books is None:
            raise CallError(mt5.RES_E_AUTH_FAILED, "Terminal: Authorization failed")
        self.books = books

    def _feed(self, name: str) -> Feed:
        if name not in self.exchange.feeds:
            raise CallError(mt5.RES_E_NOT_FOUND, "Terminal: Not found")
        return self.exchange.feeds[name]

    def _quote(self, name: str) -> Quote:
        feed = self._feed(name)
        now, delay = self.exchange.now, self.faults.first_quote_delay
        if not feed.listing.has_quotes or now < self._selected.get(name, now) + delay:
            return Quote(0, 0.0, 0.0)
        quote = self._offline.quotes[name] if self._offline else feed.quote(now)
        until, error = self._misstamped.get(name, (0.0, 0.0))
        return replace(quote, time=quote.time + error) if quote.time <= until else quote

    def _last_contact(self) -> float:
        return self._offline.time if self._offline else self.exchange.now

    def _symbol(self, name: str) -> Any:
        listing = self._feed(name).listing
        return to_structs.symbol(listing, self._quote(name), name in self._selected)

    def _rates(self, name: str, timeframe: int, count: int) -> Any:
        feed, (stale_until, stale_bars) = self._feed(name), self._stale_bars
        index = stale_bars[name] if self.exchange.now < stale_until else feed.index
        if self._offline:
            index = self._offline.last_bars[name]
        count = min(count, self.faults.bars_downloaded or count)
        asked = _TIMEFRAMES.get(timeframe)
        if asked is None or (bars := feed.rates(asked, count, index)) is None:
            raise CallError(*BAD_CALL)
        return bars

    def _positions(self) -> list[Any]:
        listed = self.exchange.now - self.faults.position_delay
        held = self.books.positions.values()
        return [to_structs.position(self.books, each) for each in held if each.time <= listed]

    def _history(self, dates: tuple[Any, ...], filters: dict[str, Any]) -> tuple[Any, ...]:
        deals = self.books.deals
        if len(dates) == 2:
            deals = _between(deals, "time", dates, filters.get("group"))
        elif "position" in filters and not dates:
            deals = self.books.deals_of(filters["position"])
        elif "ticket" in filters and not dates:
            deals = [deal for deal in deals if deal.order == filters["ticket"]][:1]
        else:
            raise CallError(mt5.RES_E_INVALID_PARAMS, "Invalid arguments")
        known = self._history_known_until()
        return tuple(deal for deal in deals if deal.time <= known)

    def _order_history(self, dates: tuple[Any, ...], filters: dict[str, Any]) -> tuple[Any, ...]:
        deals, known = self._history(dates, filters), self._history_known_until()
        unfilled = [order for order in self.books.unfilled_orders if order.time_done <= known]
        if dates:
            unfilled = _between(unfilled, "time_done", dates, filters.get("group"))
        elif "position" in filters:
            unfilled = [order for order in unfilled if order.position_id == filters["position"]]
        else:
            unfilled = [order for order in unfilled if order.ticket == filters["ticket"]]
        filled = {deal.order: to_structs.filled_order(deal) for deal in deals if deal.order}
        return tuple(sorted([*filled.values(), *unfilled], key=attrgetter("time_done", "ticket")))

    def _history_known_until(self) -> float:
        return self._last_contact() - self.faults.history_delay

    def _refusal(self, request: Any) -> int:
        if not self.faults.algo_trading:
            return mt5.TRADE_RETCODE_CLIENT_DISABLES_AT
        if self._offline:
            return mt5.TRADE_RETCODE_CONNECTION
        return dealer.refusal(self.books, request)

    def _execute(self, request: Any) -> dict[str, Any]:
        mishap = self.faults.mishaps.popleft() if self.faults.mishaps else Mishap()
        books, order = self.books, self.exchange.next_ticket()
        held = books.by_ticket(request.position)
        unfilled = partial(to_structs.unfilled_order, request, order, self.exchange.now)

        def end_unfilled(state: int) -> None:
            now = self.exchange.now
            done = {"time_done": int(now), "time_done_msc": int(now * 1000)}
            done["position_id"] = held.id if held else 0
            books.unfilled_orders.append(unfilled(state, **done))

        def settle() -> None:
            self._working.pop(order, None)
            if mishap.ends:
                end_unfilled(mishap.ends)
            elif mishap.fills and dealer.refusal(books, request):
                end_unfilled(mt5.ORDER_STATE_REJECTED)
            elif mishap.fills:
                dealer.execute(books, request, order, mishap.fills)

        reply: dict[str, Any] = {"retcode": mishap.retcode}
        if mishap.after:
            self.exchange.later(mishap.after, settle)
            if mishap.retcode == mt5.TRADE_RETCODE_PLACED:
                self._working[order] = unfilled(mt5.ORDER_STATE_PLACED)
            reply |= {"order": order}
        elif mishap.ends:
            end_unfilled(mishap.ends)
            reply |= {"order": order}
        elif mishap.fills and (fill := dealer.execute(books, request, order, mishap.fills)):
            deal = books.deals[-1].ticket
            reply |= {"order": order, "deal": deal, "volume": fill.lots, "price": fill.price}
        return {"retcode": mishap.retcode} if mishap.bare else reply
