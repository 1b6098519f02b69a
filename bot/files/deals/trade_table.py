"""Where a table of trades lies in a file, and which of its rows are trades, money or totals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from bot.errors import InputError
from bot.files.deals.headings import (
    OF_A_CLOSED_TRADE,
    OF_AN_EVENT,
    OF_AN_OPEN_TRADE,
    Headings,
    plain,
    read_headings,
)
from bot.files.deals.layout import FIX, Total, is_total
from bot.files.sheets import Row
from bot.files.table import Table
from bot.market.symbols import Side

EVENT = re.compile(
    r"(entry|exit)(long|short)|close(by|atstop)?|sl|tp|modify|delete|swap(open|close)"
)
PENDING = re.compile(r"(buy|sell)(limit|stop|stoplimit)")
_UNFILLED = re.compile(r"pending|cancel|expired|deleted|rejected")
SIDE_WORDS = {
    **dict.fromkeys(("buy", "long", "bought", "b", "l"), Side.BUY),
    **dict.fromkeys(("sell", "short", "sold", "s"), Side.SELL),
}
_SUMMARY = re.compile(r"(?i).*:$|(grand |sub)?total|average|avg|mean")
_DATED = re.compile(r"\d([-./])\w+\1\d|\d:\d\d|\d [A-Za-z]{3,} \d|^\d{8,}$|^[3-6]\d{4}([.,]\d+)?$")


@dataclass
class TradeTable:
    """`cells` has each row's cells by column name."""

    headings: Headings
    has_events: bool  # a row is one opening, change or closing, and not a whole trade
    lines: list[int] = field(default_factory=list)
    cells: list[dict[str, str]] = field(default_factory=list)
    totals: list[Total] = field(default_factory=list)

    @property
    def profit_column(self) -> str:
        return next(name for name in ("net", "gross", "profit") if name in self.headings.places)


def find_trades(table: Table, rows: Sequence[Row]) -> TradeTable | None:
    """Gather the rows of the closed trades, and those of any table of open trades."""
    sections = _sections(rows)
    for headings, body in sections:
        has_events = _has_events(headings, body)
        if not headings.lacks(OF_AN_EVENT if has_events else OF_A_CLOSED_TRADE):
            found = TradeTable(headings, has_events)
            break
    else:
        return None
    for headings, body in sections:
        if headings.words == found.headings.words:
            _take(table, found, headings, body)
        elif has_events or headings.lacks(["profit"]):
            continue
        elif not headings.lacks(["close time"]):
            raise InputError(
                f"{table.source}, {table.unit} {headings.line}: these headings differ from those "
                f"at {table.unit} {found.headings.line}. Give one table of closed trades."
            )
        elif not headings.lacks(OF_AN_OPEN_TRADE):
            _take(table, found, headings, body)
    return found if found.cells else None


def missing_columns(table: Table, rows: Sequence[Row]) -> InputError | None:
    """Say what the likeliest table lacks."""
    if not (sections := _sections(rows)):
        return None
    headings, body = max(sections, key=lambda one: (_has_deals(one[1]), len(one[0].places)))
    needed: Sequence[str] = OF_A_CLOSED_TRADE
    looks_like_events = {"signal", "#"} & set(headings.words) and headings.lacks(["close time"])
    if (looks_like_events and "close_price" not in headings.places) or _has_events(headings, body):
        needed = OF_AN_EVENT
    elif _has_deals(body):
        needed = ("time", "type", "direction", "volume", "price", "profit")
    is_deals = "direction" in needed
    missing = [n for n in needed if n not in headings.words] if is_deals else headings.lacks(needed)
    if not missing and body and not any(any(_types(headings, cells)) for _, cells in body):
        return InputError(f"{table.source}: the type column is empty. {FIX}")
    if not missing:
        return None
    has = ", ".join(filter(None, headings.cells))
    return InputError(
        f"{table.source}, {table.unit} {headings.line}: no {' or '.join(missing)} column among "
        f"{has!r:.200}. This table needs {', '.join(needed)}."
    )


def _sections(rows: Sequence[Row]) -> list[tuple[Headings, list[Row]]]:
    sections = list[tuple[Headings, list[Row]]]()
    filled = [row for row in rows if any(row[1])]
    for (line, cells), (_, below) in pairwise([*filled, (0, [])]):
        if headings := read_headings(line, cells, below):
            sections.append((headings, []))
        elif sections:
            sections[-1][1].append((line, cells))
    return [(_with_sides(headings, body), body) for headings, body in sections]


