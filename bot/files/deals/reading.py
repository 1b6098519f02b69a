"""Deals from a saved report."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bot.errors import InputError
from bot.files.deals.columns import DIRECTIONS, SIDES, DealTable, Record, find_table, plain
from bot.files.deals.sheets import sheets
from bot.files.layout import number
from bot.files.table import Table
from bot.files.times import DateOrder, parse_times
from bot.files.workbook import is_workbook
from bot.market.account import Deal, DealKind
from bot.market.symbols import Side

MOST_DEALS = 100_000
_FIX = "Correct it, or save the report again."
_CHARGE = re.compile(r"commission|charge|correction|interest|dividend|tax|^(4|5|[7-9]|1[0125-7])$")
_REOPENED = ("7", "8", "9")  # reasons: rollover, variation margin, split


def read_deals(path: Path, date_order: DateOrder | None = None) -> tuple[list[Deal], list[str]]:
    """Return the deals, oldest first, and notes. An id that the file does not give is 0."""
    table = Table(str(path), unit="row" if is_workbook(path) else "line")
    where = f"{path}, {table.unit}"
    found = next(filter(None, (find_table(rows, where) for rows in sheets(path))), None)
    if found is None or not found.records:
        raise InputError(
            f"{path}: found no deals under the headings Time, Symbol, Type, Direction, Volume, "
            "Price and Profit. Give an MT5 report as .xlsx, .html or .csv, with its Deals table."
        )
    check_count(len(found.records), str(path))
    table.lines = np.array(found.lines)
    for name in {"date", "time"} & set(found.records[0]):
        table.columns[name] = np.array([row[name][:48].encode() for row in found.records], "S")
    times, decimal = (parse_times(table, date_order) // 1000).tolist(), _decimal(found.records)
    deals, balances = [], []
    for row, (record, time) in enumerate(zip(found.records, times, strict=True)):
        try:
            deals.append(_deal(record, time, decimal))
            balances.append(_number(record, "balance", decimal, math.nan))
        except ValueError as error:
            raise table.error(row, f"{error}. {_FIX}") from None
    rows = _in_order(table, deals, balances)
    _check_balance(table, found, [(row, deals[row], balances[row]) for row in rows])
    if missing := [name for name in ("commission", "swap") if name not in found.records[0]]:
        table.notes.append(f"{path.name} has no {' or '.join(missing)} column, so none is counted.")
    return [deals[row] for row in rows], table.notes


def check_count(count: int, source: str) -> None:
    if count > MOST_DEALS:
        raise InputError(
            f"{source}: {count:,} deals are over the limit of {MOST_DEALS:,}. "
            "Save a report of a shorter period."
        )


def _decimal(records: Sequence[Record]) -> str:
    """Volumes and money have at most two decimals as a rule, so their marks group no thousands."""
    cells = (record[name] for record in records for name in ("volume", "price", "profit"))
    marks = [found[1] for cell in cells if (found := re.search(r"([.,])(\d\d?|\d{4,})$", cell))]
    return "," if marks.count(",") > marks.count(".") else "."


def _number(record: Record, name: str, decimal: str, empty: float | None = 0.0) -> float:
    cell = record.get(name, "")
    size = re.sub(r"^[-\N{MINUS SIGN}] ?|^\((.*)\)$", r"\1", cell)
    try:
        value = number(size, decimal)
    except ValueError:
        value = math.inf
    if math.isnan(value) and empty is not None:
        return empty
    if not abs(value) < 1e18:
        raise ValueError(f"{name} is {cell!r:.40}, which is not a number")
    return value if size == cell else -value


def _deal(record: Record, time: int, decimal: str) -> Deal:
    kind, direction = _kind(record), plain(record["direction"])
    is_trade = kind in (*DIRECTIONS.values(), DealKind.ROLLOVER)
    lots, price = (_number(record, name, decimal) for name in ("volume", "price"))
    if is_trade and not (lots > 0 and price > 0 and record["symbol"]):
        raise ValueError("a trade needs a symbol, and a volume and a price above zero")
    gain = _number(record, "profit", decimal, None if kind is DealKind.EXIT else 0.0)
    fees = _number(record, "commission", decimal) + _number(record, "fee", decimal)
    return Deal(
        ticket=int(_number(record, "deal", decimal)),
        order=int(_number(record, "order", decimal)),
        position_id=int(_number(record, "position", decimal)),
        symbol=record["symbol"],
        kind=kind,
        side=SIDES.get(plain(record["type"]), Side.BUY),
        magic=_magic(record.get("magic", "")),
        time=time,
        lots=lots,
        price=price,
        net=gain + fees + _number(record, "swap", decimal),
        commission=-fees,
        price_gain=gain,
        reason="opposite" if direction in ("outby", "3") else "",
    )


def _magic(cell: str) -> int:
    """A magic number may have more digits than a float holds."""
    if not (found := re.fullmatch(r"(\d{0,20})([.,]0+)?", cell)):
        raise ValueError(f"magic is {cell!r:.40}, which is not a whole number")
    return int(found[1] or 0)


def _kind(record: Record) -> DealKind:
    word, direction = plain(record["type"]), plain(record["direction"])
    if word in SIDES:
        if direction not in DIRECTIONS:
            raise ValueError(
                f"direction is {record['direction']!r:.40}, not in, out, in/out or out by"
            )
        is_reopened = plain(record.get("reason", "")) in _REOPENED
        return DealKind.ROLLOVER if is_reopened else DIRECTIONS[direction]
    if "cancel" in word or word in ("13", "14"):
        return DealKind.CANCELLED
    if _CHARGE.search(word):
        return DealKind.CHARGE
    if not word or (record["symbol"] and direction.isalpha()):
        raise ValueError(f"type is {record['type']!r:.40}, not buy, sell or balance")
    return DealKind.TRANSFER


def _in_order(table: Table, deals: Sequence[Deal], balances: Sequence[float]) -> list[int]:
    """Sort the rows, and take once a deal that two joined reports both hold."""
    rows = list(range(len(deals)))[:: -1 if deals[0].time > deals[-1].time else 1]
    rows.sort(key=lambda row: (deals[row].time, deals[row].ticket))
    first, repeated = dict[int, int](), _repeats_without_ids(table, deals, balances)
    for row in rows:
        if (ticket := deals[row].ticket) and (other := first.setdefault(ticket, row)) != row:
            if deals[other] != deals[row]:
                raise table.error(
                    row,
                    f"deal {ticket} is also at {table.unit} {table.lines[other]}, with other "
                    "values. Give one report at a time, with its deal numbers in full.",
                )
            repeated[row] = True
    table.note(repeated, "Repeated deals are left out")
    return [row for row in rows if not repeated[row]]


def _repeats_without_ids(
    table: Table, deals: Sequence[Deal], balances: Sequence[float]
) -> NDArray[np.bool_]:
    """Tell repeated rows from twin deals by the balance, which a true second deal would move."""
    repeated = np.zeros(len(deals), np.bool_)
    keys = {
        row: (deal, None if math.isnan(balance) else balance)
        for row, (deal, balance) in enumerate(zip(deals, balances, strict=True))
        if not deal.ticket
    }
    suspect = {key for key in keys.values() if key[0].net or key[1] is None}
    if all(count == 1 for key, count in Counter(keys.values()).items() if key in suspect):
        return repeated
    # Where time turns back, another report starts. It repeats what the earlier ones hold.
    steps = np.diff([deal.time for deal in deals], prepend=deals[0].time)
    turns = steps < 0 if np.sign(steps).sum() >= 0 else steps > 0
    reports = turns.cumsum().tolist()
    kept, seen, first = Counter[object](), Counter[object](), dict[object, int]()
    for row, key in keys.items():
        seen[reports[row], key] += 1
        if key[1] is not None and seen[reports[row], key] <= kept[key]:
            repeated[row] = True
        elif key in suspect and kept[key]:
            raise table.error(
                row,
                f"this deal is the same as at {table.unit} {table.lines[first[key]]}, and has no "
                "deal number. Delete it if it is a repeat, or save the table with its Deal column.",
            )
        else:
            kept[key] += 1
            first.setdefault(key, row)
    return repeated


def _check_balance(table: Table, found: DealTable, rows: list[tuple[int, Deal, float]]) -> None:
    """The report's own running balance shows a lost row, or a column read as another."""
    broken = np.zeros(len(table.lines), np.bool_)
    for (_, _, before), (row, deal, after) in pairwise(rows):
        broken[row] = deal.kind is not DealKind.TRANSFER and abs(after - before - deal.net) > 0.015
    if found.by_position and (broken.mean() > 0.1 or any(math.isnan(row[2]) for row in rows)):
        raise InputError(
            f"{table.source}: its columns, read in MT5's usual order, do not add up to its "
            "balance. Set View > Languages to English, and save the report again."
        )
    table.note(broken, "The balance does not follow from the deals, so some may be missing")
