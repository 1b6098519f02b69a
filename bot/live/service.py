"""The service: one `step()` for each poll, on whatever terminal and clock it is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from bot.config.market import Market
from bot.config.settings import Settings
from bot.errors import DamagedJournalError, InputError, NoPriceError, StorageError, TerminalError
from bot.execution.executor import Executor
from bot.execution.halts import FLATTENING, PAUSED, Halts
from bot.execution.session import Session
from bot.journal.integrity import record_verdict
from bot.live.exits.positions import PositionExits
from bot.live.exits.rules import stored_market
from bot.live.expert.following import Following
from bot.live.expert.program import check_hedging
from bot.live.expert.runner import ExpertRunner
from bot.live.feed.news import NewsWatch
from bot.live.feed.quote_wait import QuoteWait
from bot.live.functions.processes import FunctionProcesses
from bot.live.models.labelling import check_health
from bot.live.models.store import ModelStore
from bot.live.runner import MarketRunner
from bot.live.state.heartbeat import HEARTBEAT_SECONDS, PATIENCE_SECONDS, Heartbeat, settings_digest
from bot.live.state.lost_journal import LostJournalGuard
from bot.live.state.positions import LEFT_OPEN, describe, left_to_the_user, why_open
from bot.market.account import Account
from bot.market.symbols import Quote
from bot.market.timeframes import iso


class Service:
    """Start-up is recovery: all that a step needs to know is in the journal or at the broker.

    At first, a missing terminal, a wrong account or an unknown symbol raises, as the user is
    there to put it right. From then on, or if `restarted`, it is logged and waited out.
    """

    def __init__(
        self, settings: Settings, session: Session, store: ModelStore, restarted: bool = False
    ) -> None:
        self.settings, self.session, self._store = settings, session, store
        self._is_patient = restarted
        self.journal, self.logs = journal, logs = store.journal, store.logs
        self._news = NewsWatch(settings, session, logs)
        is_to_flatten = any(action == "flatten" for _, action, _ in journal.requests())
        if not (restarted or is_to_flatten or journal.accounts_with_live_orders()):
            self._news.check()  # otherwise a bad calendar stops the entries, and never an exit
        self._halts = Halts(session, journal, logs, settings.limits)
        self._executor = Executor(session, journal, logs, self._halts, settings.service.magic)
        self._executor.builder.replays_bars = settings.terminal.simulated
        self._processes = FunctionProcesses(session.host, logs, settings.service)
        self._following = following = Following(journal, logs, settings.markets)
        self._exits = PositionExits(
            session, journal, logs, self._processes, self._executor, following
        )
        self.runners = {market.model_id: self._new_runner(market) for market in settings.markets}
        for model in sorted(set(journal.models_with_pending_signals()) - set(self.runners)):
            self.runners[model] = self._new_runner(stored_market(journal, model), is_retired=True)
        self._lost_journal = LostJournalGuard(journal, logs, self._halts)
        self._quote_wait = QuoteWait(session)
        self._left_open = journal.note(LEFT_OPEN) or []
        self._published, self._is_damage_recorded = 0, False
        self._account: Account | None = None
        self._failing_since: dict[str, float] = {}
        self._failing_before: dict[str, float] = {}  # as the last step left it
        self._digest, self._heartbeat_at = settings_digest(settings), -float("inf")
        self._checkpoint_at = session.host.monotonic()
        if restarted:
            logs.warning("restarted", "Started again, after the worker hung or died.")
        else:
            session.broker.connect()

    def step(self) -> None:
        """Poll once. What can wait is written only when every market's order is out."""
        self._failing_before, self._failing_since = self._failing_since, {}
        with self._attempt("connection"):
            self._poll(self.session.account())
        with self._attempt("records"):
            for runner in self._started:
                check_health(self._store, runner.model)
            self._record_bars()
            self._publish_trade_events()
            self._checkpoint_if_due()
            self._leave_heartbeat_if_due()
        if damage := self.journal.damage:
            if not self._is_damage_recorded:
                record_verdict(self.journal)
                self._is_damage_recorded = True
            message = f"{damage} Nothing is opened until then.".replace("\n", " ")
            self.logs.trouble("journal_damaged", "", message)

    def stop(self) -> None:
        with self._attempt("records"):
            self._publish_trade_events()
        self._processes.close()
        for runner in self._started:
            self._store.save(runner.model)
        if self._account:
            message = "Stopped. Open positions keep their stops."
            if any(runner.market.manages_trades for runner in self.runners.values()):
                message += " Until it runs again, no stop is moved and no exit rule closes a trade."
            self.logs.info("stopped", message)
        self.session.broker.disconnect()

    @property
    def is_stuck(self) -> bool:
        """Say whether a part of the poll has been failing for a while, or needs the user."""
        now = self.session.host.monotonic()
        return (
            any(now - since > PATIENCE_SECONDS for since in self._failing_since.values())
            or any(runner.has_function_trouble for runner in self.runners.values())
            or bool(self._processes.slow or self.journal.damage or self._news.is_blind)
        )

    @property
    def _started(self) -> list[MarketRunner]:
        return [runner for runner in self.runners.values() if runner.is_started]

    def _new_runner(self, market: Market, is_retired: bool = False) -> MarketRunner:
        parts = (market, self.session, self._store, self._processes, self._executor, self._exits)
        if market.follows_expert:
            return ExpertRunner(self._following, *parts, is_retired)
        return MarketRunner(*parts, is_retired)

    def _poll(self, account: Account) -> None:
        self._announce(account)
        if not (self._is_patient or self.journal.accounts_with_live_orders()):
            for market in self.settings.markets:
                check_hedging(market, account)
        quotes = self._read_quotes()
        self._is_patient = True
        with self._attempt("requests"):
            self._obey_requests(account)
        with self._attempt("limits"):
            self._halts.measure(account)
        with self._attempt("positions"):
            self._manage_positions(account)
        self._review_exits(account, quotes)
        self._executor.builder.news = self._news.windows()
        closed_orders = self.journal.closed_orders()
        for runner in self.runners.values():
            if quote := quotes.get(runner.market.symbol):
                with self._attempt(runner.market.name):
                    runner.poll(account, quote, closed_orders)

    def _announce(self, account: Account) -> None:
        logs, before, self._account = self.logs, self._account, account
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
            for other in set(self.journal.accounts_with_live_orders()) - {account.key}:
                message = (
                    f"Positions left open on account {other} keep their stops, but get no label "
                    "unless the bot returns to it."
                )
                logs.warning("account_left", message)
        if account.cannot_trade:
            logs.trouble("trading_disabled", "", f"No orders can be sent. {account.cannot_trade}.")
        else:
            logs.trouble_over("trading_disabled", "", "Orders can be sent again.")

    def _read_quotes(self) -> dict[str, Quote]:
        quotes: dict[str, Quote] = {}
        for model, runner in list(self.runners.items()):
            if (symbol := runner.market.symbol) in quotes:
                continue
            with self._attempt(symbol):
                try:
                    quotes[symbol] = self._quote_wait.quote(runner.market)
                except InputError:  # this broker has no such symbol
                    if not runner.is_retired:
                        raise
                    del self.runners[model]
        return quotes

    def _obey_requests(self, account: Account) -> None:
        for number, action, model in self.journal.requests():
            if action == "reset":
                if model in self.runners:
                    self.runners[model].reset_request = number
                    continue
                message = "The bot runs on other settings than the reset was meant for: restart it."
                self.logs.warning("reset_ignored", message, model=model)
            elif action == "resume":
                self._halts.resume(account)
                self._lost_journal.resume()
                self._following.resume()
                self.logs.info("resumed", "Resumed, as you asked.")
            else:
                flatten = action == "flatten" or self._halts.pause == FLATTENING
                self._halts.set_pause(FLATTENING if flatten else PAUSED)
                self.logs.warning("paused", "Paused, as you asked: no entries until 'resume'.")
            self.journal.end_request(number)

    def _manage_positions(self, account: Account) -> None:
        holdings = self._executor.manage_positions(account, self._halts.close_because(account))
        self._lost_journal.watch(holdings)
        left_open = left_to_the_user(self.journal, holdings)
        if left_open != self._left_open:
            self.journal.set_note(LEFT_OPEN, left_open)
            self._left_open = left_open
        if self._halts.pause == FLATTENING and not holdings.orders:
            self._halts.set_pause(PAUSED)
            for held in left_open:
                why = why_open(held, account.key)
                message = f"Still open: {held['symbol']} {describe(held)}. {why}"
                self.logs.warning("not_flat", message, subject=str(held["position_id"]))
            if not left_open:
                self.logs.info("flattened", "All the bot's positions are closed.")

    def _review_exits(self, account: Account, quotes: dict[str, Quote]) -> None:
        """Move the stops and close the positions that their rules ask for, before any entry."""
        self._exits.notice_touches()
        for watcher, orders in self._exits.watched():
            with self._attempt(watcher.name):
                if instructed := watcher.review(orders, quotes.get(watcher.market.symbol)):
                    self._executor.carry_out(instructed, account)
                    self._exits.notice_touches()

    def _record_bars(self) -> None:
        """Write the handled bars in one go. Losing them loses no signal: those are journalled."""
        runners = [runner for runner in self.runners.values() if runner.handled]
        if not runners:
            return
        with self.journal.transaction():
            for runner in runners:
                self.journal.add_bars(runner.market.name, runner.handled)
                self.journal.add_strategy_values(runner.market, runner.shadows.values)
                self.journal.set_last_bar(runner.market.model_id, runner.model.last_bar)
        for runner in runners:
            runner.shadows.values.clear()
            market, bars, runner.handled = runner.market, runner.handled, []
            for time, _, _, _, close, *_ in () if runner.is_retired else bars:
                stamp = iso(time)
                message = f"{market.name} {stamp[:16].replace('T', ' ')} closed at {close:.10g}"
                self.logs.info("bar_closed", message, **market.log_fields, bar_time=stamp)

    def _publish_trade_events(self) -> None:
        if events := self.journal.unpublished_events():
            # Those that could not be marked, as on a full disk, must not be announced again.
            new = [line for number, line in events.items() if number > self._published]
            try:
                if new:
                    self.logs.publish(new)
            except OSError as error:
                raise StorageError(f"The trade log cannot be written: {error.strerror}.") from None
            self._published = max(events)
            self.journal.mark_published(max(events))

    def _checkpoint_if_due(self) -> None:
        """Save the models that have changed, and let go of retired ones that are finished."""
        now = self.session.host.monotonic()
        if now - self._checkpoint_at < self.settings.service.checkpoint_seconds:
            return
        self._checkpoint_at = now
        for runner in self._started:
            self._store.save_if_changed(runner.model)
        if retired := {model for model, runner in self.runners.items() if runner.is_retired}:
            for model in retired - set(self.journal.models_with_pending_signals()):
                self._processes.abandon(self.runners.pop(model).name)
        self.journal.drop_sources(unless_of=self.runners)

    def _leave_heartbeat_if_due(self) -> None:
        now = self.session.host.monotonic()
        if now - self._heartbeat_at < HEARTBEAT_SECONDS or not self.journal.is_shared:
            return
        heartbeat = Heartbeat(
            time=self.session.host.utc(),
            settings=self._digest,
            poll_seconds=self.settings.service.poll_seconds,
            models=[market.model_id for market in self.settings.markets],
            troubles=self.logs.troubles,
            is_stuck=self.is_stuck,
            equity=self._account.equity if self._account else None,
        )
        self.journal.set_note("pulse", asdict(heartbeat))
        self._heartbeat_at = now

    @contextmanager
    def _attempt(self, subject: str) -> Iterator[None]:
        """Keep one part's failure from stopping the others, and log it once while it lasts."""
        logs = self.logs
        try:
            yield
        except DamagedJournalError:
            pass  # the journal remembers it, and the step tells it once
        except (TerminalError, StorageError, InputError) as error:
            if isinstance(error, InputError) and not self._is_patient:
                raise
            kind = "storage_failed" if isinstance(error, StorageError) else "waiting"
            logs.trouble(kind, subject, str(error).replace("\n", " "))
            if not isinstance(error, NoPriceError):
                now = self.session.host.monotonic()
                self._failing_since[subject] = self._failing_before.get(subject, now)
        else:
            logs.trouble_over("waiting", subject, f"Back to normal: {subject}.")
            if not self.journal.damage:
                logs.trouble_over("storage_failed", subject, f"Writing works again: {subject}.")
