"""Where the Deals table lies among a report's other tables, and which column is which."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bot.errors import InputError
from bot.files.workbook import Row
from bot.market.account import DealKind
from bot.market.symbols import Side

# A report writes words, which stay English in every language; `history_deals_get` gives numbers.
SIDES = {"buy": Side.BUY, "0": Side.BUY, "sell": Side.SELL, "1": Side.SELL}
DIRECTIONS = {
    **dict.fromkeys(("in", "0"), DealKind.ENTRY),
    **dict.fromkeys(("out", "1", "outby", "3"), DealKind.EXIT),
    **dict.fromkeys(("inout", "2"), DealKind.REVERSAL),
}

_NEEDED = ("time", "symbol", "type", "direction", "volume", "price", "profit")
_OPTIONAL = ("date", "deal", "order", "position", "magic", "reason", "balance")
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

Record = dict[str, str]


class DealTable(NamedTuple):
    lines: list[int]
    records: list[Record]
    by_position: bool  # its headings were not understood


def plain(cell: str) -> str:
    """A code is the same as 1 or as 1.0, which pandas writes for a column with a gap in it."""
    return re.sub(r"[.,]0+$|[\W_]", "", cell.lower())


def find_table(rows: Sequence[Row], where: str) -> DealTable | None:
    """`where` names the file and its unit, as in "report.csv, line"."""
    for at, (line, cells) in enumerate(rows):
        if len(cells) >= len(_NEEDED) and _is_text(cells):
            names = [_SYNONYMS.get(word, word) for word in map(plain, cells)]
            if set(_NEEDED) <= set(names):
                known = [n if n in (*_NEEDED, *_OPTIONAL, *_COSTS) else "" for n in names]
                if twice := next((n for n in known if n and known.count(n) > 1), None):
                    raise InputError(f"{where} {line}: two columns are headed {twice}. Keep one.")
                return DealTable(*_records(rows[at + 1 :], known, where), by_position=False)
    return _without_headings(rows, where)


def _without_headings(rows: Sequence[Row], where: str) -> DealTable | None:
    """In another language, the width of the headings above the first deal gives the layout."""
    start, width = 0, 0
    for at, (_, cells) in enumerate(rows):
        if _is_heading(cells):
            start, width = at + 1, sum(map(bool, cells))
        elif len(cells) > 4 and cells[3] in ("buy", "sell") and cells[4] in ("in", "out"):
            if layout := _BY_WIDTH.get(width):
                names = [*layout, ""]
                return DealTable(*_records(rows[start:], names, where), by_position=True)
            break
    return None


def _records(
    rows: Sequence[Row], names: Sequence[str], where: str
) -> tuple[list[int], list[Record]]:
    """Pass over titles and totals, and the open positions and orders that may follow."""
    lines, records, ended = [], list[Record](), False
    last = max(at for at, name in enumerate(names) if name in (*_NEEDED, *_COSTS))
    for line, cells in rows:
        record = dict(zip(names, [*cells, *[""] * len(names)], strict=False))
        side, direction = plain(record["type"]), plain(record["direction"])
        # Another table has its volume where this has the direction, and that may well be 1.
        is_trade = side in SIDES and direction in DIRECTIONS and direction.isalpha()
        is_dated = re.search(r"\d[-./: ]\w+[-./:, ]+\d|\d{8}|\d:\d\d", record["time"])
        if is_trade or (is_dated and not ended and sum(map(bool, cells)) > 2):
            if len(cells) <= last or any(cells[len(names) :]):
                raise InputError(
                    f"{where} {line}: expected {len(names)} fields and found {len(cells)}. "
                    "Correct it, or save the report again."
                )
            lines.append(line)
            records.append(record)
            ended = False
        elif records and _is_heading(cells):
            ended = direction not in ("direction", "entry")
    return lines, records


def _is_text(cells: Sequence[str]) -> bool:
    return not any(cell[:1].isdigit() for cell in cells)


def _is_heading(cells: Sequence[str]) -> bool:
    return _is_text(cells) and sum(map(bool, cells)) >= len(_NEEDED)
