"""The cells of a report, whether it was saved as a workbook, a web page or delimited text."""

import csv
import io
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path

import webencodings

from bot.errors import InputError
from bot.files.workbook import Row, is_workbook, worksheets

MAX_BYTES = 100_000_000


def sheets(path: Path) -> Iterator[list[Row]]:
    """Give each grid that may hold the deals: a worksheet, a page, or text cut at one separator."""
    try:
        _check_size(path, path.stat().st_size)
        if is_workbook(path):
            yield from worksheets(path, _tidy).values()
            return
        text = webencodings.decode(path.read_bytes(), "utf-8")[0]
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from None
    if path.suffix.lower() in (".html", ".htm"):
        page = _Page()
        page.feed(text)
        page.close()
        yield [(line, list(map(_tidy, cells))) for line, cells in page.rows]
        return
    for separator in sorted("\t;,|", key=text.count, reverse=True):
        if separator in text:
            yield _delimited(path, text, separator)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path}: {size / 1e6:,.0f} MB is over the limit of {MAX_BYTES / 1e6:,.0f} MB. "
            "Save a shorter period, or only the Deals table as CSV."
        )


def _tidy(cell: object) -> str:
    return "" if cell is None else " ".join(str(cell).split())


def _delimited(path: Path, text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        return [(reader.line_num, list(map(_tidy, cells))) for cells in reader]
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num}: {error}. Give a report as .xlsx, .html or .csv."
        ) from None


class _Page(HTMLParser):
    """An account's report has cells of the class `hidden`, which its headings may not count."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self._in_cell = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "tr":
            self.rows.append((self.getpos()[0], []))
            self._in_cell = False
        elif tag in ("td", "th") and self.rows:
            self._in_cell = "hidden" not in (dict(attrs).get("class") or "").split()
            if self._in_cell:
                self.rows[-1][1].append("")

    def handle_endtag(self, tag: str) -> None:
        if tag in ("td", "th", "tr", "table"):
            self._in_cell = False

    def handle_data(self, data: str) -> None:
        if self._in_cell:
            self.rows[-1][1][-1] += data
