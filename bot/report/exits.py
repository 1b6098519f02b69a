"""How the bot's trades ended."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from bot.journal.records import OrderRecord
from bot.ops.readable import reason_text


def exit_table(orders: Iterable[OrderRecord]) -> list[list[str]]:
    """Return a header, and a line for each reason that a position closed, the commonest first."""
    results = defaultdict(list)
    for order in orders:
        if order.r is not None and order.exit_reason:
            results[reason_text(order.exit_reason)].append(order.r)
    return [["Exit", "Trades", "Mean R", "Total R"]] + [
        [reason, f"{len(r):,}", f"{fmean(r):+z.2f}", f"{sum(r):+z.1f}"]
        for reason, r in sorted(results.items(), key=lambda item: -len(item[1]))
    ]
