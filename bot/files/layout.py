"""How a text file is laid out, judged from its first lines."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

from bot.errors import InputError
from bot.files.numbers import decimal_mark
from bot.files.table import PRICES, Table, match_headings, pick_columns
from bot.files.times import CLOCK

_SEPARATORS = "\t;,| "
_HEADER_WITHIN = 100
_STARTS_WITH_DATE = re.compile(r"\d{8}|\d+[-./]\d+[-./]\d")


class Layout(NamedTuple):
    """`start` counts the lines above the data, and `width` the fields of a row."""

    separator: str
    start: int
    width: int
    columns: dict[str, int]
    decimal: str


def split(line: str, separator: str) -> list[str]:
    if '"' not in line and separator != " ":
        return [cell.strip() for cell in line.split(separator)]
    line = line[: csv.field_size_limit()].strip(" ")
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def find_layout(table: Table, lines: list[str], needed: Sequence[str]) -> Layout:
    separator, start, headings = _find_headings(table, lines[:_HEADER_WITHIN], needed)
    columns = pick_columns(headings, needed, f"{table.source}, line {max(start, 1)}")
    at = [columns[name] for name in needed]
    rows = (split(line, separator) for line in lines[start : start + 200])
    prices = [row[i] for row in rows if len(row) > max(at) for i in at]
    if (decimal := decimal_mark(prices)) == ",":
        example = next(price for price in prices if "," in price)
        table.notes.append(f"The comma in {example!r} is read as a decimal mark.")
    return Layout(separator, start, len(headings), columns, decimal)


def _find_headings(
    table: Table, lines: list[str], needed: Sequence[str]
) -> tuple[str, int, list[str]]:
    """Take the line above the data that names most columns, or else name them by position."""
    most, header = 1, None
    for at, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = split(line[:10_000], separator)
            numeric = sum(cell[:1].isdigit() for cell in cells)
            if numeric > len(needed) and _STARTS_WITH_DATE.match(cells[0]):
                # A title such as "Date and time of export" is no header.
                if header and (header[0] == separator or most > len(needed)):
                    return header
                return separator, at, _by_position(table, cells, needed)
            if (known := len({at[0] for at in match_headings(cells).values()})) > most:
                most, header = known, (separator, at + 1, cells)
    if header:
        return header
    raise InputError(
        f"{table.source}: found no table with time, {', '.join(needed)} in the first "
        f"{_HEADER_WITHIN} lines. Save it as CSV, with those headings."
    )


def _by_position(table: Table, cells: list[str], needed: Sequence[str]) -> list[str]:
    stamp = ["date", "time"] if CLOCK.fullmatch(cells[1]) and ":" not in cells[0] else ["time"]
    values = sum(map(bool, cells[len(stamp) :]))
    if needed == PRICES:
        # Chart Save ends at the sixth value and the Bars export at the seventh.
        known = values if values == 6 or (values, len(stamp)) == (7, 2) else min(values, 5)
        names = [*stamp, *(*PRICES, "tick volume", "volume", "spread")[:known]]
    elif values <= 3:
        names = [*stamp, *needed]
    else:
        raise InputError(f"{table.source}: no header says which columns are bid and ask. Add one.")
    table.notes.append(f"No header found: the columns are read as {', '.join(names)}.")
    return names + [""] * (len(cells) - len(names))
