"""A pandas DataFrame as a table, and a Parquet file as a DataFrame."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bot.errors import InputError
from bot.files.symbol_names import plain_symbol
from bot.files.table import FRAME, TEXT_COLUMNS, Table, as_bytes, match_headings, pick_columns

MAX_ROWS = 25_000_000


def read_frame(frame: pd.DataFrame, needed: Sequence[str], symbol: str | None) -> Table:
    """Take a DataFrame's columns. Rows are numbered from 0, as `iloc` counts them."""
    table = Table(FRAME, "row", np.arange(len(frame), dtype=np.int64))
    return _fill(table, _one_ticker(table, frame, symbol), needed)


def read_parquet(path: Path, needed: Sequence[str]) -> Table:
    try:
        pa, pq = import_module("pyarrow"), import_module("pyarrow.parquet")
    except ImportError:
        raise InputError(
            f"{path}: reading Parquet needs pyarrow. Run `pip install pyarrow`, or save it as CSV."
        ) from None
    try:
        with pq.ParquetFile(path) as file:
            rows, headings = file.metadata.num_rows, file.schema_arrow.names
            if rows > MAX_ROWS:
                raise InputError(
                    f"{path}: {rows:,} rows is over the limit of {MAX_ROWS:,}. "
                    "Save a shorter period."
                )
            used = [name for at, name in enumerate(headings) if not at or match_headings([name])]
            frame = file.read(used, use_pandas_metadata=True).to_pandas(date_as_object=False)
    except pa.ArrowException as error:
        raise InputError(f"{path}: not readable as Parquet ({error}). Save it again.") from None
    return _fill(Table(str(path), "row", np.arange(1, rows + 1, dtype=np.int64)), frame, needed)


def _one_ticker(table: Table, frame: pd.DataFrame, symbol: str | None) -> pd.DataFrame:
    """yfinance heads each column with a price and a ticker, in either order."""
    if frame.columns.nlevels != 2:
        return frame
    levels = [frame.columns.unique(level) for level in (0, 1)]
    level = int(np.argmin([len(match_headings(list(map(str, each)))) for each in levels]))
    names = {plain_symbol(str(name)).upper(): name for name in levels[level] if name != ""}
    wanted = next(iter(names)) if len(names) == 1 else plain_symbol(symbol or "").upper()
    if wanted not in names:
        raise InputError(
            f"{table.source}: it holds several symbols, {list(names)[:8]}. Choose one with symbol=."
        )
    own = frame.columns.get_level_values(level).isin([names[wanted], ""])
    return frame.loc[:, own].droplevel(level, axis="columns").assign(symbol=wanted)


def _columns(frame: pd.DataFrame) -> list[tuple[str, "pd.Series[Any]"]]:
    """An index of times is the time. Any other index counts as a column, unless it numbers rows."""
    columns = [(str(name), cells) for name, cells in frame.items()]
    for index in map(frame.index.get_level_values, range(frame.index.nlevels)):
        numbers_rows = index.dtype.kind == "i" and not index.max() > 1e8
        if isinstance(index, pd.DatetimeIndex):
            rest = [each for each in columns if not {"date", "time"} & {*match_headings(each[:1])}]
            columns = [("time", pd.Series(index)), *rest]
        elif index.name not in frame.columns and not numbers_rows:
            columns.insert(0, (str(index.name or ""), pd.Series(index)))
    return columns


def _fill(table: Table, frame: pd.DataFrame, needed: Sequence[str]) -> Table:
    columns = _columns(frame)
    for name, at in pick_columns([name for name, _ in columns], needed, table.source).items():
        cells = columns[at][1]
        if name not in TEXT_COLUMNS:
            values = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
            if (bad := np.isnan(values) & cells.notna().to_numpy()).any():
                row = int(bad.argmax())
                raise table.error(row, f"{name} is {cells.iloc[row]!r:.40}, which is not a number.")
            table.columns[name] = values
        elif cells.dtype.kind == "M":
            if cells.dt.tz and str(cells.dt.tz) != "UTC":
                table.notes.append("Times carry an offset and are converted to UTC.")
            table.columns[name] = cells.to_numpy("M8[ms]")
        else:
            text = cells.to_numpy().astype("S") if cells.dtype.kind in "iu" else [*map(str, cells)]
            table.columns[name] = as_bytes(text)
    return table
