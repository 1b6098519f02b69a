"""Numbers as spreadsheets and reports write them."""

import math
import re
from collections.abc import Iterable

from bot.files.table import VOLUMES
from bot.market.symbols import CURRENCY

_EMPTY = {"", "-", "na", "n/a", "#n/a", "null", "none", "\N{EN DASH}", "\N{EM DASH}"}
_MINUS = r"[-\N{MINUS SIGN}\N{EN DASH}]"
_NEGATIVE = re.compile(rf"{_MINUS} ?([\d.,].*)|\(([\d.,].*)\)|([\d.,].*?) ?{_MINUS}")
_UNIT = re.compile(
    rf"(?i)(?:[a-z]{{0,2}}\$|[€£¥₹₽₩₺฿]|(?<![a-z])(?:USD[TC]|{CURRENCY}|lots?)(?![a-z])) ?"
)
_GROUPED = re.compile(r"\d{1,3}([,.'\s]\d{3})+")
_MULTIPLES = {"K": 1e3, "M": 1e6, "B": 1e9}


def decimal_mark(cells: Iterable[str], decimals: str = r"\d+") -> str:
    """Return the mark, a comma or a point, that most often comes before the last `decimals`."""
    marks = re.findall(rf"(?m)\d([.,])(?:{decimals}) ?(?:\)|{_MINUS})?$", "\n".join(cells))
    return "," if marks.count(",") > marks.count(".") else "."


def amounts_decimal_mark(cells: Iterable[str]) -> str:
    """Sizes and money have at most two decimals as a rule, so a mark before three shows nothing."""
    return decimal_mark(cells, r"\d\d?|\d{4,}")


def without_unit(cell: str) -> str:
    """Drop a currency, or the word "lots".

    >>> [without_unit(cell) for cell in ("-US$ 10.70", "EUR 5", "0.2 Lots")]
    ['-10.70', '5', '0.2']
    """
    return _UNIT.sub("", cell).strip()


def number(name: str, decimal: str, cell: str) -> float:
    """Read a cell of the named column, NaN if empty. Other marks count only in groups of three.

    >>> number("low", ",", "1.234,5"), number("swap", ".", "(1,234.5)"), number("low", ".", "")
    (1234.5, -1234.5, nan)
    """
    try:
        if cell.replace(decimal, "", 1).isdigit():
            return float(cell.replace(decimal, "."))
        if cell.lower() in _EMPTY:
            return math.nan
        if negative := _NEGATIVE.fullmatch(cell):
            return -_size((negative[1] or negative[2] or negative[3]).strip(), decimal)
        if name in VOLUMES and (multiple := _MULTIPLES.get(cell[-1].upper())):
            return round(_size(cell[:-1].strip(), decimal) * multiple, 3)
        return _size(cell, decimal)
    except ValueError:
        raise ValueError(f"{name} is {cell!r:.40}, which is not a number") from None


def _size(text: str, decimal: str) -> float:
    whole, _, fraction = text.partition(decimal)
    if not whole.isdigit():
        if _GROUPED.fullmatch(whole):
            whole = re.sub(r"\D", "", whole)
        elif not fraction and "." not in whole:
            return float(whole)
    return float(f"{whole}.{fraction}")
