"""Follows each journalled order through the broker's books, from intent to close. Sends nothing."""

from dataclasses import dataclass, field, replace
from typing import Any

from bot.broker.replies import PLACED
from bot.errors import BotError, StorageError, TerminalError
from bot.execution import matching
from bot.execution.session import Session
from bot.journal.journal import Journal
from bot.journal.records import OrderRecord, OrderState, SignalRecord, StopMove
from bot.market.account import Account, Deal, DealKind, Position
from bot.market.timeframes import iso
from bot.ops.logs import Logs

# How long the terminal must show no trace of an order, without a break, before it is given up.
SEARCH_SECONDS = 600
# The same for an order known to have filled, or for the deals of a position that is gone.
LONG_SEARCH_SECONDS = 6 * 3600
# How long an order that the server has placed may take to fill before that is worth a warning.
PLACED_SECONDS = 60


@dataclass
class Holdings:
    """What the account holds at one moment, and how much of that is the bot's."""

    account: Account
    positions: list[Position]  # anyone's
    orders: list[OrderRecord] = field(default_factory=list)  # the bot's that may hold a position
    own: list[tuple[OrderRecord, Position]] = field(default_factory=list)  # joined by no other
    unknown_positions: list[Position] = field(default_factory=list)  # only their magic is the bot's
    changes: list[tuple[OrderRecord, OrderRecord]] = field(default_factory=list)  # before and after
    failure: BotError | None = None  # on one order: it waits, so that the others get their stops


def add_trade_event(
    journal: Journal, logs: Logs, event: str, about: SignalRecord | OrderRecord, **fields: Any
) -> None:
    """Queue a line for the trade log. Call it in the transaction that records the fact it tells."""
    line = logs.trade_line(
        event,
        signal_id=about.id if isinstance(about, SignalRecord) else about.signal,
        symbol=about.symbol,
        timeframe=about.timeframe,
        bar_time=iso(about.bar_time),
        side=about.side.word,
        **({"program_position": about.program_position} if about.program_position else {}),
        **fields,
    )
    journal.add_event(line)


