"""A stand-in for the `MetaTrader5` module, as strict and as awkward as the real one.

It has the calls and arguments that the bot uses. Any other raises.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, cast

import numpy as np

from bot.market.symbols import Quote, Side
from bot.market.timeframes import DAY, Timeframe
from bot.sim import arguments, dealer, structs, to_structs
from bot.sim import constants as mt5
from bot.sim.arguments import CallError
from bot.sim.books import Books
from bot.sim.exchange import Exchange
from bot.sim.faults import Faults, Mishap
from bot.sim.feed import Feed
from bot.sim.structs import make

_BAD_CALL = (mt5.RES_E_INVALID_PARAMS, "Terminal: Invalid params")
_NO_LINK = (mt5.RES_E_INTERNAL_FAIL_CONNECT, "No IPC connection")
_TIMEFRAMES = {getattr(mt5, f"TIMEFRAME_{timeframe}"): timeframe for timeframe in Timeframe}
_TICK_FORMATS = ["i8", "f8", "f8", "f8", "u8", "i8", "u4", "f8"]
_TICK = np.dtype({"names": structs.Tick.__match_args__, "formats": _TICK_FORMATS})
_NO_TERMINAL = (mt5.RES_E_INTERNAL_FAIL_INIT, "IPC initialize failed, MetaTrader 5 x64 not found")
_NO_SYMBOLS = (
    mt5.RES_E_INVALID_VERSION,
    "Terminal: Incompatible versions, please install the latest version of Terminal and Python "
    "module",
)


def _call(failure: Any = None, linked: bool = True) -> Callable[[Callable[..., Any]], Any]:
    """Make a method an API call: it sets `last_error()`, and returns `failure` if it fails."""

    def decorate(method: Callable[..., Any]) -> Callable[..., Any]:
        name = method.__name__

        @functools.wraps(method)
        def call(self: "SimulatedTerminal", *args: Any, **keywords: Any) -> Any:
            if self.faults.before_call:
                self.faults.before_call(name)
            self._error = (mt5.RES_S_OK, "Success")
            try:
                if linked:
                    self._need_link()
                if name in self.faults.failing:
                    raise CallError(mt5.RES_E_FAIL, "Terminal: Call failed")
                return method(self, *args, **keywords)
            except CallError as error:
                self._error = error.args
                return failure

        return call

    return decorate


@dataclass
class _LastSeen:
    """What a terminal goes on showing once it has lost the broker."""

    time: float
    account: Any
    positions: list[Any]
    quotes: dict[str, Quote]
    last_bars: dict[str, int]


class SimulatedTerminal:
    """It shows the broker's books and prices, late or frozen as its `faults` have it."""

    def __init__(self, books: Books) -> None:
        self.books, self.exchange, self.faults = books, cast(Exchange, books.exchange), Faults()
        self.maxbars, self._linked = 100_000, False
        self.on_send: Callable[[Any, Any], None] = lambda request, result: None
        self._error: tuple[Any, ...] = (0, "")
        self._selected: dict[str, float] = {}  # since when
        self._misstamped: dict[str, tuple[float, float]] = {}  # until when, and by how much
        self._offline: _LastSeen | None = None
        self._stale_bars: tuple[float, dict[str, int]] = (0.0, {})

    def __getattr__(self, name: str) -> Any:
        """Give the package's constants and types, each looked up only once."""
        return vars(self).setdefault(name, getattr(mt5 if name.isupper() else structs, name))

    # What can happen to it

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

    # The package's calls

    def last_error(self) -> tuple[Any, ...]:
        return self._error

    @_call(False, linked=False)
    def initialize(self, *path: Any, **given: Any) -> bool:
        arguments.check_login(given | ({"path": path[0]} if path else {}))
        if not self.faults.running:
            raise CallError(*_NO_TERMINAL)
        if "login" in given:
            accounts = {books.login: books for books in self.exchange.accounts}
            if given["login"] not in accounts:
                raise CallError(mt5.RES_E_AUTH_FAILED, "Terminal: Authorization failed")
            self.books = accounts[given["login"]]
        self._linked = True
        return True

    @_call(linked=False)
    def shutdown(self) -> bool:
        self._linked = False
        return True

    @_call()
    def terminal_info(self) -> Any:
        return make(
            structs.TerminalInfo,
            connected=self._offline is None,
            trade_allowed=self.faults.algo_trading,
            maxbars=self.maxbars,
            name="Simulated terminal",
        )

    @_call()
    def account_info(self) -> Any:
        return self._offline.account if self._offline else to_structs.account(self.books)

    @_call(linked=False)
    def symbols_get(self) -> tuple[Any, ...]:
        self._need_link(_NO_SYMBOLS)
        return tuple(map(self._symbol, self.exchange.feeds))

    @_call(False)
    def symbol_select(self, name: str, enable: Literal[True], /) -> bool:
        self._feed(name)
        self._selected.setdefault(name, self.exchange.now)
        return True

    @_call()
    def symbol_info(self, name: str, /) -> Any:
        return self._symbol(name)

    @_call()
    def symbol_info_tick(self, name: str, /) -> Any:
        if name not in self._selected:
            raise CallError(mt5.RES_E_NOT_FOUND, "Terminal: Not found")
        return to_structs.tick(self._quote(name))

    @_call()
    def copy_rates_from_pos(self, name: str, timeframe: int, start: int, count: int, /) -> Any:
        if start < 0 or count < 1 or start + count >= self.maxbars:
            raise CallError(*_BAD_CALL)
        bars = self._rates(name, timeframe, start + count)
        return bars[: max(len(bars) - start, 0)]

    @_call()
    def copy_rates_range(self, name: str, timeframe: int, first: Any, last: Any, /) -> Any:
        bars = self._rates(name, timeframe, self.maxbars)
        since, until = arguments.date(first), arguments.date(last)
        return bars[(bars["time"] >= since) & (bars["time"] <= until)]

    @_call()
    def copy_ticks_range(self, name: str, first: Any, last: Any, flags: int, /) -> Any:
        since, until = arguments.date(first), min(arguments.date(last), self._last_contact())
        quotes = self._feed(name).ticks(since, until)
        return np.array([tuple(to_structs.tick(quote)) for quote in quotes], _TICK)

    @_call()
    def order_calc_profit(self, kind: int, name: str, lots: float, a: float, b: float, /) -> float:
        self._feed(name)
        side = Side.BUY if kind == mt5.ORDER_TYPE_BUY else Side.SELL
        return self.books.profit(name, side, lots, a, b)

    @_call()
    def order_calc_margin(self, kind: int, name: str, lots: float, price: float, /) -> float:
        self._feed(name)
        return self.books.margin_for(name, lots, price)

    @_call(linked=False)
    def order_check(self, *args: Any, **keywords: Any) -> Any:
        request = arguments.trade_request(args, keywords)
        self._need_link()
        checked = request
        if self.faults.lax_order_check:
            checked = make(structs.TradeRequest, **request._asdict() | {"sl": 0.0, "tp": 0.0})
        return make(structs.OrderCheckResult, retcode=self._refusal(checked), request=request)

    @_call(linked=False)
    def order_send(self, *args: Any, **keywords: Any) -> Any:
        request = arguments.trade_request(args, keywords)
        self._need_link()
        reply = {"retcode": self._refusal(request)}
        if not reply["retcode"]:
            mishap = self.faults.mishaps.popleft() if self.faults.mishaps else Mishap()
            reply = dealer.place(self.books, request, mishap)
        result = make(structs.OrderSendResult, request=request, **reply)
        self.on_send(request, result)
        if result.retcode is None:
            raise CallError(mt5.RES_E_INTERNAL_FAIL_TIMEOUT, "IPC timeout")
        return result

    @_call()
    def positions_get(self) -> tuple[Any, ...]:
        return tuple(self._offline.positions if self._offline else self._positions())

    @_call()
    def orders_get(self) -> tuple[Any, ...]:
        return tuple(self.books.working_orders.values())

    @_call()
    def history_deals_get(self, *dates: Any, position: int | None = None) -> tuple[Any, ...]:
        if len(dates) == 2:
            deals = self.books.deals_between(*map(arguments.date, dates))
        elif position is not None and not dates:
            deals = self.books.deals_of(position)
        else:
            raise CallError(mt5.RES_E_INVALID_PARAMS, "Invalid arguments")
        known = self._last_contact() - self.faults.history_delay
        return tuple(deal for deal in deals if deal.time <= known)

    @_call()
    def history_orders_get(self, *dates: Any, ticket: int | None = None) -> tuple[Any, ...]:
        past = self.books.past_orders
        if len(dates) == 2:
            since, until = map(arguments.date, dates)
            orders = [order for order in past.values() if since <= order.time_setup <= until]
        elif ticket is not None and not dates:
            orders = [past[ticket]] if ticket in past else []
        else:
            raise CallError(mt5.RES_E_INVALID_PARAMS, "Invalid arguments")
        known = self._last_contact() - self.faults.history_delay
        return tuple(order for order in orders if order.time_done <= known)

    # What it knows

    def _need_link(self, error: tuple[int, str] = _NO_LINK) -> None:
        self._linked &= self.faults.running
        if not self._linked:
            raise CallError(*error)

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
            raise CallError(*_BAD_CALL)
        return bars

    def _positions(self) -> list[Any]:
        listed = self.exchange.now - self.faults.position_delay
        held = self.books.positions.values()
        return [to_structs.position(self.books, each) for each in held if each.time <= listed]

    def _refusal(self, request: Any) -> int:
        if not self.faults.algo_trading:
            return mt5.TRADE_RETCODE_CLIENT_DISABLES_AT
        if self._offline:
            return mt5.TRADE_RETCODE_CONNECTION
        return dealer.refusal(self.books, request)
