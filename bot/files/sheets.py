"""The cells of a workbook, a web page or delimited text, as rows of text."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from bot.errors import InputError
from bot.files.storage import check_size, decode, reading

MAX_BYTES = 100_000_000  # of a workbook once unpacked
_WIDEST = 64

Row = tuple[int, list[str]]  # its number in the file, and its cells


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def read_sheets(path: Path) -> Iterator[list[Row]]:
    """Give each grid that may hold a table: a worksheet, a page, or text cut at one separator."""
    with reading(path, MAX_BYTES):
        if is_workbook(path):
            yield from (list(enumerate(rows, 1)) for rows in worksheets(path).values())
        elif path.suffix.lower() in (".html", ".htm"):
            yield list(_page_rows(decode(path.read_bytes())))
        else:
            text = decode(path.read_bytes())
            for separator in sorted("\t;,|", key=text.count, reverse=True):
                if separator in text:
                    yield _text_rows(path, text, separator)


def worksheets(path: Path) -> dict[str, list[list[str]]]:
    """Return the rows of each sheet, by its name."""
    from python_calamine import CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(_unpacked(path))
        sheets = filter(lambda sheet: sheet.height, map(book.get_sheet_by_name, book.sheet_names))
        return {
            sheet.name: [list(map(_as_text, row[:_WIDEST])) for row in sheet.iter_rows()]
            for sheet in sheets
        }
    except (InputError, OSError):
        raise
    except Exception as error:  # a damaged workbook can fail in zipfile, zlib or calamine
        raise InputError(
            f"{path}: this is no sound .xlsx workbook ({error!s:.100}). Save it again."
        ) from None


def _unpacked(path: Path) -> io.BytesIO:
    """Copy a workbook for calamine, which cannot read MT5's UTF-16 and drops errors like #REF!."""
    from zipfile import ZipFile

    with ZipFile(path) as packed, ZipFile(copy := io.BytesIO(), "w") as plain:
        check_size(path, sum(part.file_size for part in packed.filelist), MAX_BYTES, "MB unpacked")
        for name in packed.namelist():
            xml = re.sub(r"^<\?xml.*?>", "", decode(packed.read(name)), count=1)
            plain.writestr(name, xml.replace(' t="e"', ' t="str"'))
    copy.seek(0)
    return copy


def _as_text(cell: object) -> str:
    if isinstance(cell, str):
        return tidy(cell)
    if isinstance(cell, datetime):
        # Times filled down a column drift by a few milliseconds.
        whole = (cell + timedelta(seconds=0.5)).replace(microsecond=0)
        near = abs(whole - cell) < timedelta(milliseconds=10) and not whole.second
        return str(whole if near else cell).removesuffix(" 00:00:00")
    return str(cell).removesuffix(".0")


def tidy(cell: str) -> str:
    """Trim the spaces, and turn full-width digits and letters into plain ones."""
    return " ".join(unicodedata.normalize("NFKC", cell).split())


def _page_rows(page: str) -> Iterator[Row]:
    """Parse a row at a time: the tree of a long report is huge, and loses its line numbers."""
    from lxml import etree

    line, parser = 1, etree.HTMLParser()
    for part in re.split(r"(?i)(?=<tr\b)", page):
        if part[:3].lower() == "<tr":
            cells = etree.fromstring(part, parser).iter("td", "th")
            # An account's report has hidden cells, which its headings do not count.
            shown = (cell for cell in cells if "hidden" not in cell.get("class", ""))
            row = list[str]()
            for cell in shown:
                text = tidy(etree.tostring(cell, method="text", encoding=str))
                if not row and text.isdigit():  # MT4 keeps a comment in its ticket's tooltip
                    text = tidy(f"{text} {cell.get('title', '')}")
                span = re.fullmatch(r"\d\d?", cell.get("colspan", ""))
                row += [text, *[""] * (int(span[0]) - 1 if span else 0)]
            yield line, row[:_WIDEST]
        line += part.count("\n") or part.count("\r")


def _text_rows(path: Path, text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        return [(reader.line_num, list(map(tidy, cells))) for cells in reader]
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num}: {error}. Give a report as .xlsx, .html or .csv."
        ) from None
