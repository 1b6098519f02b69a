"""Where the Deals table lies among a report's other tables, and which column is which."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from bot.errors import InputError
from bot.files.deals.headings import plain
from bot.files.numbers import without_unit
from bot.files.sheets import Row
from bot.files.table import Table
from bot.market.account import DealKind
from bot.market.symbols import Side

FIX = "Correct it, or save the report again."

# A report writes words, which stay English in every language; `history_deals_get` gives numbers.
SIDES = {"buy": Side.BUY, "0": Side.BUY, "sell": Side.SELL, "1": Side.SELL}
DIRECTIONS = {
    **dict.fromkeys(("in", "0"), DealKind.ENTRY),
    **dict.fromkeys(("out", "1", "outby", "3"), DealKind.EXIT),
    **dict.fromkeys(("inout", "2"), DealKind.REVERSAL),
}
CHARGE = re.compile(r"commission|charge|correction|interest|dividend|tax|^(4|5|[7-9]|1[0125-7])$")

_NEEDED = ("time", "type", "direction", "volume", "price", "profit")
_IDS = ("deal", "order", "position", "magic")
_OPTIONAL = (*_IDS, "symbol", "date", "reason", "balance", "comment")
_COSTS = ("commission", "fee", "swap")
_SYNONYMS = {
    "ticket": "deal",
    "entry": "direction",
    "positionid": "position",
    "lots": "volume",
    "datetime": "time",
    "magicnumber": "magic",
    "commissions": "commission",
    "fees": "fee",
    "swaps": "swap",
}
_LEADING = ("time", "deal", "symbol", "type", "direction", "volume", "price", "order")
_BY_WIDTH = {
    13: (*_LEADING, "commission", "swap", "profit", "balance"),  # the Strategy Tester
    14: (*_LEADING, "commission", "fee", "swap", "profit", "balance"),  # an account
}
_TOTAL = re.compile(r"(grand|sub)?totals?|sum")
_TOTAL_PROFIT = re.compile(r"(total|net)+(pl|pnl|profit|result)")
_DATED = re.compile(r"\d[-./: ]\w+[-./:, ]+\d|\d{8}|\d:\d\d")


class Total(NamedTuple):
    """A row that sums the profits above it."""

    line: int
    rows_above: int
    cell: str


class DealCells(NamedTuple):
    columns: dict[str, Sequence[str]]
    totals: list[Total]
    by_position: bool  # its headings were not understood


def is_total(cells: Sequence[str], profit: int) -> bool:
    """A totals row has a profit, and starts with "Total" or the like, or else with blank cells."""
    if len(cells) <= profit or not re.search(r"\d", cells[profit]):
        return False
    words = [plain(cell) for cell in cells if re.search(r"[^\W\d]{2}", without_unit(cell))]
    if not words:  # a formula filled down past the last trade gives zeros
        return not any(cells[:3]) and bool(re.search("[1-9]", cells[profit]))
    return bool(_TOTAL.fullmatch(words[0]) or _TOTAL_PROFIT.fullmatch("".join(words)))


def find_table(table: Table, rows: Sequence[Row]) -> DealCells | None:
    """Return the Deals table's cells, if it is among the rows, and put its lines in `table`."""
    for at, (line, cells) in enumerate(rows):
        if _is_heading(cells):
            names = [_SYNONYMS.get(word, word) for word in map(plain, cells)]
            has_both_ends = names.count("time") == names.count("price") == 2
            if set(_NEEDED) <= set(names) and not has_both_ends:
                known = [n if n in (*_NEEDED, *_OPTIONAL, *_COSTS) else "" for n in names]
                if twice := next((n for n in known if n and known.count(n) > 1), None):
                    raise InputError(
                        f"{table.source}, {table.unit} {line}: two columns are headed {twice}. "
                        "Keep one."
                    )
                return _cells(table, rows[at + 1 :], known, by_position=False)
    return _without_headings(table, rows)


def _without_headings(table: Table, rows: Sequence[Row]) -> DealCells | None:
    """In another language, the width of the headings above the first deal gives the layout."""
    start, width = 0, 0
    for at, (_, cells) in enumerate(rows):
        if _is_heading(cells):
            start, width = at + 1, sum(map(bool, cells))
        elif len(cells) > 4 and cells[3] in ("buy", "sell") and cells[4] in ("in", "out"):
            if layout := _BY_WIDTH.get(width):
                return _cells(table, rows[start:], [*layout, "comment"], by_position=True)
            break
    return None


def _cells(table: Table, rows: Sequence[Row], names: list[str], by_position: bool) -> DealCells:
    """Pass over titles and totals, and the open positions and orders that may follow."""
    lines, deals, totals, ended = [], [], [], False
    profit = names.index("profit")
    pick, blanks = itemgetter(*map(names.index, ("time", "type", "direction"))), [""] * len(names)
    for line, cells in rows:
        time, side, direction = pick(cells + blanks)
        side, direction = plain(side), plain(direction)
        # Another table has its volume where this has the direction, and that may well be 1.
        is_trade = side in SIDES and direction in DIRECTIONS and direction.isalpha()
        if is_trade or (not ended and _DATED.search(time) and sum(map(bool, cells)) > 2):
            lines.append(line)
            deals.append(cells)
            ended = False
        elif deals and _is_heading(cells):
            ended = direction not in ("direction", "entry")
        elif not ended and is_total(cells, profit):
            totals.append(Total(line, len(deals), cells[profit]))
    table.lines = np.array(lines, np.int64)
    last = max(at for at, name in enumerate(names) if name in (*_NEEDED, *_COSTS))
    table.check_widths(deals, last + 1, len(names), FIX)
    columns = zip(names, zip_longest(*deals, fillvalue=""), strict=False)
    return DealCells(dict(columns), totals, by_position)


def _is_heading(cells: Sequence[str]) -> bool:
    return not any(cell[:1].isdigit() for cell in cells) and sum(map(bool, cells)) >= len(_NEEDED)
