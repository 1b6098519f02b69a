"""A file's rows as named columns, each row remembering where it came from."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from bot.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = "Path | DataFrame"
Ints: TypeAlias = NDArray[np.int64]
T = TypeVar("T")

PRICES = ("open", "high", "low", "close")
SIDES = ("bid", "ask")
TEXT_COLUMNS = ("date", "time", "symbol")
VOLUMES = ("tick_volume", "real_volume")
FRAME = "DataFrame"  # the source of a table that came from no file
FIX = "Correct or delete the line."
_IN_PYTHON = {"the line": "the row", "--symbol": "symbol=", "--date-order ": "date_order="}

# Each column's headings, without case or punctuation. The first one that a file has is used.
_HEADINGS = {
    "date": "date dtyyyymmdd day",
    "time": "timemsc time datetime timestamp gmttime localtime timeutc utc opentime unix",
    "symbol": "symbol ticker pair instrument",
    "open": "open bidopen openbid o",
    "high": "high bidhigh highbid h",
    "low": "low bidlow lowbid l",
    "close": "close bidclose closebid c closelast adjclose last price",
    "tick_volume": "tickvolume tickvol ticks volume vol v realvolume basevolume tradecount trades",
    "real_volume": "realvolume volume vol",
    "spread": "spread spreadpoints",
    "bid": "bid bidprice",
    "ask": "ask askprice",
}
# Exchanges name the unit, as in "Volume BTC". A chart's indicator, as in "Volume MA", is no volume.
_VOLUME_IN_UNITS = re.compile(r"vol(ume)?(?!ume|atil|[sew]?ma\d*$|change|ratio|avg|osc)[a-z]{2,8}")


class MissingColumnsError(InputError):
    """The columns of prices are missing: what was read for bars may hold ticks."""


@dataclass(slots=True)
class Table:
    """`TEXT_COLUMNS` hold bytes, or times if the file types them; the rest floats, NaN if empty."""

    source: str
    unit: str = "line"
    lines: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return FRAME if self.source == FRAME else "file"

    @property
    def spec_name(self) -> str:
        """Name the place where the user can give the broker's terms."""
        beside = Path(self.source).with_suffix(".spec.json")
        return 'DataFrame.attrs["spec"]' if self.source == FRAME else str(beside)

    def keep(self, rows: NDArray[Any]) -> None:
        self.lines = self.lines[rows]
        for name, column in self.columns.items():
            self.columns[name] = column[rows]

    def error(self, row: int, cause: str) -> InputError:
        if self.source == FRAME:
            for in_file, in_frame in _IN_PYTHON.items():
                cause = cause.replace(in_file, in_frame)
        return InputError(f"{self.source}, {self.unit} {self.lines[row]}: {cause}")

    def refuse(self, bad: NDArray[np.bool_], cause: str) -> None:
        """Raise for the first bad row. `cause` may name that row's values, as in `{high}`."""
        if bad.any():
            row = int(bad.argmax())
            values = {name: column[row] for name, column in self.columns.items()}
            raise self.error(row, cause.format_map(values))

    def check_widths(self, rows: list[list[str]], least: int, most: int, fix: str) -> None:
        for row, cells in enumerate(rows):
            if len(cells) < least or any(cells[most:]):
                raise self.error(row, f"expected {most} fields and found {len(cells)}. {fix}")

    def convert(self, cells: Sequence[Any], read: Callable[[Any], T], fix: str) -> list[T]:
        """Read each distinct cell of a column once. A `ValueError` is reported with its row."""
        values = {}
        for cell in dict.fromkeys(cells):
            try:
                values[cell] = read(cell)
            except ValueError as error:
                raise self.error(cells.index(cell), f"{error}. {fix}") from None
        return [values[cell] for cell in cells]

    def note(self, rows: NDArray[np.bool_], what: str) -> None:
        if rows.any():
            first = f"first at {self.unit} {self.lines[rows].min()}"
            self.notes.append(f"{what} ({rows.sum():,} of {len(rows):,} rows, {first}).")


def as_bytes(cells: Sequence[str] | NDArray[np.bytes_]) -> NDArray[np.bytes_]:
    """Hold a column of text in as few bytes as its longest cell needs, and at most 48."""
    if not isinstance(cells, np.ndarray):
        cells = np.array([" ".join(cell.split()).encode() for cell in cells], "S48")
    cells = np.char.strip(cells)
    return cells.astype(f"S{np.char.str_len(cells).max(initial=1)}")


def median(values: NDArray[np.float64]) -> float:
    """`np.median` imports `numpy.ma`, which would slow every command's start."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def match_headings(headings: Sequence[str]) -> dict[str, list[int]]:
    """Find the positions of every known column.

    >>> match_headings(["<DATE>", "Adj Close", "Close ", "ATR"])
    {'date': [0], 'close': [2]}
    """
    plain = [re.sub(r"[\W_]", "", heading.lower()) for heading in headings]
    found = {}
    for name, spellings in _HEADINGS.items():
        if best := next((word for word in spellings.split() if word in plain), None):
            found[name] = [at for at, heading in enumerate(plain) if heading == best]
    in_units = [at for at, heading in enumerate(plain) if _VOLUME_IN_UNITS.fullmatch(heading)]
    if in_units and ("tick_volume" not in found or "trade" in plain[found["tick_volume"][0]]):
        found["tick_volume"] = in_units[:1]
    return found


def pick_columns(headings: Sequence[str], needed: Sequence[str], where: str) -> dict[str, int]:
    """Choose the columns to read. With no heading for time, the first column is the time."""
    found = match_headings(headings)
    if found.get("real_volume") == found.get("tick_volume"):
        found.pop("real_volume", None)
    missing = [name for name in needed if name not in found]
    if "date" not in found and "time" not in found:
        missing += ["time"] if [0] in found.values() else []
        found["time"] = [0]
    if missing:
        has = ", ".join(filter(None, headings))
        raise (InputError if missing == ["time"] else MissingColumnsError)(
            f"{where}: no {' or '.join(missing)} column among {has!r:.150}. "
            f"A {'bar' if needed == PRICES else 'tick'} file needs time, {', '.join(needed)}."
        )
    extras = (*VOLUMES, "spread") if needed == PRICES else ()
    picked = {name: found[name] for name in (*TEXT_COLUMNS, *needed, *extras) if name in found}
    for name, positions in picked.items():
        if len(positions) > 1:
            raise InputError(f"{where}: more than one column is headed {name}. Keep only one.")
    return {name: positions[0] for name, positions in picked.items()}
