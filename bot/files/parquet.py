"""Parquet files, through the optional pyarrow."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import numpy as np

from bot.errors import InputError
from bot.files.table import TEXT_COLUMNS, Table, pick_columns

MAX_ROWS = 25_000_000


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
            table = Table(path, "row", np.arange(1, rows + 1, dtype=np.int64))
            for name, at in pick_columns(headings, needed, str(path)).items():
                column = file.read([headings[at]]).column(0)
                if name not in TEXT_COLUMNS:
                    values = column.cast(pa.float64(), safe=False).to_numpy()
                elif pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
                    values = column.to_numpy()
                else:
                    values = column.cast(pa.string()).cast(pa.binary()).to_numpy().astype("S")
                table.columns[name] = values
    except pa.ArrowException as error:
        raise InputError(f"{path}: not readable as Parquet ({error}). Save it again.") from None
    return table