def _with_sides(headings: Headings, body: Sequence[Row]) -> Headings:
    """Long or Short may stand under Position, and Direction may be that of the trend."""
    if not _has_events(headings, body):
        for at in headings.side_candidates():
            if any(plain(cells[at]) in SIDE_WORDS for _, cells in body if at < len(cells)):
                return headings if at == headings.places.get("side") else headings.with_side_at(at)
    return headings


def _has_deals(body: Sequence[Row]) -> bool:
    return any("in" in cells or "out" in cells for _, cells in body)


def _has_events(headings: Headings, body: Sequence[Row]) -> bool:
    if "close_price" in headings.places:
        return False
    return any(
        EVENT.fullmatch(plain(cell)) for _, cells in body for cell in _types(headings, cells)
    )


def _types(headings: Headings, cells: list[str]) -> list[str]:
    at = headings.places.get("side")
    return cells if at is None else cells[at : at + 1]


def _take(table: Table, found: TradeTable, headings: Headings, body: Sequence[Row]) -> None:
    where = f"{table.source}, {table.unit}"
    if twice := headings.twice():
        raise InputError(f"{where} {headings.line}: two columns are headed {twice}. Keep one.")
    is_open = headings.words != found.headings.words
    width, last = len(headings.cells), headings.places.get(found.profit_column, 0)
    above = None  # the trade on the row before
    for line, cells in body:
        named = {name: cells[at] for name, at in headings.places.items() if at < len(cells)}
        if _is_unfilled(named, found.profit_column):
            above = None
        elif _is_signals_total(named) and last < len(cells):
            found.totals.append(Total(line, len(found.cells), cells[last]))
        elif _is_data(named, cells):
            is_short = len(cells) <= last and not found.has_events and not is_open
            if any(cells[width:]) or (is_short and plain(named.get("side", "")) in ("buy", "sell")):
                raise InputError(
                    f"{where} {line}: expected {width} fields and found {len(cells)}. {FIX}"
                )
            found.lines.append(line)
            found.cells.append(above := named | {"status": "open"} if is_open else named)
        elif not is_open and is_total(cells, last):
            found.totals.append(Total(line, len(found.cells), cells[last]))
        elif headings.word("symbol") == "item" and above and not any(cells[:9]):
            _take_remark(above, cells[9:])


def _is_data(named: dict[str, str], cells: list[str]) -> bool:
    """A row with only a part of a trade counts too, so that it is refused and not lost."""
    filled, word = list(filter(None, cells)), plain(named.get("side", ""))
    is_typed = word in SIDE_WORDS or bool(EVENT.fullmatch(word))
    is_dated = any(_DATED.search(named.get(name, "")) for name in ("open_time", "open_date"))
    if len(filled) < 3 or (_SUMMARY.match(filled[0]) and not (is_typed and is_dated)):
        return False
    prices = (named.get(name, "") for name in ("open_price", "close_price"))
    return is_typed or is_dated or all(re.search("[1-9]", price) for price in prices)


def _is_signals_total(named: dict[str, str]) -> bool:
    """An MQL5 signal may end with its totals, in the form of a trade that has no prices."""
    return plain(named.get("symbol", "")) in ("profit", "summary") and not named.get("open_price")


def _is_unfilled(named: dict[str, str], profit: str) -> bool:
    """Find an order that was never filled, or the exit that TradingView gives an open trade."""
    word = plain(named.get("side", ""))
    if word.startswith("exit"):
        stamp = named.get("open_time") or named.get("open_date", "")
        return plain(stamp) in ("", "open") or plain(named.get("comment", "")) == "open"
    is_order = PENDING.fullmatch(word) or _UNFILLED.search(plain(named.get("status", "")))
    return word == "delete" or bool(is_order and not re.search("[1-9]", named.get(profit, "")))


def _take_remark(trade: dict[str, str], cells: list[str]) -> None:
    """An MT4 statement may give a trade's magic number and comment on the row below it."""
    if any(cells[:2]) and not any(cells[2:]):
        trade["magic"] = cells[0] if cells[0].isdigit() else ""
        trade["comment"] = " ".join(cells).removeprefix(trade["magic"]).strip()
