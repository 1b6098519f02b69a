"""A stand-in for the `MetaTrader5` module, as strict and as awkward as the real one."""

import functools
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from operator import attrgetter
from typing import Any

import numpy as np

from bot.market.symbols import Quote, Side
from bot.market.timeframes import Timeframe
from bot.sim import arguments, dealer, structs, views
from bot.sim import constants as mt5
from bot.sim.arguments import CallError
from bot.sim.books import Books
from bot.sim.faults import Faults, Mishap
from bot.sim.feed import Feed
from bot.sim.structs import make

_TIMEFRAMES = {getattr(mt5, f"TIMEFRAME_{timeframe}"): timeframe for timeframe in Timeframe}
_TICK = np.dtype(
    {
        "names": structs.Tick.__match_args__,
        "formats": ["i8", "f8", "f8", "f8", "u8", "i8", "u4", "f8"],
    }
)
_NO_LINK = (mt5.RES_E_INTERNAL_FAIL_CONNECT, "No IPC connection")
_NO_TERMINAL = (mt5.RES_E_INTERNAL_FAIL_INIT, "IPC initialize failed, MetaTrader 5 x64 not found")
_NO_SYMBOLS = (
    mt5.RES_E_INVALID_VERSION,
    "Terminal: Incompatible versions, please install the latest version of Terminal and Python "
    "module",
)
_BAD_CALL = (mt5.RES_E_INVALID_PARAMS, "Terminal: Invalid params")
_time = attrgetter("time")


