"""Runs the paper account: settles its stops, targets and swap, and deals with its requests."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import inf
from typing import Any

from bot.broker.adapter import Broker
from bot.config.settings import Settings
from bot.errors import DamagedJournalError, InputError, TerminalError
from bot.execution.clock import Clock
from bot.execution.matching import commission_per_lot
from bot.execution.pricing import COMMISSION_HISTORY
from bot.market.account import Account
from bot.market.symbols import Quote
from bot.market.timeframes import DAY
from bot.ops.logs import Logs
from bot.paper.account_file import START_OVER, AccountFile
from bot.paper.books import LiveQuote, PaperBooks, Watch
from bot.paper.prices import Look, PriceReader
from bot.sim import constants as mt5
from bot.sim import dealer
from bot.sim.faults import Mishap
from bot.sim.feed import Listing
from bot.sim.worlds import listing_for

DEFAULT_BALANCE = 10_000.0  # for a real account that is empty
_SAVE_SECONDS = 300  # what is not saved is worked out again from history
_STALL_SECONDS = 2  # after which a quote is too old to fill at


class PaperAccount:
    """A change counts once it is on disk. After any failure the books are read from there again."""

    def __init__(
        self,
        terminal: Any,
        settings: Settings,
        file: AccountFile,
        host: Clock,
        utc_offset: int | None = None,
        logs: Logs | None = None,
    ) -> None:
        """`terminal` is the read-only one. `utc_offset` is the server's in an earlier run."""
        self._mt5, self._settings, self._file, self._host = terminal, settings, file, host
        self.reader, self._logs = Broker(terminal, settings.terminal), logs
        self.prices = PriceReader(self.reader, settings, host, utc_offset)
        self._books: PaperBooks | None = None
        self._key, self._saved_at = "", -inf
        self._quoted: dict[str, Quote] = {}  # those that the last settlement ended on

    @property
    def books(self) -> PaperBooks:
        """The books as they were last settled."""
        return self._books or self.settle()

    def check_file(self, account: str | None) -> None:
        """Raise if the paper account that the journal has been using is lost or damaged."""
        if account and not self._file.load(account, PaperBooks(self.reader)):
            raise DamagedJournalError(f"The paper account {self._file.path} is lost.\n{START_OVER}")

    def settle(self) -> PaperBooks:
        """Bring the account up to the present. Raises `TerminalError` if that cannot be done."""
        real = self.reader.account()
        books = self._books if self._books and real.key == self._key else self._open(real)
        looks = {
            symbol: self.prices.look(symbol, books.held_in(symbol), watch.mark, watch.last)
            for symbol, watch in books.watches.items()
        }
        self._quoted = {symbol: look.last for symbol, look in looks.items() if look.is_quoted}
        if looks:
            self._check_account()
            deals = len(books.deals)
            with self._changing():
                self._book(books, looks)
                if (
                    len(books.deals) > deals
                    or self._host.monotonic() > self._saved_at + _SAVE_SECONDS
                ):
                    self._save(books)
        return books

    def refusal(self, request: Any) -> int:
        """Return the code with which a request would be refused, or 0."""
        return self._prepare(request)[0]

    def place(self, request: Any) -> dict[str, Any]:
        """Fill a request at the present quote, and return the fields of the reply."""
        retcode, watch = self._prepare(request)
        if watch is None:
            return {"retcode": retcode}
        books = self.books
        with self._changing():
            self._set_time(books, watch.last.time)
            reply = dealer.place(books, request, Mishap())
            books.watches[request.symbol] = watch
            self._save(books)
        if request.action == mt5.TRADE_ACTION_DEAL:
            self._warn_of_no_commission(request.symbol, watch.commission_per_lot)
        return reply

    def _prepare(self, request: Any) -> tuple[int, Watch | None]:
        """Settle up to the present quote. Return a refusal, or the watch to go on from."""
        symbol, key, books = request.symbol, self._key, self.books
        if request.position and symbol in books.watches:
            commission = books.watches[symbol].commission_per_lot
        else:
            commission = self._commission(symbol)
        listing, started = self._listing(symbol, commission), self._host.monotonic()
        books = self.settle()
        quote = self._quoted.get(symbol) if symbol in books.watches else self.prices.quote(symbol)
        if quote is None or key != self._key:
            return mt5.TRADE_RETCODE_PRICE_OFF, None
        if not self.prices.is_fresh(quote):
            is_shut = self.prices.clock.now > quote.time
            return mt5.TRADE_RETCODE_MARKET_CLOSED if is_shut else mt5.TRADE_RETCODE_PRICE_OFF, None
        mark = self.prices.mark(symbol, quote)
        self._check_account()
        if self._host.monotonic() - started >= _STALL_SECONDS:
            return mt5.TRADE_RETCODE_REQUOTE, None
        books.venue.feeds[symbol] = LiveQuote(listing, quote)
        retcode = dealer.refusal(books, request)
        return retcode, None if retcode else Watch(mark, quote, commission)

    def _open(self, real: Account) -> PaperBooks:
        info, books = self._mt5.account_info(), PaperBooks(self.reader)
        if info is None or (info.login, info.server) != (real.login, real.server):
            raise TerminalError("The terminal did not give the account.")
        self._books, self._key = None, real.key
        self.prices.lose_touch()
        books.login, books.server = real.login, real.server
        books.netting, books.fifo = real.netting, bool(info.fifo_close)
        is_percent = info.margin_so_mode == mt5.ACCOUNT_STOPOUT_MODE_PERCENT
        books.leverage, books.stop_out_percent = info.leverage, info.margin_so_so * is_percent
        if not self._file.load(real.key, books):
            given = self._settings.dry_run.balance
            books.transfer(given or (real.balance if real.balance > 0 else DEFAULT_BALANCE))
            self._save(books)
        self._warn_of_another_balance(books.deals[0].profit)
        for symbol, watch in books.watches.items():
            try:
                listing = self._listing(symbol, watch.commission_per_lot)
            except InputError:
                raise InputError(
                    f"The paper account has a position in {symbol}, which the broker no longer "
                    "lists, so it cannot be valued.\nTo start over with the same models, stop the "
                    "dry run, and delete 'state' and 'logs' in its folder."
                ) from None
            books.venue.feeds[symbol] = LiveQuote(listing, watch.last)
        self._books = books
        return books

    def _book(self, books: PaperBooks, looks: dict[str, Look]) -> None:
        """Charge the nights that have passed, and close what has ended, oldest first."""
        ended = []
        for symbol, look in looks.items():
            watch, listing = books.watches[symbol], books.venue.feeds[symbol].listing
            if look.last.time // DAY > watch.last.time // DAY:  # swap rates change
                listing = self._listing(symbol, watch.commission_per_lot)
                books.venue.feeds[symbol] = LiveQuote(listing, watch.last)
            for held in books.held_in(symbol):
                found = look.exits.get(held.id)
                books.charge_nights(held, watch.last.time, (found or look.last).time)
                ended += [(found, held)] if found else []
            watch.last, books.venue.feeds[symbol] = look.last, LiveQuote(listing, look.last)
        for (time, price, reason), held in sorted(ended, key=lambda each: each[0].time):
            self._set_time(books, time)
            books.close_at_level(held, price, reason)
        self._set_time(books, max(look.last.time for look in looks.values()))
        books.stop_out()

    def _set_time(self, books: PaperBooks, time: float) -> None:
        """Keep the deals in order of time, though one symbol's quotes may lag another's."""
        books.venue.now = max(time, books.deals[-1].time)

    def _save(self, books: PaperBooks) -> None:
        books.watches = {name: each for name, each in books.watches.items() if books.held_in(name)}
        self._file.save(self._key, books)
        self._saved_at = self._host.monotonic()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        books, self._books = self._books, None
        yield
        self._books = books

    def _check_account(self) -> None:
        """Prices that were read across a switch of account may be another broker's."""
        if self.reader.account().key != self._key:
            raise TerminalError("The terminal has just switched account.")

    def _listing(self, symbol: str, commission: float) -> Listing:
        listing = listing_for(self.reader.spec(symbol), self._settings.costs_of(symbol))
        if (info := self._mt5.symbol_info(symbol)) is None:
            raise TerminalError(f"The terminal did not give the terms of {symbol}.")
        return replace(
            listing,
            commission_per_lot=commission,
            execution=info.trade_exemode,
            filling_mask=info.filling_mode,
            freeze_level=info.trade_freeze_level,
            swap_mode=info.swap_mode,
        )

    def _commission(self, symbol: str) -> float:
        """Return the setting, or else what the real account has paid in the symbol."""
        if (given := self._settings.costs_of(symbol).commission_per_lot) is not None:
            return given
        deals = self.reader.deals_since(self._host.utc() - COMMISSION_HISTORY)
        return commission_per_lot([deal for deal in deals if deal.symbol == symbol])

    def _warn_of_no_commission(self, symbol: str, commission: float) -> None:
        is_set = self._settings.costs_of(symbol).commission_per_lot is not None
        if self._logs and not (commission or is_set):
            self._logs.trouble(
                "no_commission",
                symbol,
                f"Paper trades in {symbol} pay no commission, as the account's deals show none. "
                "Set costs.commission_per_lot to what your broker charges, or to 0.",
                symbol=symbol,
            )

    def _warn_of_another_balance(self, first: float) -> None:
        if self._logs and self._settings.dry_run.balance not in (None, first):
            self._logs.trouble(
                "balance_ignored",
                "",
                f"The paper account began with {first:,.2f}, so dry_run.balance is not used. "
                "To start over, stop the dry run and delete its folder.",
            )
