"""Spans of the week on the server's clock, such as `08:00-20:00` or `Mon-Thu 08:00-20:00`."""

import re
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from bot.market.bars import Times
from bot.market.columns import Bools

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_A_DAY, _A_WEEK = 1440, 7 * 1440  # minutes
_TIME = r"(\d?\d):([0-5]\d)"
_SPAN = re.compile(rf"([a-z ,-]*?) ?{_TIME}-([a-z]*) ?{_TIME}")
_HOW = (
    "should be two times of day, with or without days, such as 08:00-20:00, "
    "Mon-Thu 08:00-20:00 or Fri 21:00-Mon 01:00"
)
_ONLY_DAYS = (
    "has no times. Write a whole day as Fri 00:00-24:00. In [brackets], put quotes around days "
    "with commas: 'Mon,Wed 08:00-20:00'"
)


def checked_span(text: str) -> str:
    """Return a span in its usual spelling, or raise `ValueError`.

    >>> checked_span("8:00 - 24:00"), checked_span("monday-THU 8:00-20:00")
    ('08:00-00:00', 'Mon,Tue,Wed,Thu 08:00-20:00')
    """
    days, start, last_day, end = _parse(text)
    names = [_DAYS[day][:3].title() for day in (*days, *last_day)]
    times = [f"{minute // 60:02}:{minute % 60:02}" for minute in (start, end)]
    if last_day:
        return f"{names[0]} {times[0]}-{names[1]} {times[1]}"
    return f"{','.join(names)} {'-'.join(times)}".lstrip()


def any_within(spans: tuple[str, ...], first: ArrayLike, last: ArrayLike) -> Bools:
    """Say whether any moment from `first` to `last` lies in one of the spans.

    >>> any_within(("Thu 01:30-02:00",), [0, 3600], [3599, 7199])  # 1970 began on a Thursday
    array([False,  True])
    """
    return _minutes_within(spans, _minute(first), _minute(last) + 1) > 0


def all_within(spans: tuple[str, ...], first: ArrayLike, last: ArrayLike) -> Bools:
    start, end = _minute(first), _minute(last) + 1
    whole: Bools = _minutes_within(spans, start, end) == end - start
    return whole


def _minute(time: ArrayLike) -> Times:
    """Count minutes from a Monday's start."""
    return np.asarray(time).astype(np.int64) // 60 + 3 * _A_DAY


def _minutes_within(spans: tuple[str, ...], start: Times, end: Times) -> Times:
    totals = _running_totals(spans)
    weeks = end // _A_WEEK - start // _A_WEEK
    count: Times = weeks * totals[-1] + totals[end % _A_WEEK] - totals[start % _A_WEEK]
    return count


@cache
def _running_totals(spans: tuple[str, ...]) -> Times:
    week = np.zeros(_A_WEEK, np.bool_)
    for days, start, last_day, end in map(_parse, spans):
        length = (end - start - 1) % _A_DAY + 1  # an end before the start is on the next day
        if last_day:
            length = ((last_day[0] - days[0]) * _A_DAY + end - start - 1) % _A_WEEK + 1
        for day in days or range(7):
            week.put(day * _A_DAY + start + np.arange(length), True, mode="wrap")
    return np.append(0, week.cumsum())


def _parse(text: str) -> tuple[list[int], int, list[int], int]:
    """Return its days and first minute, then its last day if it names one, and its end."""
    plain = re.sub(r" ?[-\N{EN DASH}\N{EM DASH}] ?", "-", " ".join(text.lower().split()))
    if not (found := _SPAN.fullmatch(plain)):
        raise ValueError(_ONLY_DAYS if re.fullmatch("[a-z ,-]+", plain) else _HOW)
    days, last_day = _days(found[1]), _days(found[4])
    start, end = (60 * int(found[at]) + int(found[at + 1]) for at in (2, 5))
    if max(start, end) > _A_DAY:
        raise ValueError("should have times of day from 00:00 to 24:00")
    if last_day and len(days) != 1:
        raise ValueError(_HOW)
    days = sorted((day + start // _A_DAY) % 7 for day in days)  # Fri 24:00 is Sat 00:00
    if not last_day:
        end = (end or _A_DAY) if days else end % _A_DAY
    return days, start % _A_DAY, last_day, end


def _days(text: str) -> list[int]:
    days: set[int] = set()
    for part in text.replace(",", " ").split():
        first, last = map(_day, part.split("-", 1) if "-" in part else (part, part))
        days |= {(first + step) % 7 for step in range((last - first) % 7 + 1)}
    return sorted(days)


def _day(name: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(name) >= 3 and f"{day}s".startswith(name):
            return number
    raise ValueError("should name days as Mon, Tue, Wed, Thu, Fri, Sat or Sun")
