"""Every call the bot makes to the terminal.

The package reports a failure as None, which must never be read as "nothing there": here it
becomes a `TerminalError`.
"""

import difflib
import math
import os
from operator import attrgetter
from typing import Any

import numpy as np

from bot.broker import convert
from bot.broker.replies import MARKET_CLOSED, OrderStatus, Reply, reply_for
from bot.config.settings import TerminalSettings
from bot.errors import BotError, InputError, NoPriceError, TerminalError
from bot.files.ticks import TICK, Ticks
from bot.fills.bracket import Bracket, place_bracket
from bot.market.account import Account, Deal, Position, WorkingOrder
from bot.market.bars import Bars
from bot.market.symbols import Quote, Side, SymbolSpec
from bot.market.timeframes import Timeframe

_CONNECT_TIMEOUT_MS = 30_000
_LAST_DATE = 2_145_830_400  # the end of 2037: the package keeps dates in 32 bits
_FOK_BIT, _IOC_BIT = 1, 2
_CLOSE_DEVIATION_POINTS = 100
_OPENING_TICKS = 10  # one that moves only the ask opens no bar

Request = dict[str, Any]
_identity = attrgetter("ticket", "symbol", "side", "lots", "price", "stop", "target")
NO_TICKS: Ticks = np.zeros(0, [*TICK.descr, ("last", "f8")])


def import_terminal() -> Any:
    try:
        import MetaTrader5
    except ImportError:
        raise BotError(
            "The MetaTrader5 package is missing; it exists only for 64-bit Windows Python.\n"
            "There, run 'pip install MetaTrader5'. Anywhere, try 'tradesieve demo' or set "
            "terminal.simulated: true."
        ) from None
    return MetaTrader5


