"""What could flatter the verdict on an audited program: open losses, lot sizes, guessed exits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bot.files.deals.pairing import Trade


def closed_at_the_end(trades: Sequence[Trade], lot_value: float) -> list[Trade]:
    """Close the positions still open, at the time and price of the history's last fill.

    A grid closes its winners and holds its losers, so its closed trades alone always look good.
    """
    last = max((trade.exit or trade.entry for trade in trades), key=lambda deal: deal.time)

    def closed(trade: Trade) -> Trade:
        move = trade.entry.side * (last.price - trade.price) * trade.held
        return replace(
            trade,
            exit=last,
            settled=last.time,
            net=trade.net + move * lot_value,
            gain=trade.gain + move * lot_value,
            move=trade.move + move,
        )

    return [trade if trade.exit else closed(trade) for trade in trades]


def doubts(strategy: dict[str, Any], trades: Sequence[Trade]) -> dict[str, Any]:
    """Return what to change in a verdict that the whole history does not bear out."""
    if guessed := sum(trade.guessed for trade in trades):
        reason = f"The exits of {guessed:,} trades are guessed, so luck cannot be measured."
        return {"verdict": "unproven", "mean_r_interval": None, "reasons": [reason]}
    money = sum(trade.net for trade in trades)
    if strategy["verdict"] == ("losing" if money > 0 else "profitable"):
        reason = (
            f"But that counts every trade that the bars cover alike. At their own sizes, all the "
            f"trades made {money:+,.2f}."
        )
        return {"verdict": "unproven", "reasons": [reason]}
    return {}
