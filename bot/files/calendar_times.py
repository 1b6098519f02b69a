"""The dates and times of a news calendar, which are written for people to read."""

import re
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np

from bot.errors import InputError
from bot.files.table import FIX, Table, as_bytes
from bot.files.times import DateOrder, parse_times
from bot.market.bars import Times
from bot.market.columns import Bools
from bot.market.timeframes import DAY

_ALL_DAY = "all day"
_NO_TIME = re.compile(
    r"(?i)\b(all.?day|tentative|tb[acd]|day \d|[a-z\d]+ data|\d+[a-z]{2}-\d+[a-z]{2})$"
)
_WEEKDAY = re.compile(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)([a-z]{0,3}day|r?s)?[.,]? ?")
_ISO = re.compile(r"(\d{4}[-.]\d\d[-.]\d\d)[T ](\d\d:\d\d[\d:+Z-]*)")
_CLOCK = re.compile(r"(?i)(?<!\d)\d\d?:\d\d.*")
_STATES_OFFSET = re.compile(r"(?i)(Z|UTC|GMT|[-+]\d[\d:]*)$")
_ZONE_NAME = re.compile(r"(?<= )(?!GMT)[A-Z]{1,3}T$")
_SPREADSHEET_DAYS = re.compile(r"[2-7]\d{4}([.,]\d+)?|0([.,]\d+)?|\d[.,]\d+[Ee]-\d+")
_EPOCH = re.compile(r"\d{9,}(\.\d+)?")
_REWRITES = {
    r"(?i)([ap])\.m\.": r"\1m",
    r"(?i)(?<![\d:.])(\d\d?) ?([ap]m)\b": r"\1:00\2",
    r"(?i)(?<=\d)(st|nd|rd|th)\b(?!-)": "",
    r"^(\d{4}), ([A-Za-z]+ \d\d?),": r"\2 \1",  # Myfxbook's 2024, January 05, 13:30
    r"^([01]\d|2[0-3])([0-5]\d)([0-5]\d)?$": r"\1:\2",
}
_IN_SETTINGS = {
    "--date-order dmy or --date-order mdy": "date_order: dmy or date_order: mdy, under risk.news",
    "--date-order mdy": "risk.news.date_order",
}


@lru_cache(4096)
def split_stamp(cell: str) -> tuple[str, str]:
    """Cut a cell into its date and its time of day, either of which it may lack.

    >>> [split_stamp(cell) for cell in ("Fri Jan 5th, 2024 8am", "Tentative", "0.5625")]
    [('Jan 5, 2024', '8:00am'), ('', 'all day'), ('', '13:30')]
    """
    if found := _ISO.fullmatch(cell):  # the usual form of a long history, so it goes first
        return found[1], found[2]
    if _SPREADSHEET_DAYS.fullmatch(cell):
        minutes = round(float(cell.replace(",", ".")) * 1440)
        day, clock = str(datetime(1899, 12, 30) + timedelta(minutes=minutes))[:16].split()
        return day * (minutes >= 1440), clock * (minutes % 1440 > 0 or minutes == 0)
    cell = _WEEKDAY.sub("", cell)
    if found := _NO_TIME.search(cell):
        return cell[: found.start()].strip(" ,"), _ALL_DAY
    for form, plain in _REWRITES.items():
        cell = re.sub(form, plain, cell)
    found = _CLOCK.search(cell)
    return (cell[: found.start()].rstrip(" ,T"), found[0]) if found else (cell, "")


def event_times(
    table: Table, cells: dict[str, list[str]], order: DateOrder | None, usual: DateOrder | None
) -> tuple[Times, Bools, Bools]:
    """Return each row's time, whether an offset made that UTC, and whether it has only a day.

    `usual` is the order of day and month to take if neither `order` nor the dates settle it.
    """
    days, clocks = _days_and_clocks(table, cells)
    stamps = [
        f"{day} {clock}".removesuffix(_ALL_DAY) for day, clock in zip(days, clocks, strict=True)
    ]
    table.columns["time"], noted = as_bytes(stamps), len(table.notes)
    try:
        times = parse_times(table, order, usual) // 1000
    except InputError as error:
        raise InputError(_for_settings(str(error))) from None
    table.notes[noted:] = [_for_settings(n) for n in table.notes[noted:] if "offset" not in n]
    is_utc = np.array([bool(_STATES_OFFSET.search(clock)) for clock in clocks])
    is_all_day = np.array(clocks) == _ALL_DAY
    is_bare = (np.array(clocks) == "") & [not _EPOCH.fullmatch(day) for day in days]
    # In one column of dates and times, a spreadsheet shows midnight as the date alone.
    is_sheet = table.unit == "row" or any(_SPREADSHEET_DAYS.fullmatch(c[0]) for c in cells.values())
    if not (is_sheet and len(cells.keys() & {"date", "time"}) == 1 and (times % DAY).any()):
        is_all_day |= is_bare & (times % DAY == 0)
    return times, is_utc, is_all_day


def _days_and_clocks(table: Table, cells: dict[str, list[str]]) -> tuple[list[str], list[str]]:
    """A page shows a date, or a time, only on the first of the rows that share it."""
    blank, days, clocks = [""] * len(table.lines), list[str](), list[str]()
    dates, times = cells.get("date", blank), cells.get("time", blank)
    for row, (date, time) in enumerate(zip(dates, times, strict=True)):
        (day, early), (own_day, clock) = split_stamp(date), split_stamp(time)
        day = own_day or day or (days[-1] if days else "")
        if not day:
            raise table.error(row, f"it has no date. {FIX}")
        if re.fullmatch(r"[A-Za-z]+ ?\d\d?|\d\d?[- ][A-Za-z]+", day):
            raise table.error(row, f"the date {day!r} has no year. Write it like 2024-01-31.")
        clock = clock or early
        if named := _ZONE_NAME.search(clock):
            fix = "Leave that out, and set risk.news.zone, such as America/New_York."
            raise table.error(row, f"{named[0]!r} names no one time zone. {fix}")
        if not (clock or time) and days and day == days[-1] and ("time" in cells or not date):
            clock = clocks[-1]
        days.append(day)
        clocks.append(clock)
    return days, clocks


def _for_settings(message: str) -> str:
    for option, setting in _IN_SETTINGS.items():
        message = message.replace(option, setting)
    return message
