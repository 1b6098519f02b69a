"""Every position that the bot may have a part in, as `status` and `flatten` list them."""

from typing import Any

from bot.execution.tracker import Holdings
from bot.journal.journal import Journal
from bot.journal.records import OrderRecord
from bot.market.timeframes import iso
from bot.ops.readable import reason_text

LEFT_OPEN = "left_open"  # the note in which the service keeps those that it will not touch

Listed = dict[str, Any]

_UNMANAGED = dict.fromkeys(
    ("first_stop", "stop_reason", "stop_due", "stop_due_reason", "exit_due_reason")
) | dict.fromkeys(("first_lots", "program_position"))


def left_to_the_user(journal: Journal, holdings: Holdings) -> list[Listed]:
    """List the positions from the bot's orders, or with its number, that it does not follow."""
    account, followed = holdings.account.key, {order.position_id for order in holdings.orders}
    left = []
    for position in holdings.positions:
        if position.id in followed:
            continue
        source = "orders WHERE account = ? AND position_id = ?"
        if orders := journal.select(OrderRecord, source, account, position.id):
            is_void = orders[0].state == "void"
            why = orders[0].exit_reason if is_void else "more of it filled after it was closed"
        elif position in holdings.unknown_positions:
            why = "it has the bot's magic number but is not in its journal"
        else:
            continue
        left.append(
            {
                "account": account,
                "symbol": position.symbol,
                "timeframe": None,
                "position_id": position.id,
                "side": position.side.word,
                "lots": position.lots,
                "price": position.price,
                "stop": position.stop or None,
                "target": position.target or None,
                "planned_loss": None,
                "left_because": why,
                **_UNMANAGED,
            }
        )
    return left


def open_positions(journal: Journal) -> list[Listed]:
    """List them all, whatever their market or account, as the bot last saw them."""
    followed = [
        {
            "account": account,
            "symbol": order.symbol,
            "timeframe": order.timeframe,
            "position_id": order.position_id,
            "side": order.side.word,
            "lots": order.rule_lots or order.filled_lots or order.lots,
            "price": order.filled_price or order.price,
            "stop": order.stop_now or order.stop,
            "target": order.target_wanted or None,
            "planned_loss": order.planned_loss,
            "left_because": None,
            "first_lots": order.filled_lots or order.lots,
            "program_position": order.program_position or None,
            **_exit_state(order),
        }
        for account in journal.accounts_with_live_orders()
        for order in journal.live_orders(account)
    ]
    left = journal.note(LEFT_OPEN) or []  # an earlier release noted fewer keys
    return followed + [_UNMANAGED | held for held in left]


def _exit_state(order: OrderRecord) -> Listed:
    """Say what has moved its stop, and what its rules ask for that the broker has not done."""
    return {
        "first_stop": order.stop,
        "stop_reason": order.stop_reason,
        "stop_due": order.stop_due,
        "stop_due_reason": order.rule_reason if order.stop_due else None,
        "exit_due_reason": order.close_reason,
    }


def latest_exits(journal: Journal, symbol: str, timeframe: str, count: int) -> list[Listed]:
    """List a market's last closed positions, newest first, whichever settings opened them."""
    source = """orders WHERE symbol = ? AND timeframe = ? AND r IS NOT NULL
        ORDER BY exit_time DESC LIMIT ?"""
    return [
        {
            "position_id": order.position_id,
            "side": order.side.word,
            "exit_time": iso(order.ending[0]),
            "exit_reason": order.exit_reason,
            "r": order.r,
            "profit": order.profit,
            "program_position": order.program_position or None,
        }
        for order in journal.select(OrderRecord, source, symbol, timeframe, count)
    ]


def describe(held: Listed) -> str:
    """Put a position's size and levels in words, without its market."""
    name = f"#{held['position_id']}" if held["position_id"] else "not yet found"
    if held["program_position"]:
        name += f", copy of #{held['program_position']}"
    is_changed = _has_moved(held) or _is_part_closed(held)
    loss, verb = held["planned_loss"], "first risked" if is_changed else "risking"
    risk = "" if loss is None else f", {verb} {loss:,.2f}"
    return (
        f"{held['side']} {held['lots']:g} at {held['price']}, stop {held['stop'] or 'none'}, "
        f"target {held['target'] or 'none'}{risk} ({name})"
    )


def exit_notes(held: Listed) -> list[str]:
    """Say how a position's stop has moved, and what is due but not yet done."""
    notes = []
    if _is_part_closed(held):
        notes.append(f"it began with {held['first_lots']:g} lots; the program has closed part")
    if _has_moved(held):
        cause = reason_text(held["stop_reason"])
        notes.append(f"its stop began at {held['first_stop']}; last move: {cause}")
    if held["exit_due_reason"]:
        notes.append(f"DUE, not yet done: close it ({reason_text(held['exit_due_reason'])})")
    elif held["stop_due"]:
        cause = reason_text(held["stop_due_reason"])
        notes.append(f"DUE, not yet done: move its stop to {held['stop_due']} ({cause})")
    return notes


def _has_moved(held: Listed) -> bool:
    return bool(held["stop_reason"]) and held["stop"] != held["first_stop"]


def _is_part_closed(held: Listed) -> bool:
    return bool(held["first_lots"] and held["lots"] < held["first_lots"])


def why_open(held: Listed, account: str | None) -> str | None:
    """Say why the bot, which is on `account`, cannot close a position."""
    if held["account"] != account:
        return f"It was last seen on account {held['account']}, which the bot no longer uses."
    if held["left_because"]:
        return f"It is left to you, as {held['left_because']}."
    return None if held["position_id"] else "Its order is still being looked for."