def _call(failure: Any = None, linked: bool = True) -> Callable[[Callable[..., Any]], Any]:
    """Make a method an API call: it sets `last_error()`, and returns `failure` if it fails."""

    def decorate(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(self: "SimulatedTerminal", *args: Any, **keywords: Any) -> Any:
            if self.faults.before_call:
                self.faults.before_call(method.__name__)
            self._error = (mt5.RES_S_OK, "Success")
            try:
                if linked:
                    self._need_link()
                if method.__name__ in self.faults.failing:
                    raise CallError(mt5.RES_E_FAIL, "Terminal: Call failed")
                return method(self, *args, **keywords)
            except CallError as error:
                self._error = error.args
                return failure

        return call

    return decorate


@dataclass
class _Cache:
    """What a terminal goes on showing once it has lost the broker."""

    time: float
    account: Any
    positions: list[Any]
    quotes: dict[str, Quote]
    last_bars: dict[str, int]


class SimulatedTerminal:
    def __init__(self, books: Books, maxbars: int = 100_000) -> None:
        self.books, self.exchange, self.maxbars = books, books.exchange, maxbars
        self.faults = Faults()
        self.on_send: Callable[[Any, Any], None] = lambda request, result: None
        self._error: tuple[Any, ...] = (0, "")
        self._linked = False
        self._selected: set[str] = set()
        self._working: dict[int, Any] = {}
        self._offline: _Cache | None = None
        self._stale_bars: tuple[float, dict[str, int]] = (0.0, {})

    def __getattr__(self, name: str) -> Any:
        return getattr(mt5 if name.isupper() else structs, name)

    # What happens to a terminal

    def lose_broker(self) -> None:
        now, feeds = self.exchange.now, self.exchange.feeds
        self._offline = self._offline or _Cache(
            now,
            views.account(self.books),
            self._positions(),
            {name: feed.quote(now) for name, feed in feeds.items()},
            {name: feed.index for name, feed in feeds.items()},
        )

    def regain_broker(self, bars_after: float = 0.0) -> None:
        """Reconnect. The bars missed meanwhile arrive `bars_after` seconds later."""
        if self._offline:
            self._stale_bars = (self.exchange.now + bars_after, self._offline.last_bars)
        self._offline = None

    def restart(self) -> None:
        self._linked = False
        self._selected.clear()

    # The package's API

    def last_error(self) -> tuple[Any, ...]:
        return self._error

    @_call(False, linked=False)
    def initialize(self, *path: Any, **given: Any) -> bool:
        arguments.check_login(given | ({"path": path[0]} if path else {}))
        if not self.faults.running:
            raise CallError(*_NO_TERMINAL)
        if "login" in given:
            self._log_in(given["login"])
        self._linked = True
        return True

    @_call(False)
    def login(self, login: int, /, **given: Any) -> bool:
        self._log_in(login)
        return True

    @_call(linked=False)
    def shutdown(self) -> bool:
        self._linked = False
        return True

    @_call((0, 0, ""))
    def version(self) -> tuple[int, int, str]:
        return (500, 0, "simulated")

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
        return self._offline.account if self._offline else views.account(self.books)

    @_call(linked=False)
    def symbols_get(self, group: str = "*") -> tuple[Any, ...]:
        self._need_link(_NO_SYMBOLS)
        return tuple(self._symbol(name) for name in self.exchange.feeds if _in_group(name, group))

    @_call(False)
    def symbol_select(self, name: str, enable: bool = True, /) -> bool:
        self._feed(name)
        (self._selected.add if enable else self._selected.discard)(name)
        return True

    @_call()
    def symbol_info(self, name: str, /) -> Any:
        return self._symbol(name)

    @_call()
    def symbol_info_tick(self, name: str, /) -> Any:
        if name not in self._selected:
            raise CallError(mt5.RES_E_NOT_FOUND, "Terminal: Not found")
        return views.tick(self._quote(name))

    @_call()
    def copy_rates_from_pos(self, name: str, timeframe: int, start: int, count: int, /) -> Any:
        if start < 0 or count < 1 or start + count >= self.maxbars:
            raise CallError(*_BAD_CALL)
        bars = self._rates(name, timeframe, start + count)
        return bars[: max(len(bars) - start, 0)]

    @_call()
    def copy_rates_range(self, name: str, timeframe: int, first: Any, last: Any, /) -> Any:
        bars = self._rates(name, timeframe, self.maxbars)
        return bars[
            (bars["time"] >= arguments.date(first)) & (bars["time"] <= arguments.date(last))
        ]

    @_call()
    def copy_ticks_range(self, name: str, first: Any, last: Any, flags: int, /) -> Any:
        """Give the one quote that each bar was opened with."""
        since, until = arguments.date(first), arguments.date(last)
        quotes = self._feed(name).opening_quotes(since, until)
        return np.array([tuple(views.tick(quote)) for quote in quotes], _TICK)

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
        money = {"balance": self.books.balance, "equity": self.books.equity}
        return make(
            structs.OrderCheckResult, retcode=self._refusal(request), request=request, **money
        )

    @_call(linked=False)
    def order_send(self, *args: Any, **keywords: Any) -> Any:
        request = arguments.trade_request(args, keywords)
        self._need_link()
        reply = {"retcode": self._refusal(request)}
        if not reply["retcode"]:
            reply = self._execute(request)
        result = make(structs.OrderSendResult, request=request, **reply)
        self.on_send(request, result)
        if result.retcode is None:
            raise CallError(mt5.RES_E_INTERNAL_FAIL_TIMEOUT, "IPC timeout")
        return result

    @_call()
    def positions_get(self, *args: Any, **filters: Any) -> tuple[Any, ...]:
        return _filtered(
            self._offline.positions if self._offline else self._positions(), args, filters
        )

    @_call()
    def orders_get(self, *args: Any, **filters: Any) -> tuple[Any, ...]:
        return _filtered(list(self._working.values()), args, filters)

    @_call()
    def history_deals_get(self, *dates: Any, **filters: Any) -> tuple[Any, ...]:
        return self._history(dates, filters)

    @_call()
    def history_orders_get(self, *dates: Any, **filters: Any) -> tuple[Any, ...]:
        return tuple(
            views.filled_order(deal) for deal in self._history(dates, filters) if deal.order
        )

    # Behind the API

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
        return self._offline.quotes[name] if self._offline else feed.quote(self.exchange.now)

    def _symbol(self, name: str) -> Any:
        return views.symbol(self._feed(name).listing, self._quote(name), name in self._selected)

    def _rates(self, name: str, timeframe: int, count: int) -> Any:
        feed, (stale_until, stale_bars) = self._feed(name), self._stale_bars
        index = stale_bars[name] if self.exchange.now < stale_until else feed.index
        if self._offline:
            index = self._offline.last_bars[name]
        count = min(count, self.faults.bars_downloaded or count)
        bars = (
            feed.rates(_TIMEFRAMES[timeframe], count, index) if timeframe in _TIMEFRAMES else None
        )
        if bars is None:
            raise CallError(*_BAD_CALL)
        return bars

    def _positions(self) -> list[Any]:
        listed = self.exchange.now - self.faults.position_delay
        return [
            views.position(self.books, p) for p in self.books.positions.values() if p.time <= listed
        ]

    def _history(self, dates: tuple[Any, ...], filters: dict[str, Any]) -> tuple[Any, ...]:
        deals = self.books.deals
        if len(dates) == 2:
            since, until = map(arguments.date, dates)
            deals = deals[
                bisect_left(deals, since, key=_time) : bisect_right(deals, until, key=_time)
            ]
            if "group" in filters:
                deals = [deal for deal in deals if _in_group(deal.symbol, filters["group"])]
        elif "position" in filters and not dates:
            deals = self.books.deals_of(filters["position"])
        elif "ticket" in filters and not dates:
            deals = [deal for deal in deals if deal.order == filters["ticket"]][:1]
        else:
            raise CallError(mt5.RES_E_INVALID_PARAMS, "Invalid arguments")
        known = (
            self._offline.time if self._offline else self.exchange.now
        ) - self.faults.history_delay
        return tuple(deal for deal in deals if deal.time <= known)

    def _refusal(self, request: Any) -> int:
        if not self.faults.algo_trading:
            return mt5.TRADE_RETCODE_CLIENT_DISABLES_AT
        if self._offline:
            return mt5.TRADE_RETCODE_CONNECTION
        return dealer.refusal(self.books, request)

    def _execute(self, request: Any) -> dict[str, Any]:
        mishap = self.faults.mishaps.popleft() if self.faults.mishaps else Mishap()
        books, order = self.books, self.exchange.next_ticket()

        def fill_late() -> None:
            self._working.pop(order, None)
            if mishap.fills and not dealer.refusal(books, request):
                dealer.execute(books, request, order, mishap.fills)

        reply: dict[str, Any] = {"retcode": mishap.retcode}
        if mishap.after:
            self.exchange.later(mishap.after, fill_late)
            if mishap.retcode == mt5.TRADE_RETCODE_PLACED:
                self._working[order] = views.working_order(request, order, self.exchange.now)
            reply |= {"order": order}
        elif mishap.fills and (fill := dealer.execute(books, request, order, mishap.fills)):
            deal = books.deals[-1].ticket
            reply |= {"order": order, "deal": deal, "volume": fill.lots, "price": fill.price}
        return {"retcode": mishap.retcode} if mishap.bare else reply


def _filtered(items: list[Any], args: tuple[Any, ...], filters: dict[str, Any]) -> tuple[Any, ...]:
    """Apply the first known filter only, and ignore unknown ones, as the package does."""
    if args:
        raise CallError(mt5.RES_E_INVALID_PARAMS, "Unnamed arguments not allowed")
    for name in ("ticket", "symbol"):
        if name in filters:
            return tuple(item for item in items if getattr(item, name) == filters[name])
    return tuple(item for item in items if _in_group(item.symbol, filters.get("group", "*")))


def _in_group(name: str, group: str) -> bool:
    included = False
    for mask in group.split(","):
        if fnmatchcase(name, mask.strip().removeprefix("!")):
            included = not mask.strip().startswith("!")
    return included
