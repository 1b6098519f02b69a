"""Delimited text, read a block at a time so that long files stay small in memory."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import webencodings
from numpy.typing import NDArray

from bot.errors import InputError
from bot.market.files.layout import Layout, find_layout, number, split
from bot.market.files.table import TEXT_COLUMNS, Ints, Table

_BLOCK = 1 << 18
_LINE_END = re.compile(r"\r*\n|\r|\Z")
_TEXT = "S48"


def read_text(path: Path, needed: Sequence[str]) -> Table:
    table = Table(path)
    blocks = _blocks(webencodings.decode(path.read_bytes(), "utf-8")[0])
    head = next(blocks, [])
    layout = find_layout(table, head, needed)
    parts: dict[str, list[NDArray[Any]]] = {name: [] for name in layout.columns}
    numbers, skipped, first = [], list[int](), layout.start + 1
    for lines in chain([head[layout.start :]], blocks):
        rows = _read_clean(lines, layout)
        if rows is None:
            rows, kept = _read_by_line(path, lines, first, layout, skipped)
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
    with path.open("rb") as file:
        head = webencodings.decode(file.read(_BLOCK), "utf-8")[0].splitlines()
    try:
        find_layout(Table(path), head, needed)
    except InputError:
        return False
    return True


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
    path: Path, lines: list[str], first: int, layout: Layout, skipped: list[int]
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
            raise InputError(f"{path}, line {at}: {error}. Correct or delete the line.") from None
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
            else:
                row.append(number(cell, layout.decimal))
        except ValueError:
            raise ValueError(f"{name} is {cell!r:.40}, which is not a number") from None
    return tuple(row)
