"""The cells of an .xlsx workbook."""

import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path

from bot.errors import InputError

MAX_BYTES = 100_000_000  # once unpacked
_WIDEST = 64

Row = tuple[int, list[str]]  # its number in the file, and its cells


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def worksheets(path: Path, as_text: Callable[[object], str]) -> dict[str, list[Row]]:
    """Return the rows that are not empty, by the name of their sheet."""
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if (size := sum(p.file_size for p in zipfile.ZipFile(file).infolist())) > MAX_BYTES:
                raise InputError(
                    f"{path}: {size / 1e6:,.0f} MB unpacked is over the limit of "
                    f"{MAX_BYTES / 1e6:,.0f} MB. Save a shorter period, or only the table as CSV."
                )
            grids = {}
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                rows = enumerate(sheet.iter_rows(max_col=_WIDEST, values_only=True), 1)
                grids[sheet.title] = [(at, list(map(as_text, row))) for at, row in rows if any(row)]
            return grids
    except (InputError, OSError):
        raise
    except Exception:  # a damaged workbook fails in any of the libraries under openpyxl
        raise InputError(f"{path}: this is no sound .xlsx workbook. Save it again.") from None
