"""Every position that the bot may have a part in, as `status` and `flatten` list them."""

from typing import Any

from bot.execution.tracker import Holdings
from bot.journal.journal import Journal
from bot.journal.records import OrderRecord

LEFT_OPEN = "left_open"  # the note in which the service keeps those that it will not touch

Listed = dict[str, Any]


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
            "lots": order.filled_lots or order.lots,
            "price": order.filled_price or order.price,
            "stop": order.stop_now or order.stop,
            "target": order.target or None,
            "planned_loss": order.planned_loss,
            "left_because": None,
        }
        for account in journal.accounts_with_live_orders()
        for order in journal.live_orders(account)
    ]
    return followed + (journal.note(LEFT_OPEN) or [])


def describe(held: Listed) -> str:
    """Put a position's size and levels in words, without its market."""
    name = f"#{held['position_id']}" if held["position_id"] else "not yet found"
    risk = "" if held["planned_loss"] is None else f", risking {held['planned_loss']:,.2f}"
    return (
        f"{held['side']} {held['lots']:g} at {held['price']}, stop {held['stop'] or 'none'}, "
        f"target {held['target'] or 'none'}{risk} ({name})"
    )


def why_open(held: Listed, account: str | None) -> str | None:
    """Say why the bot, which is on `account`, cannot close a position."""
    if held["account"] != account:
        return f"It was last seen on account {held['account']}, which the bot no longer uses."
    if held["left_because"]:
        return f"It is left to you, as {held['left_because']}."
    return None if held["position_id"] else "Its order is still being looked for."
