"""The service: one `step()` for each poll, on whatever terminal and clock it is given."""

from collections.abc import Iterator
from contextlib import contextmanager

from bot.errors import InputError, StorageError, TerminalError
from bot.live.context import Context
from bot.live.entries import Entries
from bot.live.halts import FLATTENING, PAUSED, Halts
from bot.live.recovery import reset_model
from bot.live.roster import Roster
from bot.live.tracker import Tracker
from bot.market.account import Account
from bot.market.symbols import Quote


class Service:
    """Start-up is recovery: all that a step needs to know is in the journal or at the broker.

    At first, a missing terminal, a wrong account or an unknown symbol raises, as the user is
    there to put it right. From then on, or if `restarted`, it is logged and waited out.
    """

    def __init__(self, context: Context, restarted: bool = False) -> None:
        self.context, self._patient = context, restarted
        self._tracker, self._halts = Tracker(context), Halts(context)
        self.roster = Roster(context, Entries(context, self._tracker, self._halts))
        self._announced: str | None = None
        self._checkpoint_at = context.session.host.monotonic()
        if restarted:
            context.logs.warning("restarted", "Started again, after the worker hung or died.")
        else:
            context.broker.connect()

    def step(self) -> None:
        with self._attempt("connection"):
            self._poll(self.context.session.account())
        with self._attempt("records"):
            self._publish()
            now = self.context.session.host.monotonic()
            if now - self._checkpoint_at >= self.context.settings.service.checkpoint_seconds:
                self._checkpoint_at = now
                self.roster.checkpoint()

    def stop(self) -> None:
        with self._attempt("records"):
            self._publish()
        self.roster.save_all()
        if self._announced:
            self.context.logs.info("stopped", "Stopped. Open positions keep their stops.")
        self.context.broker.disconnect()

    def _poll(self, account: Account) -> None:
        self._announce(account)
        quotes = self._quotes()
        self._patient = True
        with self._attempt("requests"):
            self._obey_requests(account)
        with self._attempt("limits"):
            self._halts.measure(account)
        with self._attempt("positions"):
            exposure = self._tracker.reconcile(account, self._halts.close_because(account))
            if self._halts.pause == FLATTENING and not exposure.orders:
                self._halts.set_pause(PAUSED)
                self.context.logs.info("flattened", "All the bot's positions are closed.")
        closed = self.context.journal.closed_orders()
        for market in self.roster.markets.values():
            if market.symbol in quotes:
                with self._attempt(market.name):
                    self.roster.poll(market, account, quotes[market.symbol], closed)

    def _quotes(self) -> dict[str, Quote]:
        quotes: dict[str, Quote] = {}
        for market in self.roster.markets.values():
            self._patient |= self.roster.is_retired(market)  # these come last, and are not vital
            if market.symbol not in quotes:
                with self._attempt(market.symbol):
                    quotes[market.symbol] = self.context.session.quote(market.symbol)
        return quotes

    def _announce(self, account: Account) -> None:
        logs = self.context.logs
        if self._announced != account.key:
            self._announced = account.key
            logs.info(
                "account",
                f"Account {account.login} at {account.server}: {account.kind}, "
                f"{'netting' if account.netting else 'hedging'}, "
                f"balance {account.balance:,.2f} {account.currency}.",
                login=account.login,
                server=account.server,
                kind=account.kind,
                balance=account.balance,
            )
        if account.cannot_trade:
            logs.trouble("trading_disabled", "", f"No orders can be sent. {account.cannot_trade}.")
        else:
            logs.trouble_over("trading_disabled", "", "Orders can be sent again.")

    def _obey_requests(self, account: Account) -> None:
        context = self.context
        for number, action, model in context.journal.requests():
            if action == "reset":
                if model in self.roster.traders:
                    reset_model(context, self.roster.traders[model].model, "you asked", number)
                    continue
                if model in self.roster.markets:
                    continue  # its trader has yet to start
            elif action == "resume":
                self._halts.resume(account)
                context.logs.info("resumed", "Resumed, as you asked.")
            else:
                flatten = action == "flatten" or self._halts.pause == FLATTENING
                self._halts.set_pause(FLATTENING if flatten else PAUSED)
                context.logs.warning("paused", "Paused, as you asked: no entries until 'resume'.")
            context.journal.end_request(number)

    def _publish(self) -> None:
        if events := self.context.journal.unpublished_events():
            try:
                self.context.logs.publish(list(events.values()))
            except OSError as error:
                raise StorageError(f"The trade log cannot be written: {error.strerror}.") from None
            self.context.journal.mark_published(max(events))

    @contextmanager
    def _attempt(self, subject: str) -> Iterator[None]:
        """Keep one part's failure from stopping the others, and log it once while it lasts."""
        logs = self.context.logs
        try:
            yield
        except (TerminalError, StorageError, InputError) as error:
            if isinstance(error, InputError) and not self._patient:
                raise
            kind = "storage_failed" if isinstance(error, StorageError) else "waiting"
            logs.trouble(kind, subject, str(error).replace("\n", " "), part=subject)
        else:
            logs.trouble_over("waiting", subject, f"Back to normal: {subject}.")
            logs.trouble_over("storage_failed", subject)
