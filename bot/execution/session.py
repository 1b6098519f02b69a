"""The link to the terminal, and the rule on which account the bot may use."""

from contextlib import suppress

from bot.broker.adapter import Broker
from bot.config.settings import TerminalSettings
from bot.errors import InputError, NoPriceError, StorageError, TerminalError
from bot.execution.clock import Clock, ServerClock
from bot.journal.journal import Journal
from bot.market.account import Account
from bot.market.symbols import Quote

_RECONNECT_SECONDS = 5


class WrongAccountError(InputError):
    pass


def account_refusal(account: Account, settings: TerminalSettings, first: str | None) -> str | None:
    """Say why the bot must leave `account` alone; `first` is the one it has used so far."""
    if account.kind not in ("demo", "paper") and not settings.allow_real_account:
        return (
            f"Account {account.key} is a {account.kind} account, not a demo.\n"
            "Log in to a demo account, or set terminal.allow_real_account: true."
        )
    login, server = settings.login, settings.server
    if (login and login != account.login) or (server and server.lower() != account.server.lower()):
        return (
            f"The terminal is on account {account.key}, not the one in the settings.\n"
            "Switch accounts in the terminal, or correct terminal.login and terminal.server."
        )
    if not login and first not in (None, account.key):
        return (
            f"The terminal is on account {account.key}, but this bot has been using {first}.\n"
            f"Switch back, or set terminal.login: {account.login} to move the bot over."
        )
    return None


class Session:
    def __init__(
        self, broker: Broker, settings: TerminalSettings, journal: Journal, host: Clock
    ) -> None:
        self._noted_offset: int | None = journal.note("utc_offset")
        self.broker, self.host, self.clock = broker, host, ServerClock(host, self._noted_offset)
        self._settings, self._journal = settings, journal
        self._pinned: str | None = journal.note("account")
        self._next_try = -float("inf")
        self._failure, self._newest_quote = "", -float("inf")
        self.breaks = 0  # how often touch was lost; what was read before may have been stale
        self.bars_confirmed_at_break: dict[str, int] = {}  # by market

    @property
    def latest_time(self) -> float:
        """The server's time or, until a quote has been seen to move, that of the newest one."""
        return self.clock.now if self.clock.now > -float("inf") else self._newest_quote

    def account(self) -> Account:
        """Return the account, connecting if need be. Raises unless the bot may use it."""
        try:
            if not self.broker.is_linked:
                self._connect()
            return self.check()
        except (TerminalError, WrongAccountError):
            self.clock.lose_touch()
            self.breaks += 1
            raise

    def check(self) -> Account:
        """Ask again which account the terminal is on, as the user can switch at any moment."""
        account = self.broker.account()
        if refusal := account_refusal(account, self._settings, self._pinned):
            raise WrongAccountError(refusal)
        if self._pinned != account.key:
            self._journal.set_note("account", account.key)
            self._pinned = account.key
        return account

    def quote(self, symbol: str) -> Quote:
        """Return the last known quote. Raises `NoPriceError` if there is none to go by."""
        quote = self.broker.quote(symbol)
        self.clock.observe(symbol, quote)
        if self.clock.is_live and self.clock.utc_offset != self._noted_offset:
            with suppress(StorageError):  # a full disk must not cost the quote
                self._journal.set_note("utc_offset", self.clock.utc_offset)
                self._noted_offset = self.clock.utc_offset
        if self.clock.is_ahead(quote):
            raise NoPriceError(
                f"The last quote for {symbol} is stamped ahead of the server's time."
            )
        self._newest_quote = max(self._newest_quote, quote.time)
        return quote

    def _connect(self) -> None:
        if self.host.monotonic() < self._next_try:
            raise TerminalError(self._failure)
        try:
            self.broker.connect()
        except TerminalError as error:
            self._next_try, self._failure = self.host.monotonic() + _RECONNECT_SECONDS, str(error)
            raise
