"""Deals from MT5's Deals table, which has a row for each."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from bot.errors import InputError
from bot.files.deals.headings import plain
from bot.files.deals.history_file import MAY_BE_MISSING
from bot.files.deals.layout import CHARGE, DIRECTIONS, FIX, SIDES, DealCells
from bot.files.deals.levels import reason_in, with_levels
from bot.files.deals.positions import with_starting_balance
from bot.files.deals.totals import check_summary, check_totals_rows
from bot.files.numbers import amounts_decimal_mark, number
from bot.files.sheets import Row
from bot.files.table import Table, as_bytes
from bot.files.times import DateOrder, parse_times
from bot.market.account import Deal, DealKind
from bot.market.symbols import Side

_IDS, _AMOUNTS = ("deal", "order", "position"), ("volume", "price", "profit")
_REOPENED = ("7", "8", "9")  # reasons: rollover, variation margin, split


def read_deals_table(
    table: Table,
    found: DealCells,
    sheet: Sequence[Row],
    stated: Mapping[str, str],
    date_order: DateOrder | None,
    symbol: str,
) -> list[Deal]:
    """`symbol` is for a table with no such column."""
    table.columns = {n: as_bytes(found.columns[n]) for n in {"date", "time"} & set(found.columns)}
    table.columns["time"] = parse_times(table, date_order) // 1000
    cells = defaultdict[str, Sequence[str]](lambda: [""] * len(table.lines), found.columns)
    if symbol:
        cells["symbol"] = [symbol if plain(word) in SIDES else "" for word in cells["type"]]
    deals = with_levels(_deals(table, cells), cells["comment"], sheet)
    rows = _in_order(table, deals)
    _check_balance(table, deals, rows, found.by_position)
    profits, is_earned = table.columns["profit"], [d.kind is not DealKind.TRANSFER for d in deals]
    check_totals_rows(table, found.totals, [profits * is_earned, profits])
    deals = [deals[row] for row in rows]
    _check_summary(table, stated, deals)
    if missing := [name for name in ("commission", "swap") if name not in found.columns]:
        table.notes.append(f"There is no {' or '.join(missing)} column, so none is counted.")
    return with_starting_balance(deals, float(table.columns["balance"][rows[0]]) - deals[0].net)


def _check_summary(table: Table, stated: Mapping[str, str], deals: Sequence[Deal]) -> None:
    """MT5 counts a trade for each deal that closes something."""
    earned = sum(deal.net for deal in deals if deal.kind is not DealKind.TRANSFER)
    traded = sum(deal.net for deal in deals if deal.kind.is_trade)
    closings = sum(deal.kind in (DealKind.EXIT, DealKind.REVERSAL) for deal in deals)
    check_summary(table, stated, [earned, traded], [closings])


def _deals(table: Table, cells: Mapping[str, Sequence[str]]) -> list[Deal]:
    """Make a deal of each row, and leave the columns of numbers in `table`."""
    decimal = amounts_decimal_mark(chain(*(cells[name] for name in _AMOUNTS)))
    for name in (*_IDS, *_AMOUNTS, "commission", "fee", "swap", "balance"):
        values = np.array(table.convert(cells[name], partial(number, name, decimal), FIX))
        table.columns[name] = values
        table.refuse(np.abs(values) >= 1e18, f"{name} is '{{{name}}}', which is no amount. {FIX}")
    words = list(zip(*(cells[n] for n in ("type", "direction", "reason", "symbol")), strict=True))
    kinds = table.convert(words, lambda row: _kind(*row), FIX)
    value = {name: np.nan_to_num(column) for name, column in table.columns.items()}
    sound = (value["volume"] > 0) & (value["price"] > 0) & np.array([*map(bool, cells["symbol"])])
    table.refuse(
        np.array([kind.is_trade for kind in kinds]) & ~sound,
        f"a trade needs a symbol, and a volume and a price above zero. {FIX}",
    )
    is_exit = np.array([kind is DealKind.EXIT for kind in kinds])
    table.refuse(is_exit & np.isnan(table.columns["profit"]), f"profit has no value. {FIX}")
    fees = value["commission"] + value["fee"]
    fields = (  # in the order of `Deal`
        *(value[name].astype(np.int64).tolist() for name in _IDS),
        cells["symbol"],
        kinds,
        [SIDES.get(plain(word), Side.BUY) for word in cells["type"]],
        table.convert(cells["magic"], _magic, FIX),
        *(value[name].tolist() for name in ("time", "volume", "price")),
        (value["profit"] + fees + value["swap"]).tolist(),
        (-fees).tolist(),
        value["profit"].tolist(),
        list(map(_reason, cells["direction"], cells["comment"])),
    )
    return list(map(Deal, *fields))


def _reason(direction: str, comment: str) -> str:
    return "opposite" if plain(direction) in ("outby", "3") else reason_in(comment)


def _magic(cell: str) -> int:
    """A magic number may have more digits than a float holds."""
    if not (found := re.fullmatch(r"(\d{0,20})([.,]0+)?", cell)):
        raise ValueError(f"magic is {cell!r:.40}, which is not a whole number")
    return int(found[1] or 0)


def _kind(type_: str, direction: str, reason: str, symbol: str) -> DealKind:
    if (word := plain(type_)) in SIDES:
        if plain(direction) not in DIRECTIONS:
            raise ValueError(f"direction is {direction!r:.40}, not in, out, in/out or out by")
        return DealKind.ROLLOVER if plain(reason) in _REOPENED else DIRECTIONS[plain(direction)]
    if "cancel" in word or word in ("13", "14"):
        return DealKind.CANCELLED
    if CHARGE.search(word):
        return DealKind.CHARGE
    if not word or (symbol and plain(direction).isalpha()):
        raise ValueError(f"type is {type_!r:.40}, not buy, sell or balance")
    return DealKind.TRANSFER


def _in_order(table: Table, deals: Sequence[Deal]) -> list[int]:
    """Sort the rows, and take once a deal that two joined reports both hold."""
    rows = list(range(len(deals)))[:: -1 if deals[0].time > deals[-1].time else 1]
    rows.sort(key=lambda row: (deals[row].time, deals[row].ticket))
    first, repeated = dict[int, int](), _repeats_without_ids(table, deals)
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


def _repeats_without_ids(table: Table, deals: Sequence[Deal]) -> NDArray[np.bool_]:
    """Tell repeated rows from twin deals by the balance, which a true second deal would move."""
    repeated, balances = np.zeros(len(deals), np.bool_), table.columns["balance"].tolist()
    keys = {
        row: (deal, None if math.isnan(balance) else balance)
        for row, (deal, balance) in enumerate(zip(deals, balances, strict=True))
        if not deal.ticket
    }
    suspect = {key for key in keys.values() if key[0].net or key[1] is None}
    if all(count == 1 for key, count in Counter(keys.values()).items() if key in suspect):
        return repeated
    # Where time turns back, another report starts. It repeats what the earlier ones hold.
    steps = np.diff(table.columns["time"], prepend=deals[0].time)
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


def _check_balance(table: Table, deals: Sequence[Deal], rows: list[int], by_position: bool) -> None:
    """The report's own running balance shows a lost row, or a column read as another."""
    broken, balances = np.zeros(len(deals), np.bool_), table.columns["balance"][rows]
    nets = np.array([math.nan if deal.kind is DealKind.TRANSFER else deal.net for deal in deals])
    broken[rows[1:]] = np.abs(np.diff(balances) - nets[rows[1:]]) > 0.015
    if by_position and (broken.mean() > 0.1 or np.isnan(balances).any()):
        raise InputError(
            f"{table.source}: its columns, read in MT5's usual order, do not add up to its "
            "balance. Set View > Languages to English, and save the report again."
        )
    table.note(broken, f"The balance does not follow from the deals, so some {MAY_BE_MISSING}")
