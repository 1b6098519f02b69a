"""Bars or ticks from delimited text, read a block at a time so that long files stay small."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bot.errors import InputError
from bot.files.numbers import decimal_mark, number
from bot.files.sheets import worksheets
from bot.files.storage import decode
from bot.files.table import (
    FIX,
    PRICES,
    TEXT_COLUMNS,
    MissingColumnsError,
    Table,
    as_bytes,
    match_headings,
    pick_columns,
)
from bot.files.times import CLOCK

_BLOCK = 1 << 18
_WHOLE_LINES = re.compile(rf"(?s).{{1,{_BLOCK}}}[^\r\n]*\r*\n?")
_SEPARATORS = "\t;,| "
_HEADER_WITHIN = 100
_STARTS_WITH_DATE = re.compile(r"\d{8}|\d+[-./]\d+[-./]\d")


class Layout(NamedTuple):
    """How the text is laid out. `start` counts the lines above the data, `width` a row's fields."""

    separator: str
    start: int
    width: int
    columns: dict[str, int]
    decimal: str


def read_text(path: Path, needed: Sequence[str]) -> Table:
    return _read_lines(Table(str(path)), _blocks(decode(path.read_bytes())), needed)


def read_workbook(path: Path, needed: Sequence[str]) -> Table:
    """Read the sheet that holds the table as if it had been saved as text."""
    texts = {name: "\n".join(map("\t".join, rows)) for name, rows in worksheets(path).items()}
    found = [name for name, text in texts.items() if _has_columns(text, needed)]
    if len(found) > 1:
        raise InputError(f"{path}: the sheets {found} all hold prices. Save one as its own file.")
    text = texts[found[0]] if found else max(texts.values(), key=len, default="")
    return _read_lines(Table(str(path), "row"), _blocks(text), needed)


def _has_columns(text: str, needed: Sequence[str]) -> bool:
    try:
        _find_layout(Table(""), next(_blocks(text), []), needed)
    except InputError:
        return False
    return True


def _blocks(text: str) -> Iterator[list[str]]:
    return (block[0].splitlines() for block in _WHOLE_LINES.finditer(text))


def _read_lines(table: Table, blocks: Iterator[list[str]], needed: Sequence[str]) -> Table:
    head = next(blocks, [])
    layout = _find_layout(table, head, needed)
    # Numbers go into growing buffers, as many small arrays would leave holes in memory.
    numbers, texts = defaultdict[str, bytearray](bytearray), defaultdict[str, list[Any]](list)
    kept, remarks, first = bytearray(), list[int](), layout.start + 1
    for lines in chain([head[layout.start :]], blocks):
        part = Table(table.source, table.unit, np.arange(first, first + len(lines), dtype=np.int64))
        if not _read_clean(part, lines, layout):
            remarks += _read_by_cell(part, lines, layout)
        for name, column in part.columns.items():
            if name in TEXT_COLUMNS:
                texts[name].append(column)
            else:
                numbers[name] += column.tobytes()
        kept += part.lines.tobytes()
        first += len(lines)
    table.lines = np.frombuffer(kept, np.int64)
    table.columns = {name: np.frombuffer(values) for name, values in numbers.items()}
    table.columns |= {name: np.concatenate(parts) for name, parts in texts.items()}
    if remarks:
        table.notes.append(
            f"Lines of text among the data are left out ({len(remarks):,}, "
            f"first at line {remarks[0]})."
        )
    return table


def _read_clean(part: Table, lines: list[str], layout: Layout) -> bool:
    """Fill `part` at numpy's speed, if every line is a full row of plain numbers."""
    fields = [(f"unused{at}", "U1") for at in range(layout.width)]
    for name, at in layout.columns.items():
        fields[at] = (name, "S48" if name in TEXT_COLUMNS else "f8")
    if layout.decimal == "." and lines and all(lines) and all(map(str.isascii, lines)):
        with suppress(ValueError):
            rows = np.loadtxt(
                lines, fields, comments=None, delimiter=layout.separator, quotechar='"', ndmin=1
            )
            for name in layout.columns:
                part.columns[name] = as_bytes(rows[name]) if name in TEXT_COLUMNS else rows[name]
            stamps = rows["date" if "date" in layout.columns else "time"]
            return len(rows) == len(lines) and bool(np.char.isdigit(stamps.astype("S1")).all())
    return False


def _read_by_cell(part: Table, lines: list[str], layout: Layout) -> list[int]:
    """Fill `part` from lines of any kind, and return the numbers of those that are remarks."""
    rows = [_split(line, layout.separator) for line in lines]
    filled, is_remark = (np.array(list(map(test, rows)), np.bool_) for test in (any, _is_remark))
    remarks: list[int] = part.lines[filled & is_remark].tolist()
    part.lines, data = part.lines[~is_remark], list(compress(rows, ~is_remark))
    part.check_widths(data, max(layout.columns.values()) + 1, layout.width, FIX)
    for name, at in layout.columns.items():
        cells = [row[at] for row in data]
        if name in TEXT_COLUMNS:
            part.columns[name] = as_bytes(cells)
        else:
            read = partial(number, name, layout.decimal)
            part.columns[name] = np.array(part.convert(cells, read, FIX), np.float64)
    return remarks


def _is_remark(cells: list[str]) -> bool:
    """An empty row, a repeated header, units, a footer or a totals row."""
    first = cells[0].lower() if cells else ""
    return first.startswith("total") or not any(cell[:1].isdigit() for cell in cells)


def _split(line: str, separator: str) -> list[str]:
    if '"' not in line and separator != " ":
        return [cell.strip() for cell in line.split(separator)]
    line = line[: csv.field_size_limit()].strip(" ")
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _find_layout(table: Table, lines: list[str], needed: Sequence[str]) -> Layout:
    separator, start, headings = _find_headings(table, lines[:_HEADER_WITHIN], needed)
    columns = pick_columns(headings, needed, f"{table.source}, line {max(start, 1)}")
    at = [columns[name] for name in needed]
    rows = (_split(line, separator) for line in lines[start : start + 200])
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
            cells = _split(line[:10_000], separator)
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
    raise MissingColumnsError(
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
