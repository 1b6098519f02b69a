"""MetaTrader 5's timeframes, and times on the broker's clock."""

from datetime import datetime, timedelta
from enum import StrEnum

HOUR = 3600
DAY = 24 * HOUR
_UNIT_SECONDS = {"M": 60, "H": HOUR, "D": DAY, "W": 7 * DAY, "MN": 31 * DAY}
_EPOCH = datetime(1970, 1, 1)


class Timeframe(StrEnum):
    M1 = "M1"
    M2 = "M2"
    M3 = "M3"
    M4 = "M4"
    M5 = "M5"
    M6 = "M6"
    M10 = "M10"
    M12 = "M12"
    M15 = "M15"
    M20 = "M20"
    M30 = "M30"
    H1 = "H1"
    H2 = "H2"
    H3 = "H3"
    H4 = "H4"
    H6 = "H6"
    H8 = "H8"
    H12 = "H12"
    D1 = "D1"
    W1 = "W1"
    MN1 = "MN1"

    def __init__(self, name: str) -> None:
        unit = name.rstrip("0123456789")
        self.seconds = _UNIT_SECONDS[unit] * int(name.removeprefix(unit))  # a month at its longest


def iso(server_time: float) -> str:
    """Write a server time, which is the broker's wall clock as epoch seconds, with no zone.

    >>> iso(1425909600)
    '2015-03-09T14:00:00'
    """
    return (_EPOCH + timedelta(seconds=int(server_time))).isoformat()


def readable_time(server_time: float) -> str:
    """Write a server time for a message.

    >>> readable_time(1425909600)
    '2015-03-09 14:00'
    """
    return iso(server_time)[:16].replace("T", " ")
