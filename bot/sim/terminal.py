"""A stand-in for the `MetaTrader5` module, as strict and as awkward as the real one."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from bot.market.symbols import Side
from bot.sim import arguments, structs, to_structs
from bot.sim import constants as mt5
from bot.sim.arguments import CallError
from bot.sim.books import Books
from bot.sim.structs import make
from bot.sim.terminal_state import BAD_CALL, TerminalState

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


class SimulatedTerminal(TerminalState):
    def __init__(self, books: Books, maxbars: int = 100_000) -> None:
        super().__init__(books)
        self.maxbars = maxbars
        self.on_send: Callable[[Any, Any], None] = lambda request, result: None
        self._error: tuple[Any, ...] = (0, "")

    def __getattr__(self, name: str) -> Any:
        """Give the package's constants and types, each looked up only once."""
        return vars(self).setdefault(name, getattr(mt5 if name.isupper() else structs, name))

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
        return self._offline.account if self._offline else to_structs.account(self.books)

    @_call(linked=False)
    def symbols_get(self, group: str = "*") -> tuple[Any, ...]:
        self._need_link(_NO_SYMBOLS)
        return tuple(
            self._symbol(name) for name in self.exchange.feeds if arguments.in_group(name, group)
        )

    @_call(False)
    def symbol_select(self, name: str, enable: bool = True, /) -> bool:
        self._feed(name)
        if enable:
            self._selected.setdefault(name, self.exchange.now)
        else:
            self._selected.pop(name, None)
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
            raise CallError(*BAD_CALL)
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
        account = to_structs.account(self.books)
        money = {"balance": account.balance, "equity": account.equity}
        checked = request
        if self.faults.lax_order_check:
            checked = make(structs.TradeRequest, **request._asdict() | {"sl": 0.0, "tp": 0.0})
        return make(
            structs.OrderCheckResult, retcode=self._refusal(checked), request=request, **money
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
        positions = self._offline.positions if self._offline else self._positions()
        return arguments.filtered(positions, args, filters)

    @_call()
    def orders_get(self, *args: Any, **filters: Any) -> tuple[Any, ...]:
        return arguments.filtered(list(self._working.values()), args, filters)

    @_call()
    def history_deals_get(self, *dates: Any, **filters: Any) -> tuple[Any, ...]:
        return self._history(dates, filters)

    @_call()
    def history_orders_get(self, *dates: Any, **filters: Any) -> tuple[Any, ...]:
        return self._order_history(dates, filters)
