"""Time zones, those of brokers' servers included, and the zone that a pair's bars are in."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from bot.market.bars import Times, follows_weekend
from bot.market.timeframes import DAY, HOUR

_ZONE = re.compile(r"(.+?)(?:([-+])(\d\d?)(?::?([0-5]\d))?)?")
# These keep one offset all year, but whoever writes EST nearly always means New York's time.
_MISLEADING = {"est", "mst"}
_FRIDAY_CLOSE = DAY + 17 * HOUR  # in New York, from the start of 1970's first week
_WEEK = 7 * DAY


class Zone(NamedTuple):
    """The clocks of a place, put forward by `shift` seconds."""

    place: str
    shift: int = 0

    def __str__(self) -> str:
        hours, minutes = divmod(abs(self.shift) // 60, 60)
        shift = f"{'-' if self.shift < 0 else '+'}{hours}" + f":{minutes:02}" * bool(minutes)
        return self.place + shift * bool(self.shift)

    def from_utc(self, times: Times) -> Times:
        place = ZoneInfo(self.place)
        offsets = _offsets(times, lambda time: datetime.fromtimestamp(time, place))
        return times + offsets + self.shift

    def to_utc(self, times: Times) -> Times:
        place, local = ZoneInfo(self.place), times - self.shift
        return local - _offsets(
            local, lambda time: datetime.fromtimestamp(time, UTC).replace(tzinfo=place)
        )


NEW_YORK = Zone("America/New_York")
USUAL_SERVER = Zone(NEW_YORK.place, 7 * HOUR)  # its midnight is the daily rollover


def parse_zone(text: str) -> Zone:
    """Read a zone's name, with or without hours to add, or raise `ValueError`.

    >>> [str(parse_zone(text)) for text in ("gmt -03:30", "america/new_york + 7")]
    ['UTC-3:30', 'America/New_York+7']
    """
    plain = re.sub(r" ?([-+]) ?", r"\1", text.strip().lower()).replace(" ", "_")
    plain = re.sub(r"^(gmt|z$|(?=[-+]))", "utc", plain)
    if plain in _places():
        return Zone(_places()[plain])
    found = _ZONE.fullmatch(plain)
    if not found or found[1] not in _places() or int(found[3]) > 14:
        raise ValueError("should be a time zone such as UTC, UTC+2 or America/New_York")
    shift = HOUR * int(found[3]) + 60 * int(found[4] or 0)
    return Zone(_places()[found[1]], -shift if found[2] == "-" else shift)


def zone_of_bars(opens: Times, seconds: int) -> Zone | None:
    """Tell the zone of a currency pair's bars, or return None if their weeks leave it in doubt.

    The market is open for 120 hours, until 17:00 on Friday in New York. Servers change their
    clocks with that city's, with Europe's, or never.
    """
    first = np.flatnonzero(follows_weekend(opens))
    starts, ends = opens[first[:-1]] // HOUR * HOUR, (opens[first[1:] - 1] // HOUR + 1) * HOUR
    is_whole = ends - starts == 120 * HOUR
    if seconds > HOUR or 2 * is_whole.sum() <= len(is_whole):
        return None
    closes = NEW_YORK.to_utc((ends - _FRIDAY_CLOSE + _WEEK // 2) // _WEEK * _WEEK + _FRIDAY_CLOSE)
    fits = {}
    for place in (NEW_YORK.place, "Europe/London", "UTC"):
        shifts = ends - Zone(place).from_utc(closes)
        usual = int(np.sort(shifts[is_whole])[is_whole.sum() // 2])
        if (shifts[is_whole] == usual).mean() > 0.98:
            fits[Zone(place, usual)] = int((shifts == usual).sum())
    return max(fits, key=lambda zone: fits[zone], default=None)


@cache
def _places() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() if name.lower() not in _MISLEADING}


def _offsets(times: Times, moment: Callable[[int], datetime]) -> Times:
    offsets = (moment(time).utcoffset() or timedelta() for time in times.tolist())
    return np.array([offset.total_seconds() for offset in offsets], np.int64)
