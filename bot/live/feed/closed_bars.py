"""Closed bars from a terminal that may still be downloading them."""

from typing import NamedTuple

import numpy as np

from bot.config.market import Market
from bot.execution.session import Session
from bot.journal.journal import Journal
from bot.market.bars import Bars, is_sound
from bot.market.timeframes import iso
from bot.ops.logs import Logs

_REFILL_SECONDS = 60  # for a terminal to give again the bars that it has given before
_SPARE_BARS = 50  # in place of any that are dropped as unsound


class History(NamedTuple):
    """A market's sound closed bars, as far back as they were asked for and given."""

    bars: Bars
    next_opens: np.ndarray  # for each, the time of the bar after it
    oldest: int
    forming: int
    is_capped: bool  # the terminal will never give older ones


class ClosedBars:
    """An answer that is short, or the first after a break, counts only once it is repeated."""

    def __init__(self, session: Session, journal: Journal, logs: Logs, market: Market) -> None:
        self._session, self._journal, self._logs, self._market = session, journal, logs, market
        self._last_times: np.ndarray | None = None
        self._growing_at = -float("inf")

    def forming(self) -> int:
        """Return the time of the newest bar."""
        return int(self.forming_bar()["time"][0])

    def forming_bar(self) -> Bars:
        return self._fetch(1)[-1:]

    def oldest(self, count: int) -> int:
        """Return the time of the oldest of the last `count` bars."""
        return int(self._fetch(count)["time"][0])

    def newest(self, count: int) -> History | None:
        """Return up to `count` closed bars, or None if the terminal is to be asked again."""
        return self._checked(self._fetch(count + 1), is_complete=False)

    def since(self, first: int, forming: int, window: int) -> History | None:
        """Return the closed bars from time `first` on, and at least `window` before them."""
        seconds = self._market.timeframe.seconds
        at_most = max(int((forming - first) / seconds * 1.11), 0) + 2  # February is short
        bars = self._fetch(at_most + window + _SPARE_BARS)
        is_complete = len(bars) > window and bars["time"][window] <= first
        closed = self._checked(bars, is_complete)
        if closed and not is_complete and not closed.is_capped:
            known = self._journal.oldest_bar(self._market.name) or first + 1
            waited = self._session.host.monotonic() - self._growing_at
            if bars["time"][0] > known and waited < _REFILL_SECONDS:
                return None
        return closed

    def warn_of_a_gap(self, closed: History, last_handled: int) -> None:
        name = self._market.name
        if closed.oldest > last_handled + 1:
            message = (
                f"{name}: the terminal's bars start at {iso(closed.oldest)}, after the "
                "last one handled. Signals in between are missed."
            )
            self._logs.trouble("bars_missing", name, message)
        else:
            self._logs.trouble_over("bars_missing", name)

    def _fetch(self, count: int) -> Bars:
        return self._session.broker.bars(self._market.symbol, self._market.timeframe, count)

    def _checked(self, bars: Bars, is_complete: bool) -> History | None:
        times, last = bars["time"], self._last_times
        breaks, confirmed = self._session.breaks, self._session.bars_confirmed_at_break
        if not is_complete or confirmed.get(self._market.name) != breaks:
            self._last_times = times
            if (
                last is None
                or times[0] > last[-1]
                or not np.isin(times[times <= last[-1]], last).all()
            ):
                self._growing_at = self._session.host.monotonic()
                return None
        confirmed[self._market.name], closed = breaks, bars[:-1]
        if is_complete:
            self._last_times = None
        is_capped = len(bars) >= self._session.broker.most_bars
        sound = is_sound(closed)
        closed = closed if sound.all() else closed[sound]
        return History(closed, times[1:][sound], int(times[0]), int(times[-1]), is_capped)
