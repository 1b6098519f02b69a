"""What the broker's positions and deals say about one of the bot's orders. No I/O."""

from collections.abc import Sequence
from dataclasses import replace
from math import isclose

from bot.fills.exit_rules import Ending
from bot.fills.outcomes import r_multiple
from bot.journal.records import OrderRecord, OrderState
from bot.market.account import LOT_SLACK, Deal, DealKind, Position, WorkingOrder

CLOCK_SLACK = 120  # quotes and deals may be stamped by different clocks
PROGRAM_CLOSED, PROGRAM_STOP = "program_closed", "program_stop"  # why a copy ends
_BY_RULE = (Ending.TRAILING_STOP.reason, Ending.BREAK_EVEN.reason, PROGRAM_STOP)


def came_from(order: OrderRecord, ticket: int, seen: Position | Deal | WorkingOrder) -> bool:
    """Say whether `seen`, which the order numbered `ticket` brought about, is this order's.

    If the reply gave no number, the likeness is enough: while an order is unsettled the bot sends
    no other on its symbol. The comment is no help, as servers overwrite it.
    """
    if order.ticket:
        return ticket == order.ticket
    return (
        (seen.symbol, seen.side, seen.magic) == (order.symbol, order.side, order.magic)
        and seen.time >= order.time - CLOCK_SLACK
        and seen.lots <= order.lots + LOT_SLACK
    )


def opened_as(order: OrderRecord, position: Position) -> OrderRecord:
    return replace(
        order,
        state=OrderState.OPEN,
        ticket=position.id,
        position_id=position.id,
        filled_lots=position.lots,
        filled_price=position.price,
    )


def opened_by(order: OrderRecord, fills: Sequence[Deal]) -> OrderRecord:
    lots = sum(deal.lots for deal in fills)
    return replace(
        order,
        state=OrderState.OPEN,
        ticket=fills[0].order,
        position_id=fills[0].position_id,
        filled_lots=round(lots, 8),
        filled_price=round(sum(deal.price * deal.lots for deal in fills) / lots, 10),
    )


def with_stop_seen(order: OrderRecord, position: Position) -> OrderRecord:
    """Note where the broker has the stop, if that has changed, and what moved it there."""
    if not position.stop or isclose(position.stop, order.stop_now or order.stop):
        return order
    reason = "restored" if isclose(position.stop, order.stop) else "hand"
    if order.rule_stop and order.rule_reason and isclose(position.stop, order.rule_stop):
        reason = order.rule_reason
    return replace(order, stop_now=position.stop, stop_reason=reason)


def looks_untouched(order: OrderRecord, position: Position) -> bool:
    """Say whether a netting position is plainly this order's alone, without asking for deals."""
    return (
        (position.id, position.side, position.magic) == (order.ticket, order.side, order.magic)
        and position.lots <= (order.filled_lots or 0) + LOT_SLACK
        and position.price == order.filled_price
    )


def why_void(order: OrderRecord, deals: Sequence[Deal]) -> str | None:
    """Say why a position's result is not that of the bot's trade."""
    for deal in deals:
        if deal.kind is DealKind.CANCELLED:
            return "the broker cancelled one of its deals"
        is_foreign = deal.kind is DealKind.ENTRY and deal.order != order.ticket
        if is_foreign or deal.kind is DealKind.REVERSAL:
            return "another trade was netted with it"
    return None


def shares_a_close_by(deals: Sequence[Deal], since_entry: Sequence[Deal]) -> bool:
    """Say whether a close by an opposite position blurred a position's result.

    One of the two is booked the profit of both. That is this position's own result only if the
    other was opened later, as a hedge, and was booked nothing.
    """
    entry = deals[0]
    later = {
        d.position_id for d in since_entry if d.kind is DealKind.ENTRY and d.ticket > entry.ticket
    }
    hedges = {d.order for d in since_entry if d.position_id in later and abs(d.price_gain) < 0.005}
    return any(deal.reason == "opposite" and deal.order not in hedges for deal in deals)


def lots_held(deals: Sequence[Deal]) -> float:
    return abs(round(sum(deal.side * deal.lots for deal in deals if deal.kind.is_trade), 7))


def closed_by(order: OrderRecord, deals: Sequence[Deal]) -> OrderRecord | None:
    """Sum up a position that is no longer listed, or return None if its deals are not all in."""
    trades = [deal for deal in deals if deal.kind.is_trade]
    fills = [deal for deal in trades if deal.kind is DealKind.ENTRY]
    if not fills or lots_held(trades) or trades[-1].kind is not DealKind.EXIT:
        return None
    if sum(deal.lots for deal in fills) < (order.filled_lots or 0) - LOT_SLACK:
        return None
    order = _with_stop_hit(order, trades[-1])
    closed = replace(
        opened_by(order, fills),
        state=OrderState.CLOSED,
        exit_time=trades[-1].time,
        exit_reason=_exit_reason(order, trades[-1]),
        profit=round(sum(deal.net for deal in deals), 8),
        commission=round(sum(deal.commission for deal in deals), 8),
    )
    return replace(closed, r=order_r(closed))


def _with_stop_hit(order: OrderRecord, last: Deal) -> OrderRecord:
    """Note a stop that was moved, and then hit before the move was seen."""
    asked, seen = order.rule_stop or order.stop, order.stop_now or order.stop
    is_nearer = order.side * (asked - seen) > 0 and abs(last.price - asked) < abs(last.price - seen)
    if last.reason == "stop" and is_nearer:
        return replace(order, stop_now=asked, stop_reason=order.rule_reason)
    return order


def _exit_reason(order: OrderRecord, last: Deal) -> str:
    """Add what the bot knows to the broker's reason: why it closed, or what had moved the stop."""
    if last.reason == "program" and order.close_reason:
        return order.close_reason
    if last.reason == "program" and last.magic == order.magic:
        return Ending.BOT.reason
    if last.reason == "stop" and order.stop_reason in _BY_RULE:
        return order.stop_reason
    return last.reason


def order_r(order: OrderRecord) -> float:
    """Return a closed position's result in R, the money between its quoted entry and its stop."""
    risked = abs(order.price - order.stop) * order.lot_value * (order.filled_lots or order.lots)
    return r_multiple(order.profit or 0.0, risked)


def commission_per_lot(deals: Sequence[Deal]) -> float:
    """Work out a round trip's commission from anyone's deals in a symbol.

    Until an exit has been seen, it is taken to cost as much as an entry.
    """

    def rate(kind: DealKind) -> float | None:
        chosen = [deal for deal in deals if deal.kind is kind and deal.reason != "opposite"]
        lots = sum(deal.lots for deal in chosen)
        return sum(deal.commission for deal in chosen) / lots if lots else None

    entry, leaving = rate(DealKind.ENTRY) or 0.0, rate(DealKind.EXIT)
    return entry + (entry if leaving is None else leaving)
