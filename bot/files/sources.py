"""One symbol's rows in time order, from a file of any format or from a DataFrame."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bot.errors import InputError
from bot.files.delimited import read_text, read_workbook
from bot.files.storage import reading
from bot.files.symbol_names import plain_symbol
from bot.files.table import Source, Table
from bot.files.times import DateOrder, parse_times

MAX_BYTES = 1_000_000_000
_NOT_READ = {
    **dict.fromkeys((".xlsm", ".xlsb", ".ods", ".numbers"), "Save it as .xlsx or CSV."),
    **dict.fromkeys((".zip", ".gz", ".7z", ".rar"), "Unpack it first."),
    **dict.fromkeys((".hst", ".hcc", ".hc"), "Export the bars from the terminal as CSV."),
}


def read_table(
    source: Source, needed: Sequence[str], symbol: str | None, date_order: DateOrder | None
) -> tuple[Table, str | None]:
    """Return one symbol's rows, oldest first with `time` in milliseconds, and its name if given."""
    if isinstance(source, Path):
        table = _read_file(source, needed)
    else:
        from bot.files.frames import read_frame

        table = read_frame(source, needed, symbol)
    if not len(table.lines):
        raise InputError(f"{table.source}: there are no rows below the header. Export it again.")
    named = _keep_one_symbol(table, symbol)
    times = table.columns["time"] = parse_times(table, date_order)
    if (times[1:] < times[:-1]).any():
        # Rows that share a time keep their order, which is backwards in a newest-first file.
        rows = np.arange(len(times))[:: -1 if times[0] > times[-1] else 1]
        table.keep(rows[np.argsort(times[rows], kind="stable")])
    return table, symbol or named


def _read_file(path: Path, needed: Sequence[str]) -> Table:
    with reading(path, MAX_BYTES):
        if not path.stat().st_size:
            raise InputError(f"{path}: the file is empty. Export it again.")
        if fix := _NOT_READ.get(suffix := path.suffix.lower()):
            raise InputError(f"{path}: {suffix} files are not read. {fix}")
        if suffix == ".parquet":
            from bot.files.frames import read_parquet

            return read_parquet(path, needed)
        return (read_workbook if suffix == ".xlsx" else read_text)(path, needed)


def _keep_one_symbol(table: Table, symbol: str | None) -> str | None:
    if (cells := table.columns.pop("symbol", None)) is None:
        return None
    spellings = {cell: plain_symbol(cell.decode(errors="replace")) for cell in set(cells.tolist())}
    if len({name.upper() for name in spellings.values()}) == 1:
        return spellings[cells[0]]
    wanted = plain_symbol(symbol or "").upper()
    rows = np.isin(cells, [cell for cell, name in spellings.items() if name.upper() == wanted])
    if not symbol or not rows.any():
        raise table.error(
            int((cells != cells[0]).argmax()),
            f"the {table.kind} holds several symbols, {sorted(spellings.values())[:8]}. "
            "Choose one with --symbol.",
        )
    table.note(~rows, "Rows of other symbols are left out")
    table.keep(rows)
    return symbol
