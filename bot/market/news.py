"""A calendar's events, and the times around them in which nothing is opened."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.market.bars import Floats, Times
from bot.market.columns import Bools
from bot.market.zones import Zone


class Impact(IntEnum):
    NONE = 0
    LOW = 1
    MEDIUM = 2
    HIGH = 3


class Event(NamedTuple):
    currencies: tuple[str, ...]
    impact: Impact
    title: str
    is_all_day: bool  # its time is then the day's start


@dataclass(frozen=True, eq=False)
class Calendar:
    """Each event has one of `times`: in UTC where `is_utc`, and else on the server's clock."""

    events: list[Event]
    times: Times
    is_utc: Bools
    notes: list[str]

    def server_times(self, server: Zone) -> Times:
        times = self.times.copy()
        times[self.is_utc] = server.from_utc(times[self.is_utc])
        return times


class NewsWindows(NamedTuple):
    """Spans of server time, each from its start until just before its end, earliest first."""

    starts: Floats
    ends: Floats
    names: tuple[str, ...]

    def first_within(self, first: Floats, last: Floats) -> NDArray[np.int64]:
        """Return the earliest window that holds a moment from `first` to `last`, or else -1."""
        unfinished = np.maximum.accumulate(self.ends).searchsorted(first, "right")
        return np.where(unfinished < self.starts.searchsorted(last, "right"), unfinished, -1)


NO_NEWS = NewsWindows(np.zeros(0), np.zeros(0), ())
