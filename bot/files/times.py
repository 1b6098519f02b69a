"""Time stamps in any usual spelling, as epoch milliseconds.

Stamps that differ only in their digits have the same shape, written here with every digit as 1.
A shape is cut into its date, clock and offset, and `strptime` reads each distinct one once.
"""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bot.files.table import FIX, Ints, Table
from bot.market.bars import Floats
from bot.market.timeframes import DAY, HOUR

CLOCK = re.compile(r"\d\d?:\d\d.*|([01]\d|2[0-3])[0-5]\d[0-5]\d")

_SHAPE = re.compile(
    r"(?P<date>1111[-./]11?[-./]11?|1{8}|(?P<unsure>11?[-./]11?[-./])(1111|11)"
    r"|11?[- ][A-Z]+[- ](1111|11)|[A-Z]+ 11?,? 1111)(T|,? *)"
    r"((?P<clock>11?:11(:11)?|1111(11)?)(((?<=:11:11)[.,:]|(?<=[T ]1{6}))(?P<fraction>1{1,3})1*)?)?"
    r" ?(?P<half>[AP]M)? ?(Z|GMT|UTC)?((?P<sign>[-+])(?P<offset>[1:]+))?"
)
_ISO = re.compile(r"1111[-./]11[-./]11([T ]11:11(:11(\.1+)?)?)?")
_EPOCH = re.compile(r"(1{9,10}|1{13}|1{16}|1{19})(\.1+)?|1\.1+E\+?11?")
_DATES = ("%Y %m %d", "%Y%m%d", "%d %m %Y", "%d %m %y", "%d %b %Y", "%d %b %y", "%b %d %Y")
_CLOCKS = ("%H", "%H %M", "%H%M", "%H %M %S", "%H%M%S")
_MARKS = re.compile(r"(?<=[A-Z]{3})[A-Z]*\W+|\W+")  # and the end of a month's name
_NOON = 12 * HOUR * 1000
_1900 = -2_208_988_800_000.0  # where `strptime` puts a clock with no date
_SERIAL = re.compile(rb"[2-7]\d{4}([.,]\d+)?")
_DAY_FRACTION = re.compile(rb"0([.,]\d+)?|\d[.,]\d+[Ee]-\d+")
_SERIAL_1970 = 25_569
_END = 4_102_444_800_000  # the year 2100


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"


def parse_times(table: Table, order: DateOrder | None, usual: DateOrder | None = None) -> Ints:
    """Take the table's date and time columns and return their times. An offset gives UTC.

    `usual` is the order to take if none is given and the dates do not settle it.
    """
    stamps = _take_stamps(table)
    if stamps.dtype.kind == "M":
        times = stamps.astype("M8[ms]").astype(np.int64)
    else:
        times = _parse(table, stamps, order, usual)
    if (bad := (times < 0) | (times >= _END)).any():
        row = int(bad.argmax())
        raise table.error(
            row,
            f"{_show(stamps[row])} is not a time from 1970 to 2099. "
            "Write it like 2024-01-31 13:00:00, or delete the line.",
        )
    return times


def _take_stamps(table: Table) -> NDArray[Any]:
    date, time = table.columns.pop("date", None), table.columns.pop("time", None)
    if date is not None and time is not None and time.dtype.kind == "S":
        serial = _starts_with(date, _SERIAL)
        if serial and _starts_with(time, _DAY_FRACTION):
            return _from_serial(table, _days(table, date) + _days(table, time))
        if CLOCK.fullmatch(time[0].decode("latin-1")):
            if serial:
                date = _from_serial(table, _days(table, date))
            if date.dtype.kind == "M":
                date = date.astype("M8[D]")
            return np.char.add(np.char.add(date.astype("S"), b" "), time)
    stamps = date if time is None else time
    assert stamps is not None
    return _from_serial(table, _days(table, stamps)) if _starts_with(stamps, _SERIAL) else stamps


def _starts_with(cells: NDArray[Any], form: re.Pattern[bytes]) -> bool:
    return cells.dtype.kind == "S" and bool(form.fullmatch(cells[0]))


def _days(table: Table, cells: NDArray[Any]) -> Floats:
    form = _SERIAL if _starts_with(cells, _SERIAL) else _DAY_FRACTION
    for row, cell in enumerate(cells.tolist()):
        if not form.fullmatch(cell):
            raise table.error(row, f"{_show(cell)} is not a time like {_show(cells[0])}. {FIX}")
    return np.char.replace(cells, b",", b".").astype(np.float64)


def _from_serial(table: Table, days: Floats) -> NDArray[np.datetime64]:
    """Read a spreadsheet's count of days. Saved with few decimals, it only comes near the time."""
    times = (days - _SERIAL_1970) * DAY * 1000
    for unit, near in ((60_000, 5000), (1000, 450), (1, 1)):
        if (np.abs((whole := (times / unit).round() * unit) - times) <= near).all():
            break
    stamps = whole.astype(np.int64).astype("M8[ms]")
    table.notes.append(
        f"Times are read as a spreadsheet's day numbers: {int(days[0])} is "
        f"{stamps[0].astype('M8[D]')}."
    )
    return stamps


