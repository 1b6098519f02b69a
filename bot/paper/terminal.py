"""What a dry run is given in place of the terminal."""

from typing import Any

from bot.broker import convert
from bot.broker.adapter import Broker
from bot.broker.read_only import ReadOnlyTerminal
from bot.config.settings import Settings
from bot.errors import StorageError, TerminalError
from bot.execution.clock import Clock
from bot.market.account import Deal
from bot.market.symbols import Quote
from bot.ops.logs import Logs
from bot.paper.account import PaperAccount
from bot.paper.account_file import AccountFile
from bot.sim import arguments, structs, to_structs
from bot.sim import constants as mt5
from bot.sim.structs import make


class PaperTerminal:
    """Has the `MetaTrader5` module's API. Prices are the terminal's, and the account is paper.

    Where the paper account cannot be settled, a call raises `TerminalError` to say why.
    """

    def __init__(self, terminal: ReadOnlyTerminal, account: PaperAccount) -> None:
        self._terminal, self._account = terminal, account

    def __getattr__(self, name: str) -> Any:
        return getattr(self._terminal, name)

    def shutdown(self) -> None:
        self._account.prices.lose_touch()
        self._account.reader.disconnect()

    def terminal_info(self) -> Any:
        info = self._terminal.terminal_info()
        if info is None or not info.connected:
            self._account.prices.lose_touch()
        if info is None:
            return None
        same = {name: getattr(info, name) for name in ("connected", "build", "maxbars")}
        return make(structs.TerminalInfo, trade_allowed=True, **same)

    def symbol_info_tick(self, symbol: str) -> Any:
        tick = self._terminal.symbol_info_tick(symbol)
        if tick is not None and tick.bid > 0:
            quote = Quote(tick.time_msc / 1000 or tick.time, tick.bid, tick.ask)
            self._account.prices.clock.observe(symbol, quote)
        return tick

    def account_info(self) -> Any:
        """Every poll and every request begins with this call, so the account is settled here."""
        try:
            paper = to_structs.account(self._account.settle())._asdict()
        except StorageError as error:
            raise TerminalError(str(error)) from None
        own = {"trade_mode": convert.PAPER_ACCOUNT, "currency": self._account.reader.currency}
        return make(structs.AccountInfo, **paper | own)

    def positions_get(self) -> tuple[Any, ...]:
        books = self._account.books
        return tuple(to_structs.position(books, held) for held in books.positions.values())

    def orders_get(self) -> tuple[Any, ...]:
        return ()

    def history_orders_get(self, *, ticket: int) -> tuple[Any, ...]:
        return ()  # an order that is accepted is filled

    def history_deals_get(self, *dates: int, position: int = 0) -> tuple[Any, ...]:
        books = self._account.books
        return tuple(books.deals_between(*dates) if dates else books.deals_of(position))

    def order_check(self, given: dict[str, Any]) -> Any:
        request = arguments.trade_request((given,), {})
        return make(structs.OrderCheckResult, retcode=self._account.refusal(request))

    def order_send(self, given: dict[str, Any]) -> Any:
        try:
            reply = self._account.place(arguments.trade_request((given,), {}))
        except TerminalError:
            reply = {"retcode": mt5.TRADE_RETCODE_PRICE_OFF}
        except StorageError:  # it may be on the disk even so, and is then found there
            reply = {"retcode": mt5.TRADE_RETCODE_ERROR}
        return make(structs.OrderSendResult, **reply)


class PaperBroker(Broker):
    """The broker of a dry run. All that it holds of the real terminal is a read-only view."""

    def __init__(
        self,
        mt5: Any,
        settings: Settings,
        file: AccountFile,
        host: Clock,
        utc_offset: int | None = None,
        logs: Logs | None = None,
    ) -> None:
        terminal = ReadOnlyTerminal(mt5)
        self.paper = PaperAccount(terminal, settings, file, host, utc_offset, logs)
        super().__init__(PaperTerminal(terminal, self.paper), settings.terminal)

    @property
    def real(self) -> Broker:
        return self.paper.reader

    def deals_showing_costs(self, server_time: float) -> list[Deal]:
        """Add the real account's, from which a live bot would know its commission."""
        return self.paper.reader.deals_since(server_time) + self.deals_since(server_time)
