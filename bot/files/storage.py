"""Getting a table from the disk and text on to it."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bot.errors import InputError
from bot.files.names import plain_symbol
from bot.files.table import Source, Table
from bot.files.text import read_text, read_workbook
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
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(
                f"{path}: {size / 1e6:,.0f} MB is over the limit of {MAX_BYTES / 1e6:,.0f} MB. "
                "Save a shorter period."
            )
        if not size:
            raise InputError(f"{path}: the file is empty. Export it again.")
        if fix := _NOT_READ.get(suffix := path.suffix.lower()):
            raise InputError(f"{path}: {suffix} files are not read. {fix}")
        if suffix == ".parquet":
            from bot.files.frames import read_parquet

            return read_parquet(path, needed)
        return (read_workbook if suffix == ".xlsx" else read_text)(path, needed)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from None


def _keep_one_symbol(table: Table, symbol: str | None) -> str | None:
    if (cells := table.columns.pop("symbol", None)) is None:
        return None
    if (cells == cells[0]).all() or (np.char.upper(cells) == cells[0].upper()).all():
        return plain_symbol(cells[0].decode(errors="replace"))
    wanted = plain_symbol(symbol or "").upper()
    spellings = set(cells.tolist())
    rows = np.isin(
        cells, [s for s in spellings if plain_symbol(s.decode(errors="replace")).upper() == wanted]
    )
    if not symbol or not rows.any():
        names = [name.decode(errors="replace") for name in np.unique(cells)[:8]]
        raise table.error(
            int((cells != cells[0]).argmax()),
            f"the {table.kind} holds several symbols, {names}. Choose one with --symbol.",
        )
    table.note(~rows, "Rows of other symbols are left out")
    table.keep(rows)
    return symbol


def export_lines(times: NDArray[np.datetime64], form: str, rows: NDArray[np.void]) -> Iterator[str]:
    """Write rows as the terminal exports them: a date, a time, then the fields put into `form`."""
    for start in range(0, len(rows), 10_000):
        part = slice(start, start + 10_000)
        for stamp, row in zip(times[part].astype(str).tolist(), rows[part].tolist(), strict=True):
            yield f"{stamp[:10].replace('-', '.')}\t{stamp[11:]}\t{form % row}"


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Replace the file whole, so that an interrupted write leaves the old one."""
    if path.suffix.lower() in (".parquet", ".xlsx"):
        raise InputError(f"{path}: files are written as text. Use a name that ends in .csv.")
    draft = path.with_name(f"{path.name}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(f"{line}\n" for line in lines)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error}).") from None
