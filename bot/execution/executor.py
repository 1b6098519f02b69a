"""Sends the bot's requests: entries and their retries here, stops and closes in `exits`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from bot.broker.replies import PLACED, OrderStatus, Reply
from bot.errors import InputError, StorageError, TerminalError
from bot.execution.entry import REFUSALS_OF_STOPS, Entry
from bot.execution.entry_stops import may_be_too_close, without_levels
from bot.execution.exits import ExitSender
from bot.execution.halts import Halts
from bot.execution.order_builder import OrderBuilder
from bot.execution.session import Session
from bot.execution.tracker import Holdings, Tracker, add_trade_event
from bot.fills.bracket import Bracket
from bot.journal.journal import Journal
from bot.journal.records import OrderRecord, OrderState
from bot.learning.gate import Skip
from bot.market.account import Account, Position
from bot.ops.logs import Logs

FRESH_SECONDS = 5  # from the first look at the account to the order that is sized on it


class Executor:
    def __init__(
        self, session: Session, journal: Journal, logs: Logs, halts: Halts, magic: int
    ) -> None:
        self._session, self._journal, self._logs = session, journal, logs
        self._tracker, self.magic = Tracker(session, journal, logs, magic), magic
        self._exits = ExitSender(session, logs)
        self.builder = OrderBuilder(session, journal, self._tracker, halts)
        self._retries: dict[str, Entry] = {}  # by signal
        self._takes_no_stops: set[str] = set()  # symbols whose entry orders must go without
        self.held: list[tuple[OrderRecord, Position]] = []  # as they were at the last look
        self.closing: set[str] = set()  # symbols with an exit that is due, or not yet in the deals

    def manage_positions(self, account: Account, close_because: str | None = None) -> Holdings:
        """Give every position its stop or close it, then bring the journal up to date.

        The stops come first, so that a full or stalled disk delays none of them.
        """
        holdings = self._tracker.read(account)
        self.held = holdings.own
        self.closing = {order.symbol for order in holdings.orders if order.close_reason}
        self._exits.protect_or_close(holdings, close_because)
        self._tracker.record(holdings)
        return holdings

    def carry_out(self, orders: list[OrderRecord], account: Account) -> None:
        """Move each order's stop to its `rule_stop`, or close it for its `close_reason`.

        They are journalled first, but a full disk stops no exit.
        """
        self._tracker.instructed |= {order.signal: order for order in orders}
        with suppress(StorageError), self._journal.transaction():
            for order in orders:
                self._journal.set_instructions(order)
        self.manage_positions(account)
        self.manage_positions(account)  # to see what came of it, which an entry may be waiting for

    def send(self, entry: Entry, order: OrderRecord) -> None:
        """Send an order that is already in the journal, and record the reply."""
        journal, clock = self._journal, self._session.clock
        sent_at = clock.now
        reply = self._send_if_fresh(entry, order)
        order = replace(order, retcode=reply.retcode)
        if reply.outcome in (OrderStatus.FILLED, OrderStatus.UNKNOWN):
            state = OrderState.ACCEPTED if reply.outcome is OrderStatus.FILLED else OrderState.SENT
            journal.update_order(replace(order, state=state, ticket=reply.ticket or None))
            if reply.outcome is OrderStatus.UNKNOWN and reply.retcode != PLACED:
                message = (
                    f"{order.symbol}: the order's outcome is unknown ({reply.reason}, "
                    f"{reply.retcode}). It is being looked for, and will not be sent again."
                )
                self._logs.trouble("order_unknown", order.signal, message, signal_id=order.signal)
            self.manage_positions(self._session.check())
            return
        with journal.transaction():
            journal.update_order(replace(order, state=OrderState.FAILED))
            why = {"retcode": reply.retcode, "reason": reply.reason}
            add_trade_event(journal, self._logs, "order_failed", order, **why)
        if entry.count_failure(reply, sent_at, clock.now):
            self._retries[order.signal] = entry

    def retry(
        self,
        model: str,
        forming: int | None,
        refusal: Callable[[Entry], Skip | None] = lambda entry: None,
    ) -> None:
        """Repeat a model's failed orders, priced and sized afresh, while their bar is `forming`."""
        for signal, entry in [*self._retries.items()]:
            if entry.signal.model != model:
                continue
            if entry.age.opens != forming:
                del self._retries[signal]
            while signal in self._retries and self._is_due(entry):
                order = refusal(entry) or self.builder.build(entry)
                del self._retries[signal]
                if isinstance(order, Skip):
                    message = f"{entry.market.name}: the order is not tried again ({order.detail})."
                    self._logs.info("retry_dropped", message, signal_id=signal, reason=order.reason)
                else:
                    self._journal.add_order(order)
                    self.send(entry, order)

    def _is_due(self, entry: Entry) -> bool:
        """Say whether it is time for the next attempt. A shut market is asked once a minute."""
        session, age, now = self._session, entry.age, self._session.clock.now
        if not session.clock.is_live or now < max(entry.not_before, age.start):
            return False
        return not (entry.times_shut and age.is_still_shut(now, session.quote(entry.market.symbol)))

    def _send_if_fresh(self, entry: Entry, order: OrderRecord) -> Reply:
        """Send, after a last look at the account and the time: a disk or a terminal can stall."""
        session, broker = self._session, self._session.broker
        bracket = Bracket(order.side, order.price, order.stop, order.target)
        try:
            is_bare = self._must_go_bare(entry, order, bracket)
            levels = without_levels(bracket) if is_bare else bracket
            request = broker.entry(order.symbol, levels, order.lots, order.magic)
            session.check()
        except (TerminalError, InputError) as error:
            return Reply(OrderStatus.REFUSED, 0, f"not sent: {str(error).splitlines()[0]}")
        if late := entry.age.lateness(session.clock.now):
            return Reply(OrderStatus.REFUSED, 0, f"not sent: the signal is late ({late.detail})")
        if (held := session.host.monotonic() - entry.priced_at) > FRESH_SECONDS:
            why = f"not sent: the host or terminal stalled {held:.0f} s"
            return Reply(OrderStatus.RETRY, 0, why)
        reply = broker.send(request)
        if is_bare and reply.outcome is OrderStatus.FILLED:
            self._takes_no_stops.add(order.symbol)
        return reply

    def _must_go_bare(self, entry: Entry, order: OrderRecord, bracket: Bracket) -> bool:
        """Say whether the server refuses stops on any entry. They are then set at once after."""
        if entry.stops_refused < REFUSALS_OF_STOPS and order.symbol not in self._takes_no_stops:
            return False
        quote = self._session.quote(order.symbol)
        return not may_be_too_close(self._session.broker, order.symbol, bracket, order.lots, quote)
