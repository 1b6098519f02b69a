"""Follows each journalled order through the broker's books, from intent to close."""

from dataclasses import dataclass, replace

from bot.broker.replies import PLACED
from bot.errors import TerminalError
from bot.execution import matching
from bot.execution.context import Context
from bot.execution.exits import Exits
from bot.journal.records import OrderRecord, OrderState
from bot.market.account import Account, Deal, DealKind, Position

# How long the terminal must show no trace of an order, without a break, before it is given up.
SEARCH_SECONDS = 600
# The same for an order known to have filled, or for the deals of a position that is gone.
LONG_SEARCH_SECONDS = 6 * 3600
# How long an order that the server has placed may take to fill before that is worth a warning.
PLACED_SECONDS = 60


@dataclass(frozen=True)
class Exposure:
    """The account at one moment."""

    account: Account
    positions: list[Position]  # anyone's
    orders: list[OrderRecord]  # the bot's that are unsettled, or not yet proven closed
    strangers: list[Position]  # with the bot's magic number, but not from any order of its own


class Tracker:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._exits = Exits(context)
        self._missing_since: dict[object, float] = {}
        self._missing_before: dict[object, float] = {}  # as the last look left it
        self._reported: set[int] = set()

    def reconcile(self, account: Account, close_because: str | None = None) -> Exposure:
        """Bring the journal up to date, and see that every position has its stop or is closed."""
        context = self._context
        self._missing_before, self._missing_since = self._missing_since, {}
        positions = context.broker.positions()
        changes, failure = [], None
        for before in context.journal.live_orders(account.key):
            try:
                changes.append((before, self._follow(before, account, positions, close_because)))
            except TerminalError as error:
                failure = error  # the other positions still get their stops
        changed = [(before, after) for before, after in changes if after != before]
        if changed and context.session.check().key == account.key:
            with context.journal.transaction():
                for before, after in changed:
                    self._record(before, after)
        if failure:
            raise failure
        orders = [o for _, o in changes if o.is_unsettled or o.state is OrderState.OPEN]
        return Exposure(account, positions, orders, self._strangers(account, positions, orders))

    def _follow(
        self, order: OrderRecord, account: Account, positions: list[Position], close: str | None
    ) -> OrderRecord:
        if order.is_unsettled:
            # On netting, a position that only looks like the order may be a foreign one it joined.
            can_tell = order.ticket or not account.netting
            order = self._look_for(order, positions if can_tell else [])
        if order.state is not OrderState.OPEN or order.position_id is None:
            return order
        position = next((p for p in positions if p.id == order.position_id), None)
        if position is None or (account.netting and not matching.looks_untouched(order, position)):
            deals = self._context.broker.deals_of(order.position_id)
            if why := matching.why_void(order, deals):
                return replace(order, state=OrderState.VOID, exit_reason=why)
            if position is None:
                return self._closed(order, deals)
            if matching.lots_held(deals) != position.lots:
                return order  # somebody may have joined it: hands off until the deals are in
        self._exits.tend(order, position, close)
        return order

    def _look_for(self, order: OrderRecord, positions: list[Position]) -> OrderRecord:
        broker, journal = self._context.broker, self._context.journal
        for position in positions:
            is_match = matching.came_from(order, position.id, position)
            is_match &= position.lots <= order.lots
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
        if (
            order.retcode == PLACED
            and self._context.session.clock.now > order.time + PLACED_SECONDS
        ):
            message = f"{order.symbol}: the order was placed, but has not filled. It is watched."
            self._context.logs.trouble(
                "order_unknown", order.signal, message, signal_id=order.signal
            )
        patience = SEARCH_SECONDS if order.state is OrderState.SENT else LONG_SEARCH_SECONDS
        if is_working or self._missing_for(order, "no position shows for its order") < patience:
            return order
        return replace(order, state=OrderState.FAILED)

    def _missing_for(self, order: OrderRecord, what: str) -> float:
        """Note a fruitless look. A poll that could not look starts the count again."""
        context, session = self._context, self._context.session
        if not session.clock.is_live:
            return 0.0
        key = (order.signal, order.attempt, order.state, session.breaks)
        moment = session.host.monotonic()
        self._missing_since[key] = self._missing_before.get(key, moment)
        seconds = moment - self._missing_since[key]
        if seconds >= SEARCH_SECONDS and order.state is not OrderState.SENT:
            message = f"{order.symbol}: {what}. It counts as open for some hours more."
            context.logs.trouble("order_unknown", order.signal, message, signal_id=order.signal)
        return seconds

    def _is_working(self, order: OrderRecord) -> bool:
        working = self._context.broker.working_orders()
        return any(matching.came_from(order, seen.ticket, seen) for seen in working)

    def _closed(self, order: OrderRecord, deals: list[Deal]) -> OrderRecord:
        closed, what = matching.closed_by(order, deals), "its deals do not add up"
        if closed is None:
            if (
                self._missing_for(order, f"#{order.position_id} is gone, but {what}")
                < LONG_SEARCH_SECONDS
            ):
                return order
            return replace(order, state=OrderState.VOID, exit_reason=what)
        if any(deal.reason == "opposite" for deal in deals):
            since_entry = self._context.broker.deals_since(order.time - matching.CLOCK_SLACK)
            if matching.shares_a_close_by(deals, since_entry):
                why = "a close-by mixed its result with another position's"
                return replace(order, state=OrderState.VOID, exit_reason=why)
        return order if self._is_working(order) else closed

    def _record(self, before: OrderRecord, order: OrderRecord) -> None:
        context = self._context
        context.journal.update_order(order)
        context.logs.trouble_over("order_unknown", order.signal)
        if order.state is OrderState.FAILED:
            reason = order.exit_reason or "no trace of it was found"
            context.trade_event("order_failed", order, retcode=order.retcode, reason=reason)
        elif before.is_unsettled:
            context.trade_event(
                "opened",
                order,
                position_id=order.position_id,
                lots=order.filled_lots,
                price=order.filled_price,
                stop=order.stop,
                target=order.target,
            )
        if order.state is OrderState.VOID:
            context.logs.warning(
                "position_void",
                f"{order.symbol} #{order.position_id}: {order.exit_reason}. The bot leaves what "
                "is left of it to you, stop included, and learns from the signal's shadow trade.",
                symbol=order.symbol,
                position_id=order.position_id,
            )
        if order.position_id and order.state is not OrderState.OPEN:
            self._exits.forget(order.position_id)

    def _strangers(
        self, account: Account, positions: list[Position], orders: list[OrderRecord]
    ) -> list[Position]:
        context, ours = self._context, {order.position_id for order in orders}
        strangers = [
            position
            for position in positions
            if position.magic == context.settings.service.magic
            and position.id not in ours
            and not context.journal.knows_position(account.key, position.id)
        ]
        for position in strangers:
            context.logs.trouble(
                "unknown_position",
                str(position.id),
                f"{position.symbol} #{position.id} has this bot's magic number but is not in its "
                "journal. It is left alone, and blocks entries on its symbol until it closes.",
                symbol=position.symbol,
                position_id=position.id,
            )
        present = {position.id for position in strangers}
        for gone in self._reported - present:
            context.logs.trouble_over("unknown_position", str(gone), f"#{gone} has closed.")
        self._reported = present
        return strangers