class Broker:
    def __init__(self, mt5: Any, settings: TerminalSettings) -> None:
        """`mt5` is the `MetaTrader5` module, or anything with its API."""
        self._mt5, self._settings = mt5, settings
        self._selected: set[str] = set()
        self.currency = ""  # of the account last seen
        self.is_linked = False
        self.most_bars = 0

    @property
    def real(self) -> "Broker":
        """The account that other programs trade on. It differs from this only in a dry run."""
        return self

    def connect(self) -> None:
        settings, password = self._settings, os.environ.get("MT5_PASSWORD")
        login = {"login": settings.login, "server": settings.server, "password": password}
        given = {key: value for key, value in login.items() if value} if settings.login else {}
        path = [settings.path] if settings.path else []
        self.disconnect()
        if not self._mt5.initialize(*path, timeout=_CONNECT_TIMEOUT_MS, **given):
            code, text = self._mt5.last_error()
            fix = "Start MetaTrader 5 and log in, or set terminal.path to its terminal64.exe."
            if code == self._mt5.RES_E_AUTH_FAILED:
                fix = "Log in from the terminal, or check terminal.login, .server and MT5_PASSWORD."
            raise TerminalError(f"Cannot reach the MetaTrader 5 terminal: {text} ({code}).\n{fix}")
        self.is_linked = True

    def disconnect(self) -> None:
        self._mt5.shutdown()
        self._selected.clear()
        self.is_linked = False

    def account(self) -> Account:
        """Return the account, provided that the terminal is in touch with its broker."""
        terminal = self._mt5.terminal_info()
        self.is_linked = terminal is not None
        self._answer(terminal, "its own state")
        if not terminal.connected:
            raise TerminalError(
                "The terminal has no connection to the broker, or is not logged in."
            )
        self.most_bars = terminal.maxbars - 1
        account = convert.account(self._answer(self._mt5.account_info(), "the account"), terminal)
        self.currency = account.currency
        return account

    def spec(self, symbol: str) -> SymbolSpec:
        spec = convert.spec(self._symbol_info(symbol), self.currency)
        if min(spec.tick_size, spec.contract_size, spec.volume_step, spec.volume_max) <= 0:
            raise TerminalError(f"The terminal has not loaded the terms of {symbol} yet.")
        return spec

    def quote(self, symbol: str) -> Quote:
        """Return the last known quote, however old."""
        self._select(symbol)
        tick = self._mt5.symbol_info_tick(symbol)
        if tick is None:
            self._selected.discard(symbol)
        self._answer(tick, f"a quote for {symbol}")
        if not (0 < tick.bid < math.inf and 0 < tick.ask < math.inf):
            raise NoPriceError(
                f"The terminal has no bid and ask for {symbol}.\nIf its market is open, choose "
                "a symbol that can be traded: a continuous future, for one, has only bars."
            )
        return Quote(tick.time_msc / 1000 or tick.time, float(tick.bid), float(tick.ask))

    def bars(self, symbol: str, timeframe: Timeframe, count: int) -> Bars:
        """Return up to `count` of the newest bars. The last is still forming; the rest closed."""
        code = getattr(self._mt5, f"TIMEFRAME_{timeframe}")
        found = self._mt5.copy_rates_from_pos(symbol, code, 0, min(count, self.most_bars))
        bars: Bars = self._answer(found, f"{symbol} {timeframe} bars")
        if not len(bars):
            raise TerminalError(f"The terminal has no {symbol} {timeframe} bars yet.")
        return bars

    def first_tick(self, symbol: str, opening_price: float, since: int, until: int) -> float | None:
        """Return when the bar stamped `since` got its first tick, or None if that is not known.

        Ticks that do not start at the bar's opening price may lack their beginning.
        """
        ticks = self._mt5.copy_ticks_range(symbol, since, until, self._mt5.COPY_TICKS_ALL)
        if ticks is None or not len(ticks):
            return None
        first = ticks[:_OPENING_TICKS]
        prices = (*first["bid"], *first["last"])
        is_whole = any(math.isclose(price, opening_price) for price in prices)
        return float(first["time"][0]) if is_whole else None

    def ticks(self, symbol: str, since: int, until: int) -> Ticks:
        """Return the ticks before `until` that have a usable bid and ask: none, if it has none."""
        ticks = self._mt5.copy_ticks_range(symbol, since, until, self._mt5.COPY_TICKS_ALL)
        if not len(self._answer(ticks, f"{symbol} ticks")):
            return NO_TICKS
        is_usable = (ticks["bid"] > 0) & (ticks["bid"] <= ticks["ask"])
        found: Ticks = ticks[is_usable & (ticks["time"] >= since) & (ticks["time"] < until)]
        return found

    def last_trade(self, symbol: str) -> float | None:
        """Return the price of the last trade, if that is what the symbol's bars show."""
        return None if self.bars_are_bids(symbol) else float(self._symbol_info(symbol).last)

    def loss(self, symbol: str, side: Side, lots: float, entry: float, stop: float) -> float | None:
        """Return the money lost from `entry` to `stop`, or None if the terminal cannot tell."""
        profit = self._mt5.order_calc_profit(self._order_type(side), symbol, lots, entry, stop)
        return None if profit is None or not math.isfinite(profit) else -float(profit)

    def full_price(self, symbol: str, lots: float, price: float) -> float:
        """Return what `lots` cost in full at `price`, in account currency."""
        move = self.loss(symbol, Side.BUY, lots, price * 1.01, price)
        return 100 * float(self._answer(move, f"the value of {symbol}"))

    def lot_value(self, spec: SymbolSpec, bracket: Bracket) -> float | None:
        """Return what one lot loses per unit of price on the way to the bracket's stop."""
        lots = float(spec.volume_max)  # the answer is in whole cents, so ask about many lots
        loss = self.loss(spec.name, bracket.side, lots, bracket.entry, bracket.stop)
        return loss / lots / bracket.distance if loss and loss > 0 else None

    def lot_value_near(self, spec: SymbolSpec, price: float) -> float | None:
        """Return the same for a small move from `price`, where there is no bracket yet."""
        move = max(price / 1000, spec.tick_size)
        probe = place_bracket(Side.SELL, price, move, move, spec.tick_size, spec.digits)
        return self.lot_value(spec, probe)

    def margin(self, symbol: str, side: Side, lots: float, price: float) -> float | None:
        margin = self._mt5.order_calc_margin(self._order_type(side), symbol, lots, price)
        return None if margin is None else float(margin)

    def positions(self) -> list[Position]:
        return list(map(convert.position, self._answer(self._mt5.positions_get(), "positions")))

    def working_orders(self) -> list[WorkingOrder]:
        return list(map(convert.working_order, self._answer(self._mt5.orders_get(), "orders")))

    def unfilled_end(self, ticket: int) -> str | None:
        """Say how an accepted order ended, if the history shows that it opened nothing."""
        found = self._mt5.history_orders_get(ticket=ticket) or ()  # a failure shows no such thing
        return next((convert.unfilled_end(raw) for raw in found if raw.ticket == ticket), None)

    def deals_of(self, position_id: int) -> list[Deal]:
        return self._deals(self._mt5.history_deals_get(position=position_id))

    def deals_since(self, server_time: float) -> list[Deal]:
        """Return the account's deals, oldest first. The window stays open at its end."""
        return self._deals(self._mt5.history_deals_get(max(int(server_time), 1), _LAST_DATE))

    def deals_with_levels(self, server_time: float) -> list[Deal]:
        """Return the same, and give each entry the stop and target that its order had."""
        deals = self.deals_since(server_time)
        orders = self._answer(self._mt5.history_orders_get(1, _LAST_DATE), "the order history")
        by_ticket = {order.ticket: order for order in orders}
        return [convert.with_levels(deal, by_ticket.get(deal.order)) for deal in deals]

    def with_levels(self, entry: Deal) -> Deal:
        """Give one entry the stop and target that its order had, if the history shows them."""
        found = self._mt5.history_orders_get(ticket=entry.order)
        no_such_order = (self._mt5.RES_S_OK, self._mt5.RES_E_NOT_FOUND)
        if found is None and self._mt5.last_error()[0] in no_such_order:
            return entry
        found = self._answer(found, "the order history")
        return convert.with_levels(entry, next((o for o in found if o.ticket == entry.order), None))

    def deals_showing_costs(self, server_time: float) -> list[Deal]:
        """Return the deals from which to read the broker's commission."""
        return self.deals_since(server_time)

    def entry(self, symbol: str, bracket: Bracket, lots: float, magic: int) -> Request:
        """Return the request that opens a position, for `send`. A level of 0 is left unset."""
        info = self._symbol_info(symbol)
        request = self._market_order(info, bracket.side, lots, bracket.entry, magic)
        return request | {"sl": float(bracket.stop), "tp": float(bracket.target)}

    def send(self, request: Request) -> Reply:
        result = self._mt5.order_send(request)  # any keyword, even **{}, makes the package refuse
        if result is None:
            return reply_for(self._mt5.last_error()[0])
        return reply_for(result.retcode, result.order)

    def check_order(self, symbol: str, bracket: Bracket, lots: float, magic: int) -> Reply | None:
        """Ask whether an order would be refused, without sending it. None means no objection."""
        result = self._mt5.order_check(self.entry(symbol, bracket, lots, magic))
        retcode = self._answer(result, "a check of the order").retcode
        return reply_for(retcode) if retcode else None

    def is_shut(self, symbol: str, side: Side, price: float) -> bool:
        """Say whether the terminal would answer an order with "market closed"."""
        info = self._symbol_info(symbol)
        result = self._mt5.order_check(self._market_order(info, side, info.volume_min, price, 0))
        return result is not None and result.retcode == MARKET_CLOSED

    def drops_stops_daily(self, symbol: str) -> bool:
        return bool(self._symbol_info(symbol).order_gtc_mode == self._mt5.SYMBOL_ORDERS_DAILY)

    def versions(self) -> str:
        build = self._answer(self._mt5.terminal_info(), "its own state").build
        return f"terminal build {build}, package {getattr(self._mt5, '__version__', 'simulated')}"

    def bars_are_bids(self, symbol: str) -> bool:
        return bool(self._symbol_info(symbol).chart_mode == self._mt5.SYMBOL_CHART_MODE_BID)

    def close(self, position: Position, magic: int, lots: float | None = None) -> Reply:
        """Close `lots` of a position, or all of it."""
        info, price = self._symbol_info(position.symbol), self.quote(position.symbol)
        side, lots = position.side.opposite, lots or position.lots
        request = self._market_order(info, side, lots, price.opening(side), magic)
        return self._send_for(position, request | {"deviation": _CLOSE_DEVIATION_POINTS})

    def protect(self, position: Position, stop: float, target: float) -> Reply:
        """Set both levels: the server erases one that is left out."""
        return self._send_for(
            position,
            {
                "action": self._mt5.TRADE_ACTION_SLTP,
                "symbol": position.symbol,
                "magic": position.magic,
                "sl": float(stop),
                "tp": float(target),
            },
        )

    def _send_for(self, position: Position, request: Request) -> Reply:
        """Look once more: since it was read, it may have changed, or the account switched."""
        if _identity(position) not in map(_identity, self.positions()):
            return Reply(OrderStatus.RETRY, 0, "not sent: the position has just changed")
        return self.send(request | {"position": position.ticket})

    def _market_order(
        self, info: Any, side: Side, lots: float, price: float, magic: int
    ) -> Request:
        return {
            "action": self._mt5.TRADE_ACTION_DEAL,
            "symbol": info.name,
            "type": self._order_type(side),
            "volume": float(lots),
            "price": float(price),
            "deviation": 0,  # a moved price is requoted, and the order is then sized again
            "type_filling": self._filling(info),
            "type_time": self._mt5.ORDER_TIME_GTC,
            "magic": magic,
            "comment": "tradesieve",
        }

    def _filling(self, info: Any) -> Any:
        """Choose from the symbol's mask, whose bits are not the values that a request takes."""
        if info.filling_mode & _FOK_BIT:
            return self._mt5.ORDER_FILLING_FOK
        if info.filling_mode & _IOC_BIT:
            return self._mt5.ORDER_FILLING_IOC
        return self._mt5.ORDER_FILLING_RETURN

    def _order_type(self, side: Side) -> Any:
        return self._mt5.ORDER_TYPE_BUY if side is Side.BUY else self._mt5.ORDER_TYPE_SELL

    def _symbol_info(self, symbol: str) -> Any:
        self._select(symbol)
        return self._answer(self._mt5.symbol_info(symbol), f"the terms of {symbol}")

    def _select(self, symbol: str) -> None:
        if symbol in self._selected:
            return
        if self._mt5.symbol_select(symbol, True):
            self._selected.add(symbol)
            return
        names = [info.name for info in self._answer(self._mt5.symbols_get(), "its symbols")]
        if not names or symbol in names:
            raise TerminalError(f"The terminal cannot add {symbol} to Market Watch.")
        similar = [name for name in names if symbol.upper() in name.upper()][:5]
        similar = similar or difflib.get_close_matches(symbol.upper(), names)
        hint = f"Did you mean {' or '.join(similar)}? " if similar else ""
        raise InputError(
            f"This broker has no symbol {symbol}.\n{hint}Write it exactly as Market Watch does."
        )

    def _deals(self, found: Any) -> list[Deal]:
        raw = self._answer(found, "the deal history")
        unique = {deal.ticket: deal for deal in raw if deal.type not in convert.CREDIT_DEALS}
        return [convert.deal(unique[ticket]) for ticket in sorted(unique)]  # clocks can go back

    def _answer(self, result: Any, what: str) -> Any:
        if result is None:
            code, text = self._mt5.last_error()
            raise TerminalError(f"The terminal did not give {what}: {text} ({code}).")
        return result
