"""The service: one `step()` for each poll, on whatever terminal and clock it is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from bot.errors import DamagedJournalError, InputError, NoPriceError, StorageError, TerminalError
from bot.execution.context import Context
from bot.execution.entries import Entries
from bot.execution.halts import FLATTENING, PAUSED, Halts
from bot.execution.tracker import Exposure, Tracker
from bot.journal.integrity import record_verdict
from bot.live.last_poll import PATIENCE_SECONDS, PULSE_SECONDS, Pulse, settings_digest
from bot.live.lost_journal import LostJournalGuard
from bot.live.positions import LEFT_OPEN, describe, left_to_the_user, why_open
from bot.live.quote_wait import QuoteWait
from bot.live.roster import Roster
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
        self._lost_journal = LostJournalGuard(context, self._halts)
        self._quote_wait = QuoteWait(context)
        self._left_open = context.journal.note(LEFT_OPEN) or []
        self._published, self._is_damage_recorded = 0, False
        self._account: Account | None = None
        self._failing_since: dict[str, float] = {}
        self._failing_before: dict[str, float] = {}  # as the last step left it
        self._digest, self._pulse_at = settings_digest(context.settings), -float("inf")
        self._checkpoint_at = context.session.host.monotonic()
        if restarted:
            context.logs.warning("restarted", "Started again, after the worker hung or died.")
        else:
            context.broker.connect()

    def step(self) -> None:
        self._failing_before, self._failing_since = self._failing_since, {}
        with self._attempt("connection"):
            self._poll(self.context.session.account())
        with self._attempt("records"):
            self.roster.check_models()
            self.roster.record_bars()
            self._publish()
            now = self.context.session.host.monotonic()
            if now - self._checkpoint_at >= self.context.settings.service.checkpoint_seconds:
                self._checkpoint_at = now
                self.roster.checkpoint()
            if now - self._pulse_at >= PULSE_SECONDS and self.context.journal.is_shared:
                self._leave_pulse()
                self._pulse_at = now
        if damage := self.context.journal.damage:
            if not self._is_damage_recorded:
                record_verdict(self.context.journal)
                self._is_damage_recorded = True
            message = f"{damage} Nothing is opened until then.".replace("\n", " ")
            self.context.logs.trouble("journal_damaged", "", message)

    @property
    def is_stuck(self) -> bool:
        """Say whether a part of the poll has been failing for a while, or needs the user."""
        now = self.context.session.host.monotonic()
        failing = (now - since > PATIENCE_SECONDS for since in self._failing_since.values())
        return any(failing) or self.roster.has_function_trouble or bool(self.context.journal.damage)

    def _leave_pulse(self) -> None:
        context = self.context
        pulse = Pulse(
            time=context.session.host.utc(),
            settings=self._digest,
            poll_seconds=context.settings.service.poll_seconds,
            models=[market.model_id for market in context.settings.markets],
            troubles=context.logs.troubles,
            is_stuck=self.is_stuck,
            equity=self._account.equity if self._account else None,
        )
        context.journal.set_note("pulse", asdict(pulse))

    def stop(self) -> None:
        with self._attempt("records"):
            self._publish()
        self.roster.stop()
        if self._account:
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
            self._lost_journal.watch(exposure)
            self._note_left_open(exposure)
            if self._halts.pause == FLATTENING and not exposure.orders:
                self._end_flattening(account)
        closed = self.context.journal.closed_orders()
        for market in self.roster.markets.values():
            if market.symbol in quotes:
                with self._attempt(market.name):
                    self.roster.poll(market, account, quotes[market.symbol], closed)

    def _note_left_open(self, exposure: Exposure) -> None:
        left = left_to_the_user(self.context.journal, exposure)
        if left != self._left_open:
            self.context.journal.set_note(LEFT_OPEN, left)
            self._left_open = left

    def _end_flattening(self, account: Account) -> None:
        logs = self.context.logs
        self._halts.set_pause(PAUSED)
        for held in self._left_open:
            message = (
                f"Still open: {held['symbol']} {describe(held)}. {why_open(held, account.key)}"
            )
            logs.warning("not_flat", message, subject=str(held["position_id"]))
        if not self._left_open:
            logs.info("flattened", "All the bot's positions are closed.")

    def _quotes(self) -> dict[str, Quote]:
        quotes: dict[str, Quote] = {}
        for model, market in list(self.roster.markets.items()):
            if market.symbol in quotes:
                continue
            with self._attempt(market.symbol):
                try:
                    quotes[market.symbol] = self._quote_wait.quote(market)
                except InputError:  # this broker has no such symbol
                    if not self.roster.drop_if_retired(model):
                        raise
        return quotes

    def _announce(self, account: Account) -> None:
        logs, before, self._account = self.context.logs, self._account, account
        if before is None or before.key != account.key:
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
            for other in set(self.context.journal.accounts_with_live_orders()) - {account.key}:
                message = (
                    f"Positions left open on account {other} keep their stops, but get no label "
                    "unless the bot returns to it."
                )
                logs.warning("account_left", message)
        if account.cannot_trade:
            logs.trouble("trading_disabled", "", f"No orders can be sent. {account.cannot_trade}.")
        else:
            logs.trouble_over("trading_disabled", "", "Orders can be sent again.")

    def _obey_requests(self, account: Account) -> None:
        context = self.context
        for number, action, model in context.journal.requests():
            if action == "reset":
                if model in self.roster.markets:
                    self.roster.resets[model] = number
                    continue
                message = "The bot runs on other settings than the reset was meant for: restart it."
                context.logs.warning("reset_ignored", message, model=model)
            elif action == "resume":
                self._halts.resume(account)
                self._lost_journal.resume()
                context.logs.info("resumed", "Resumed, as you asked.")
            else:
                flatten = action == "flatten" or self._halts.pause == FLATTENING
                self._halts.set_pause(FLATTENING if flatten else PAUSED)
                context.logs.warning("paused", "Paused, as you asked: no entries until 'resume'.")
            context.journal.end_request(number)

    def _publish(self) -> None:
        if events := self.context.journal.unpublished_events():
            # Those that could not be marked, as on a full disk, must not be announced again.
            new = [line for number, line in events.items() if number > self._published]
            try:
                if new:
                    self.context.logs.publish(new)
            except OSError as error:
                raise StorageError(f"The trade log cannot be written: {error.strerror}.") from None
            self._published = max(events)
            self.context.journal.mark_published(max(events))

    @contextmanager
    def _attempt(self, subject: str) -> Iterator[None]:
        """Keep one part's failure from stopping the others, and log it once while it lasts."""
        logs = self.context.logs
        try:
            yield
        except DamagedJournalError:
            pass  # the journal remembers it, and the step tells it once
        except (TerminalError, StorageError, InputError) as error:
            if isinstance(error, InputError) and not self._patient:
                raise
            kind = "storage_failed" if isinstance(error, StorageError) else "waiting"
            logs.trouble(kind, subject, str(error).replace("\n", " "))
            if not isinstance(error, NoPriceError):
                now = self.context.session.host.monotonic()
                self._failing_since[subject] = self._failing_before.get(subject, now)
        else:
            logs.trouble_over("waiting", subject, f"Back to normal: {subject}.")
            if not self.context.journal.damage:
                logs.trouble_over("storage_failed", subject, f"Writing works again: {subject}.")
