"""Time stamps in any usual spelling, as epoch milliseconds.

Stamps that differ only in their digits have the same shape. Each shape is matched once, and its
fields are then cut from all its rows together.
"""

import re
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bot.files.table import FIX, Ints, Table
from bot.market.bars import Floats
from bot.market.timeframes import DAY

CLOCK = re.compile(r"\d\d?:\d\d.*|([01]\d|2[0-3])[0-5]\d[0-5]\d")

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_NAMED = f"(?P<name>{'|'.join(_MONTHS)})[A-Z]*"
_DATES = (
    r"(?P<year>0000)[-./](?P<month>00?)[-./](?P<day>00?)",
    r"(?P<year>0000)(?P<month>00)(?P<day>00)",
    r"(?P<day>00?)(?P<mark>[-./])(?P<month>00?)(?P=mark)(?P<year>0000|00)",
    rf"(?P<day>00?)[- ]{_NAMED}[- ](?P<year>0000|00)",
    rf"{_NAMED} (?P<day>00?),? (?P<year>0000)",
)
_TIMES = (
    r"(?:(?:T|,? +)(?P<hour>00?):(?P<minute>00)(?::(?P<second>00)(?:[.,:](?P<ms>0{1,3})0*)?)?)?",
    r"[T ](?P<hour>00)(?P<minute>00)(?P<second>00)(?P<ms>000)?",
    r"(?P<hour>00)(?P<minute>00)(?P<second>00)?",
)
_ZONE = r" ?(?P<half>[AP]M)? ?(?:Z|GMT|UTC)?(?:(?P<sign>[-+])(?P<zh>00?)(?::?(?P<zm>00))?)?"
_EPOCH = re.compile(r"(0{9,10}|0{13}|0{16}|0{19})(\.0+)?|0\.0+E\+?00?")
_SERIAL = re.compile(rb"[2-7]\d{4}([.,]\d+)?")
_DAY_FRACTION = re.compile(rb"0([.,]\d+)?|\d[.,]\d+[Ee]-\d+")
_SERIAL_1970 = 25_569
_END = 4_102_444_800_000  # the year 2100


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"


def parse_times(table: Table, order: DateOrder | None) -> Ints:
    """Take the table's date and time columns and return their times. An offset gives UTC."""
    stamps = _take_stamps(table)
    if stamps.dtype.kind == "M":
        times = stamps.astype("M8[ms]").astype(np.int64)
    else:
        times = _parse(table, stamps, order)
    if (bad := (times < 0) | (times >= _END)).any():
        row = int(bad.argmax())
        raise table.error(
            row,
            f"{_show(stamps[row])} is not a time from 1970 to 2099. "
            "Write it like 2024-01-31 13:00:00, or delete the line.",
        )
    return times


def _take_stamps(table: Table) -> NDArray[np.generic]:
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


def _parse(table: Table, stamps: NDArray[np.generic], order: DateOrder | None) -> Ints:
    chars = stamps.view(np.uint8).reshape(len(stamps), -1)
    zeroed = stamps.tobytes().translate(bytes.maketrans(b"123456789", b"0" * 9))
    shapes = np.frombuffer(zeroed, stamps.dtype)
    day_first, month_first = np.full((2, len(stamps)), -1, np.int64)
    left, marks, shifted = np.ones(len(stamps), np.bool_), set(), False
    while left.any():
        shape = shapes[left.argmax()]
        rows, text = shapes == shape, shape.decode("latin-1").upper()
        left &= ~rows
        tries = (re.fullmatch(date + time + _ZONE, text) for date in _DATES for time in _TIMES)
        if _EPOCH.fullmatch(text):
            day_first[rows] = month_first[rows] = _from_epoch(stamps[rows])
        elif match := next(filter(None, tries), None):
            day_first[rows], month_first[rows] = _from_fields(chars[rows], match)
            shifted |= bool(match["sign"])
            if mark := match.groupdict().get("mark"):
                marks.add(mark if len(match["year"]) == 4 else "short year")
        else:
            return np.where(rows, -1, 0)
    if shifted:
        table.notes.append("Times carry an offset and are converted to UTC.")
    if marks and order is None:
        order = _settle_order(table, stamps, day_first, month_first, marks)
    return (month_first if order == DateOrder.MDY else day_first).copy()


def _from_epoch(stamps: NDArray[np.generic]) -> Ints:
    """Seconds, or milli-, micro- or nanoseconds: only one of them gives a date in range."""
    values = np.clip(stamps.astype(np.float64), 1, 1e19)
    thousands = np.floor((np.log10(values) - 7) / 3)
    return np.where(thousands < 0, -1, values * 1000 ** (1 - thousands)).round().astype(np.int64)


def _from_fields(chars: NDArray[np.uint8], match: re.Match[str]) -> tuple[Ints, Ints]:
    """Return the times as matched and with day and month changing places; -1 if impossible."""

    def field(name: str) -> Ints:
        value = np.zeros(len(chars), np.int64)
        for at in range(*match.span(name)) if name in found else ():
            value = value * 10 + (chars[:, at] - ord("0"))
        return value

    found = {name: text for name, text in match.groupdict().items() if text}
    year, month, day, hour = field("year"), field("month"), field("day"), field("hour")
    if "name" in found:
        month += _MONTHS.index(found["name"]) + 1
    if len(found["year"]) == 2:
        year += np.where(year < 70, 2000, 1900)
    valid = (hour < 24) & (field("minute") < 60) & (field("second") < 60)
    if "half" in found:
        hour = hour % 12 + 12 * (found["half"] == "PM")
    offset = (field("zh") * 60 + field("zm")) * (-1 if found.get("sign") == "-" else 1)
    clock = ((hour * 60 + field("minute") - offset) * 60 + field("second")) * 1000
    clock += field("ms") * 10 ** (3 - len(found.get("ms", "")))

    def on(month: Ints, day: Ints) -> Ints:
        months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
        dates = months.astype("M8[D]") + (day - 1).astype("m8[D]")
        exists = valid & (month >= 1) & (month <= 12) & (dates.astype("M8[M]") == months)
        return np.where(exists, dates.astype(np.int64) * (DAY * 1000) + clock, -1)

    times = on(month, day)
    return times, on(day, month) if "mark" in found else times


def _settle_order(
    table: Table, stamps: NDArray[np.generic], day_first: Ints, month_first: Ints, marks: set[str]
) -> DateOrder:
    """Let a day above 12 decide. Failing that, only dates written with dots have one custom."""
    fix = "Say which with --date-order dmy or --date-order mdy."
    if "short year" in marks:
        raise table.error(0, f"{_show(stamps[0])} could start with the day or the month. {fix}")
    bad_days, bad_months = (day_first < 0).sum(), (month_first < 0).sum()
    if bad_days != bad_months:
        return DateOrder.DMY if bad_days < bad_months else DateOrder.MDY
    if (differ := day_first != month_first).any():
        row = int(differ.argmax())
        if marks != {"."}:
            raise table.error(row, f"{_show(stamps[row])} could be day or month first. {fix}")
        table.notes.append(
            f"Dates like {_show(stamps[row])} are read day first; --date-order mdy changes that."
        )
    return DateOrder.DMY
