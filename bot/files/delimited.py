"""Bars or ticks from delimited text, read a block at a time so that long files stay small."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np

from bot.errors import InputError
from bot.files.layout import Layout, find_layout, split
from bot.files.numbers import number
from bot.files.sheets import is_workbook, worksheets
from bot.files.storage import decode
from bot.files.table import FIX, TEXT_COLUMNS, Table, as_bytes

_BLOCK = 1 << 18
_WHOLE_LINES = re.compile(rf"(?s).{{1,{_BLOCK}}}[^\r\n]*\r*\n?")


def read_text(path: Path, needed: Sequence[str]) -> Table:
    return _read_lines(Table(str(path)), _blocks(decode(path.read_bytes())), needed)


def read_workbook(path: Path, needed: Sequence[str]) -> Table:
    """Read the sheet that holds the table as if it had been saved as text."""
    texts = _sheets_as_text(path)
    found = [name for name, text in texts.items() if _has_columns(text, needed)]
    if len(found) > 1:
        raise InputError(f"{path}: the sheets {found} all hold prices. Save one as its own file.")
    text = texts[found[0]] if found else max(texts.values(), key=len, default="")
    return _read_lines(Table(str(path), "row"), _blocks(text), needed)


def has_columns(path: Path, needed: Sequence[str]) -> bool:
    if is_workbook(path):
        return any(_has_columns(text, needed) for text in _sheets_as_text(path).values())
    with path.open("rb") as file:
        return _has_columns(decode(file.read(_BLOCK)), needed)


def _has_columns(text: str, needed: Sequence[str]) -> bool:
    try:
        find_layout(Table(""), next(_blocks(text), []), needed)
    except InputError:
        return False
    return True


def _sheets_as_text(path: Path) -> dict[str, str]:
    return {name: "\n".join(map("\t".join, rows)) for name, rows in worksheets(path).items()}


def _blocks(text: str) -> Iterator[list[str]]:
    return (block[0].splitlines() for block in _WHOLE_LINES.finditer(text))


def _read_lines(table: Table, blocks: Iterator[list[str]], needed: Sequence[str]) -> Table:
    head = next(blocks, [])
    layout = find_layout(table, head, needed)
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
    rows = [split(line, layout.separator) for line in lines]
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