class Tracker:
    def __init__(self, session: Session, journal: Journal, logs: Logs, magic: int) -> None:
        self._session, self._broker = session, session.broker
        self._journal, self._logs, self.magic = journal, logs, magic
        self._missing_since: dict[object, float] = {}
        self._missing_before: dict[object, float] = {}  # as the last look left it
        self._reported: set[int] = set()
        self.instructed: dict[str, OrderRecord] = {}  # by signal, until the journal has them too

    def read(self, account: Account) -> Holdings:
        """Find out what has become of each order. Pass the answer to `record` before using it."""
        self._missing_before, self._missing_since = self._missing_since, {}
        holdings = Holdings(account, self._broker.positions())
        for before in self._journal.live_orders(account.key):
            try:
                order = self._follow(self._with_instructions(before), holdings)
            except (TerminalError, StorageError) as error:
                holdings.failure = error
                continue
            if order != before:
                holdings.changes.append((before, order))
            if order.is_unsettled or order.state is OrderState.OPEN:
                holdings.orders.append(order)
        return holdings

    def record(self, holdings: Holdings) -> None:
        """Journal what has changed. Then raise the failure, if there was one."""
        if holdings.changes and self._session.check().key == holdings.account.key:
            with self._journal.transaction():
                for before, order in holdings.changes:
                    self._record_change(before, order)
        if holdings.failure:
            raise holdings.failure
        holdings.unknown_positions = self._report_unknown_positions(holdings)

    def _with_instructions(self, order: OrderRecord) -> OrderRecord:
        newer = self.instructed.get(order.signal)
        if newer is None or newer.instructions == order.instructions:
            self.instructed.pop(order.signal, None)
            return order
        return replace(order, **newer.instructions)

    def _follow(self, order: OrderRecord, holdings: Holdings) -> OrderRecord:
        is_netting, positions = holdings.account.netting, holdings.positions
        if order.is_unsettled:
            # On netting, a position that only looks like the order may be a foreign one it joined.
            order = self._look_for(order, positions if order.ticket or not is_netting else [])
        if order.state is not OrderState.OPEN or order.position_id is None:
            return order
        position = next((p for p in positions if p.id == order.position_id), None)
        if position is None or (is_netting and not matching.looks_untouched(order, position)):
            deals = self._broker.deals_of(order.position_id)
            if why := matching.why_void(order, deals):
                return replace(order, state=OrderState.VOID, exit_reason=why)
            if position is None:
                return self._closed(order, deals)
            if matching.lots_held(deals) != position.lots:
                return order  # somebody may have joined it: hands off until the deals are in
        order = matching.with_stop_seen(order, position)
        holdings.own.append((order, position))
        return order

    def _look_for(self, order: OrderRecord, positions: list[Position]) -> OrderRecord:
        broker, journal = self._broker, self._journal
        for position in positions:
            is_match = matching.came_from(order, position.id, position)
            is_match &= position.lots <= order.lots
            is_match &= position.ticket == position.id  # once reopened, only deals show its fill
            if is_match and not journal.knows_position(order.account, position.id):
                return matching.opened_as(order, position)
        is_working = self._is_working(order)
        fills = [
            deal
            for deal in broker.deals_since(order.time - matching.CLOCK_SLACK)
            if deal.position_id
            and deal.kind is not DealKind.ROLLOVER
            and matching.came_from(order, deal.order, deal)
            and not journal.knows_position(order.account, deal.position_id)
        ]
        if fills:
            return matching.opened_by(order, [d for d in fills if d.order == fills[0].order])
        if order.ticket and (end := broker.unfilled_end(order.ticket)):
            why = f"the server accepted it, but it ended as {end}"
            return replace(order, state=OrderState.FAILED, exit_reason=why)
        if order.retcode == PLACED and self._session.clock.now > order.time + PLACED_SECONDS:
            self._warn(order, "the order was placed, but has not filled. It is watched.")
        patience = SEARCH_SECONDS if order.state is OrderState.SENT else LONG_SEARCH_SECONDS
        if is_working or self._missing_for(order, "no position shows for its order") < patience:
            return order
        return replace(order, state=OrderState.FAILED)

    def _missing_for(self, order: OrderRecord, what: str) -> float:
        """Note a fruitless look. A poll that could not look starts the count again."""
        session = self._session
        if not session.clock.is_live:
            return 0.0
        key = (order.signal, order.attempt, order.state, session.breaks)
        moment = session.host.monotonic()
        self._missing_since[key] = self._missing_before.get(key, moment)
        seconds = moment - self._missing_since[key]
        if seconds >= SEARCH_SECONDS and order.state is not OrderState.SENT:
            self._warn(order, f"{what}. It counts as open for some hours more.")
        return seconds

    def _warn(self, order: OrderRecord, what: str) -> None:
        message = f"{order.symbol}: {what}"
        self._logs.trouble("order_unknown", order.signal, message, signal_id=order.signal)

    def _is_working(self, order: OrderRecord) -> bool:
        working = self._broker.working_orders()
        return any(matching.came_from(order, seen.ticket, seen) for seen in working)

    def _closed(self, order: OrderRecord, deals: list[Deal]) -> OrderRecord:
        closed, what = matching.closed_by(order, deals), "its deals do not add up"
        if closed is None:
            missing_for = self._missing_for(order, f"#{order.position_id} is gone, but {what}")
            if missing_for < LONG_SEARCH_SECONDS:
                return order
            return replace(order, state=OrderState.VOID, exit_reason=what)
        if any(deal.reason == "opposite" for deal in deals):
            since_entry = self._broker.deals_since(order.time - matching.CLOCK_SLACK)
            if matching.shares_a_close_by(deals, since_entry):
                why = "a close-by mixed its result with another position's"
                return replace(order, state=OrderState.VOID, exit_reason=why)
        return order if self._is_working(order) else closed

    def _record_change(self, before: OrderRecord, order: OrderRecord) -> None:
        journal, logs = self._journal, self._logs
        journal.update_order(order)
        logs.trouble_over("order_unknown", order.signal)
        if order.state is OrderState.FAILED:
            reason = order.exit_reason or "no trace of it was found"
            why = {"retcode": order.retcode, "reason": reason}
            add_trade_event(journal, logs, "order_failed", order, **why)
        elif before.is_unsettled:
            add_trade_event(
                journal,
                logs,
                "opened",
                order,
                position_id=order.position_id,
                lots=order.filled_lots,
                price=order.filled_price,
                stop=order.stop,
                target=order.target or None,
            )
        if order.stop_now and order.stop_reason and order.stop_now != before.stop_now:
            now = int(max(self._session.latest_time, order.time))
            journal.add_stop_move(StopMove(order.signal, now, order.stop_now, order.stop_reason))
            moved = {"position_id": order.position_id, "stop": order.stop_now}
            add_trade_event(journal, logs, "stop_moved", order, **moved, reason=order.stop_reason)
        if order.state is OrderState.VOID:
            logs.warning(
                "position_void",
                f"{order.symbol} #{order.position_id}: {order.exit_reason}. The bot leaves what "
                "is left of it to you, stop included, and learns from the signal's shadow trade.",
                symbol=order.symbol,
                position_id=order.position_id,
            )

    def _report_unknown_positions(self, holdings: Holdings) -> list[Position]:
        """Warn of, and return, those with the bot's magic number but from no order of its own."""
        ours = {order.position_id for order in holdings.orders}
        unknown = [
            position
            for position in holdings.positions
            if position.magic == self.magic
            and position.id not in ours
            and not self._journal.knows_position(holdings.account.key, position.id)
        ]
        for position in unknown:
            self._logs.trouble(
                "unknown_position",
                str(position.id),
                f"{position.symbol} #{position.id} has this bot's magic number but is not in its "
                "journal. It is left alone, and blocks entries on its symbol until it closes.",
                symbol=position.symbol,
                position_id=position.id,
            )
        present = {position.id for position in unknown}
        for gone in self._reported - present:
            self._logs.trouble_over("unknown_position", str(gone), f"#{gone} has closed.")
        self._reported = present
        return unknown