def _show(stamp: object) -> str:
    return repr(stamp.decode(errors="replace") if isinstance(stamp, bytes) else str(stamp))


def _parse(
    table: Table, stamps: NDArray[Any], order: DateOrder | None, usual: DateOrder | None
) -> Ints:
    """Return -1 for a stamp that is no time."""
    ones = stamps.tobytes().translate(bytes.maketrans(b"0123456789", b"1" * 10))
    shapes, left = np.frombuffer(ones, stamps.dtype), np.ones(len(stamps), np.bool_)
    day_first, month_first = np.full((2, len(stamps)), -1, np.int64)
    unsure, shifted = set(), False
    while left.any():
        shape = shapes[left.argmax()]
        rows, text = shapes == shape, shape.decode("latin-1").upper()
        left &= ~rows
        if _EPOCH.fullmatch(text):
            day_first[rows] = month_first[rows] = _from_epoch(stamps[rows])
        elif _ISO.fullmatch(text) and (times := _from_iso(stamps[rows])) is not None:
            day_first[rows] = month_first[rows] = times
        elif match := _SHAPE.fullmatch(text):
            day_first[rows], month_first[rows] = _from_parts(stamps[rows], match)
            shifted |= bool(match["sign"])
            unsure |= {match["date"]} if match["unsure"] else set()
        else:
            return np.where(rows, -1, 0)
    if shifted:
        table.notes.append("Times carry an offset and are converted to UTC.")
    if unsure and order is None:
        is_open = (day_first < 0).sum() == (month_first < 0).sum()
        order = usual if is_open else None
        order = order or _settle_order(table, stamps, day_first, month_first, unsure)
    return (month_first if order == DateOrder.MDY else day_first).copy()


def _from_iso(stamps: NDArray[Any]) -> Ints | None:
    """Read year-first stamps at numpy's speed, unless one is impossible."""
    stamps.view(np.uint8).reshape(len(stamps), -1)[:, [4, 7]] = ord("-")
    with suppress(ValueError):
        return stamps.astype("M8[ms]").astype(np.int64)
    return None


def _from_epoch(stamps: NDArray[Any]) -> Ints:
    """Seconds, or milli-, micro- or nanoseconds: only one of them gives a date in range."""
    values = np.clip(stamps.astype(np.float64), 1, 1e19)
    thousands = np.floor((np.log10(values) - 7) / 3)
    return np.where(thousands < 0, -1, values * 1000 ** (1 - thousands)).round().astype(np.int64)


def _from_parts(stamps: NDArray[Any], match: re.Match[str]) -> Floats:
    """Return the times read day first and month first."""

    def read(part: str, forms: Sequence[str]) -> Any:
        if not (shape := match[part]):
            return _1900
        form = next((form for form in forms if not math.isnan(_strptime(shape, form))), "")
        cells = stamps.view("S1").reshape(len(stamps), -1)[:, slice(*match.span(part))].copy()
        distinct, places = np.unique(cells.view(f"S{len(shape)}").ravel(), return_inverse=True)
        return np.array([_strptime(cell.decode("latin-1"), form) for cell in distinct])[places]

    clock, offset = read("clock", _CLOCKS) - _1900, read("offset", _CLOCKS) - _1900
    if match["half"]:
        clock = clock % _NOON + _NOON * (match["half"] == "PM")
    clock += read("fraction", ["%f"]) - _1900 + (offset if match["sign"] == "-" else -offset)
    day_first = read("date", _DATES)
    month_first = read("date", ("%m %d %Y", "%m %d %y")) if match["unsure"] else day_first
    return np.nan_to_num([day_first + clock, month_first + clock], nan=-1)


def _strptime(text: str, form: str) -> float:
    with suppress(ValueError):
        time = datetime.strptime(_MARKS.sub(" ", text.upper()), form)
        return round(time.replace(tzinfo=UTC).timestamp() * 1000)
    return math.nan


def _settle_order(
    table: Table, stamps: NDArray[Any], day_first: Ints, month_first: Ints, shapes: set[str]
) -> DateOrder:
    """Let a day above 12 decide. Failing that, only dates written with dots have one custom."""
    fix = "Say which with --date-order dmy or --date-order mdy."
    if any("1111" not in shape for shape in shapes):
        raise table.error(0, f"{_show(stamps[0])} could start with the day or the month. {fix}")
    bad_days, bad_months = (day_first < 0).sum(), (month_first < 0).sum()
    if bad_days != bad_months:
        return DateOrder.DMY if bad_days < bad_months else DateOrder.MDY
    if (differ := day_first != month_first).any():
        row = int(differ.argmax())
        if any("." not in shape for shape in shapes):
            raise table.error(row, f"{_show(stamps[row])} could be day or month first. {fix}")
        table.notes.append(
            f"Dates like {_show(stamps[row])} are read day first; --date-order mdy changes that."
        )
    return DateOrder.DMY
