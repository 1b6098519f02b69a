"""Delimited text, read a block at a time so that long files stay small in memory."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import webencodings
from numpy.typing import NDArray

from bot.errors import InputError
from bot.files.layout import Layout, find_layout, number, split
from bot.files.table import FIX, TEXT_COLUMNS, VOLUMES, Ints, Table
from bot.files.workbook import Row, is_workbook, worksheets

_BLOCK = 1 << 18
_LINE_END = re.compile(r"\r*\n|\r|\Z")
_TEXT = "S48"
_MULTIPLES = {"K": 1e3, "M": 1e6, "B": 1e9}


def read_text(path: Path, needed: Sequence[str]) -> Table:
    return _read_lines(Table(str(path)), webencodings.decode(path.read_bytes(), "utf-8")[0], needed)


def read_workbook(path: Path, needed: Sequence[str]) -> Table:
    """Read the sheet that holds the table as if it had been saved as text."""
    texts = _sheets_as_text(path)
    found = [name for name, text in texts.items() if _has_columns(path, text, needed)]
    if len(found) > 1:
        raise InputError(f"{path}: the sheets {found} all hold prices. Save one as its own file.")
    text = texts[found[0]] if found else max(texts.values(), key=len, default="")
    return _read_lines(Table(str(path), "row"), text, needed)


def _read_lines(table: Table, text: str, needed: Sequence[str]) -> Table:
    blocks = _blocks(text)
    head = next(blocks, [])
    layout = find_layout(table, head, needed)
    parts: dict[str, list[NDArray[Any]]] = {name: [] for name in layout.columns}
    numbers, skipped, first = [], list[int](), layout.start + 1
    for lines in chain([head[layout.start :]], blocks):
        rows = _read_clean(lines, layout)
        if rows is None:
            rows, kept = _read_by_line(table, lines, first, layout, skipped)
        else:
            kept = np.arange(first, first + len(lines), dtype=np.int64)
        numbers.append(kept)
        first += len(lines)
        for name, part in parts.items():
            part.append(_trimmed(rows[name]) if name in TEXT_COLUMNS else rows[name].copy())
    table.lines = np.concatenate(numbers)
    table.columns = {name: np.concatenate(parts.pop(name)) for name in layout.columns}
    if skipped:
        table.notes.append(
            f"Lines of text among the data are left out ({len(skipped):,}, "
            f"first at line {skipped[0]})."
        )
    return table


def has_columns(path: Path, needed: Sequence[str]) -> bool:
    if is_workbook(path):
        return any(_has_columns(path, text, needed) for text in _sheets_as_text(path).values())
    with path.open("rb") as file:
        return _has_columns(path, webencodings.decode(file.read(_BLOCK), "utf-8")[0], needed)


def _has_columns(path: Path, text: str, needed: Sequence[str]) -> bool:
    try:
        find_layout(Table(str(path)), text[:_BLOCK].splitlines(), needed)
    except InputError:
        return False
    return True


def _sheets_as_text(path: Path) -> dict[str, str]:
    return {name: _as_text(rows) for name, rows in worksheets(path, _cell_text).items() if rows}


def _as_text(rows: list[Row]) -> str:
    """Keep the empty rows, so that a line's number is its row's."""
    lines = {at: "\t".join(cells).rstrip("\t") for at, cells in rows}
    tabs = max(line.count("\t") for line in lines.values())
    full = {at: line + "\t" * (tabs - line.count("\t")) for at, line in lines.items()}
    return "\n".join(full.get(at, "") for at in range(1, rows[-1][0] + 1))


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime):
        # Times filled down a column drift by a few milliseconds.
        whole = (cell + timedelta(seconds=0.5)).replace(microsecond=0)
        near = abs(whole - cell) < timedelta(milliseconds=10) and not whole.second
        return str(whole if near else cell).removesuffix(" 00:00:00")
    return "" if cell is None else " ".join(str(cell).split())


def _blocks(text: str) -> Iterator[list[str]]:
    start = 0
    while start < len(text) and (end := _LINE_END.search(text, start + _BLOCK)):
        yield text[start : end.end()].splitlines()
        start = end.end()


def _kind(name: str) -> str:
    return _TEXT if name in TEXT_COLUMNS else "f8"


def _trimmed(cells: NDArray[np.bytes_]) -> NDArray[np.bytes_]:
    cells = np.char.strip(cells)
    return cells.astype(f"S{np.char.str_len(cells).max(initial=1)}")


def _read_clean(lines: list[str], layout: Layout) -> NDArray[np.void] | None:
    """Read at numpy's speed, if every line is a full row of plain numbers."""
    fields = [(f"unused{at}", "U1") for at in range(layout.width)]
    for name, at in layout.columns.items():
        fields[at] = (name, _kind(name))
    if layout.decimal == "." and lines and all(lines) and all(map(str.isascii, lines)):
        with suppress(ValueError):
            rows = np.loadtxt(
                lines, fields, comments=None, delimiter=layout.separator, quotechar='"', ndmin=1
            )
            stamps = rows["date" if "date" in layout.columns else "time"]
            if len(rows) == len(lines) and np.char.isdigit(stamps.astype("S1")).all():
                return rows
    return None


def _read_by_line(
    table: Table, lines: list[str], first: int, layout: Layout, skipped: list[int]
) -> tuple[NDArray[np.void], Ints]:
    rows, kept = [], []
    for at, line in enumerate(lines, first):
        cells = split(line, layout.separator)
        if not any(cells):
            continue
        if not cells[0][:1].isdigit() and _is_remark(cells):
            skipped.append(at)
            continue
        try:
            rows.append(_row(cells, layout))
        except ValueError as error:
            raise InputError(f"{table.source}, {table.unit} {at}: {error}. {FIX}") from None
        kept.append(at)
    fields = [(name, _kind(name)) for name in layout.columns]
    return np.array(rows, fields), np.array(kept, np.int64)


def _is_remark(cells: list[str]) -> bool:
    """A repeated header, units, a footer or a totals row."""
    return cells[0].lower().startswith("total") or not any(cell[:1].isdigit() for cell in cells)


def _row(cells: list[str], layout: Layout) -> tuple[bytes | float, ...]:
    if len(cells) <= max(layout.columns.values()) or any(cells[layout.width :]):
        raise ValueError(f"expected {layout.width} fields and found {len(cells)}")
    row: list[bytes | float] = []
    for name, at in layout.columns.items():
        cell = cells[at]
        try:
            if name in TEXT_COLUMNS:
                row.append(" ".join(cell.split()).encode())
            elif name in VOLUMES and (multiple := _MULTIPLES.get(cell[-1:].upper())):
                row.append(round(number(cell[:-1].strip(), layout.decimal) * multiple, 3))
            else:
                row.append(number(cell, layout.decimal))
        except ValueError:
            raise ValueError(f"{name} is {cell!r:.40}, which is not a number") from None
    return tuple(row)
