"""The signals table as a CSV file."""

import csv
import io
import re
from pathlib import Path

from bot.api.arguments import FileName
from bot.errors import InputError
from bot.files.storage import is_new_or_starts_with, write_lines
from bot.research.signals_table import SignalsTable

_HEADER = b"symbol,bar_time,side,entry_time,entry_price,exit_time,exit_price,exit_reason,r,"
# Where a spreadsheet would start a formula. Some split cells at a semicolon or a tab.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=\s*[=+@-])")


def check_signals_file(name: FileName, other_output: FileName | None) -> None:
    """Allow a new file or an earlier signals table, and so never an input."""
    path = Path(name)
    if other_output and path.resolve() == Path(other_output).resolve():
        raise InputError(f"{path} is named for two outputs. Give --signals another name.")
    if not is_new_or_starts_with(path, _HEADER):
        raise InputError(f"{path} is not a signals table. Give --signals another name.")


def write_signals_file(name: FileName, columns: SignalsTable) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [_FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in row]
        for row in (columns, *zip(*(column.tolist() for column in columns.values()), strict=True))
    )
    write_lines(Path(name), [text.getvalue().removesuffix("\n")])
