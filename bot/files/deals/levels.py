"""What a report shows of stops and targets, outside the columns of a trade's own row."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.files.deals.headings import plain
from bot.files.deals.stated import amount
from bot.files.numbers import decimal_mark, number
from bot.files.sheets import Row
from bot.market.account import Deal, DealKind

_LEVEL = re.compile(r"(?i)\[?(sl|tp) (\d+(?:\.\d+)?)\]?")
_FILLED_OF_ORDERED = re.compile(r"[\d.,]+K? / [\d.,]+K?")
_REASONS = {
    "stop": re.compile(r"(?i)(^|\[)(sl|s/l|stop|stop[ _]?loss)( [\d.]+)?(\]|$)"),
    "target": re.compile(r"(?i)(^|\[)(tp|t/p|target|take[ _]?profit)( [\d.]+)?(\]|$)"),
    "stop_out": re.compile(r"(?i)(^|\[)(so:? -?\d|(so|stop[ _]?out|margin call)(\]|$))"),
}


def reason_in(comment: str) -> str:
    """Read what a platform writes on an exit that it made itself.

    >>> [reason_in(text) for text in ("sl 1.0850", "grid[tp]", "so: 19.6%/98/500", "SL Hunter")]
    ['stop', 'target', 'stop_out', '']
    """
    return next((reason for reason, form in _REASONS.items() if form.search(comment)), "")


def with_levels(deals: Sequence[Deal], comments: Sequence[str], rows: Sequence[Row]) -> list[Deal]:
    """Give MT5's entries the levels of their orders, and exits the one in their comment."""
    orders, found = _order_levels(rows), list(deals)
    for at, (deal, comment) in enumerate(zip(deals, comments, strict=True)):
        if deal.kind in (DealKind.ENTRY, DealKind.REVERSAL) and deal.order in orders:
            found[at] = replace(deal, stop=orders[deal.order][0], target=orders[deal.order][1])
        elif deal.kind is DealKind.EXIT and (hit := _LEVEL.fullmatch(comment)):
            level, is_stop = float(hit[2]), hit[1].lower() == "sl"
            found[at] = replace(deal, stop=level) if is_stop else replace(deal, target=level)
    return found


def _order_levels(rows: Sequence[Row]) -> dict[int, tuple[float, float]]:
    """Read the Orders table. In any language it has "S / L", and volumes like "0.1 / 0.1"."""
    cells_of, places = dict[int, list[str]](), list[int]()
    for _, cells in rows:
        if not any(cell[:1].isdigit() for cell in cells):
            names = list(map(plain, cells))
            if {"sl", "tp"} <= set(names):
                order = names.index("order") if "order" in names else 1
                places = [order, names.index("sl"), names.index("tp")]
            elif any(cells):
                places = []
        elif places and len(cells) > max(places):
            is_order = any(map(_FILLED_OF_ORDERED.fullmatch, cells))
            if is_order and (ticket := amount(cells[places[0]])):
                cells_of[int(ticket)] = [cells[at] or "0" for at in places[1:]]
    decimal = decimal_mark(cell for pair in cells_of.values() for cell in pair)
    try:
        return {
            ticket: (number("", decimal, stop), number("", decimal, target))
            for ticket, (stop, target) in cells_of.items()
        }
    except ValueError:  # the levels then stay unknown, which spoils no result
        return {}
