"""The news calendars of the running bot, read again whenever their files change."""

from math import inf
from typing import NamedTuple

import numpy as np

from bot.config.news import NewsSettings
from bot.config.settings import Settings, TerminalSettings
from bot.errors import InputError
from bot.execution.clock import ServerClock
from bot.execution.session import Session
from bot.files.storage import version_of
from bot.market.news import Calendar, NewsWindows
from bot.market.timeframes import HOUR, iso
from bot.market.zones import Zone, parse_zone
from bot.ops.logs import Logs

WRONG_DATE = (
    "The calendar's times cannot be put on the server's clock, as this computer's date is wrong.\n"
    "Set its clock."
)
_RETRY_SECONDS = 30  # a file that could not be read may only have been locked
_ALWAYS = NewsWindows(np.array([-inf]), np.array([inf]), ("the calendar cannot be used",))


def server_zone(news: NewsSettings, clock: ServerClock, terminal: TerminalSettings) -> Zone | None:
    """Return the zone that the server is in today, or None if this computer's date hides it.

    A simulated terminal replays bars, and so is in their zone.
    """
    if terminal.simulated and news.bars_zone:
        return parse_zone(news.bars_zone)
    return Zone("UTC", clock.utc_offset) if abs(clock.utc_offset) <= 14 * HOUR else None


class _CalendarFile:
    """The last good reading of a calendar, and the `problem` with its file if there is one now."""

    def __init__(self, news: NewsSettings, now: float) -> None:
        self._news = news
        self.calendar: Calendar | None = None
        self.problem: str | None = None
        self._seen = version_of(news.file.path)
        self._read(now)

    def refresh(self, now: float) -> None:
        """A file that has shrunk may be half written, so it must first stay the same for a poll."""
        before, self._seen = self._seen, version_of(self._news.file.path)
        is_due = self._seen != self._version or (self.problem and now >= self._retry_at)
        if is_due and (self._seen == before or self._seen[0] >= self._version[0]):
            self._read(now)

    def _read(self, now: float) -> None:
        self._version: tuple[int, int] = self._seen
        self._retry_at: float = now + _RETRY_SECONDS
        try:
            self.calendar, self.problem = self._news.read(), None
        except InputError as error:
            self.problem = str(error)


class _InUse(NamedTuple):
    calendar: Calendar
    zone: Zone
    windows: NewsWindows
    runs_out: float


class NewsWatch:
    """A market whose calendar has never been read opens nothing."""

    def __init__(self, settings: Settings, session: Session, logs: Logs) -> None:
        self._session, self._logs, self._terminal = session, logs, settings.terminal
        self._markets = [(m, m.risk.news) for m in settings.markets if m.risk.news]
        shared = {news.reading: news for _, news in self._markets}
        now = session.host.monotonic()
        self._files = {reading: _CalendarFile(news, now) for reading, news in shared.items()}
        self._in_use: dict[str, _InUse] = {}

    @property
    def is_blind(self) -> bool:
        return len(self._in_use) < len(self._markets) and self._session.clock.is_live

    def check(self) -> None:
        """Raise `InputError` for a calendar that cannot be read."""
        for file in self._files.values():
            if file.problem:
                raise InputError(file.problem)

    def windows(self) -> dict[str, NewsWindows]:
        """Take up any edits, warn of what is wrong, and return the windows by market."""
        for file in self._files.values():
            file.refresh(self._session.host.monotonic())
        for market, news in self._markets:
            self._update(market.name, market.symbol, news)
        for name in dict.fromkeys(news.file.name for _, news in self._markets):
            self._warn(name)
        in_use = {name: each.windows for name, each in self._in_use.items()}
        return {market.name: in_use.get(market.name, _ALWAYS) for market, _ in self._markets}

    def _update(self, market: str, symbol: str, news: NewsSettings) -> None:
        calendar, clock = self._files[news.reading].calendar, self._session.clock
        is_converted = calendar and calendar.is_utc.any()
        zone = server_zone(news, clock, self._terminal) if is_converted else Zone("UTC")
        if not (calendar and zone and clock.is_live):
            self._in_use.pop(market, None)
        elif self._in_use.get(market, ())[:2] != (calendar, zone):
            windows = news.windows(calendar, symbol, zone)
            self._in_use[market] = _InUse(calendar, zone, windows, news.runs_out(calendar, zone))
            self._logs.info("calendar_read", " ".join(news.notes(calendar, symbol)), subject=market)

    def _warn(self, name: str) -> None:
        """Tell each trouble once for a file, however many markets use it."""
        logs, clock = self._logs, self._session.clock
        users = {market.name: news for market, news in self._markets if news.file.name == name}
        files = [self._files[news.reading] for news in users.values()]
        used = [self._in_use[market] for market in users if market in self._in_use]
        problems = [file.problem for file in files if file.problem]
        is_unread = not all(file.calendar for file in files)
        is_unused = is_unread or (clock.is_live and len(used) < len(users))
        if problems or is_unused:
            meanwhile = "The calendar as it was last read stays in use."
            meanwhile = "Its markets open nothing until then." if is_unused else meanwhile
            message = f"{(*problems, WRONG_DATE)[0]} {meanwhile}".replace("\n", " ")
            logs.trouble("calendar_unusable", name, message)
        elif clock.is_live:
            logs.trouble_over("calendar_unusable", name, f"{name} can be used again.")
        if not used:
            return
        if clock.now >= max(each.runs_out for each in used):
            logs.trouble("calendar_ran_out", name, ran_out(name, used[0].calendar))
        else:
            logs.trouble_over("calendar_ran_out", name, f"{name} lists coming events again.")


def ran_out(name: str, calendar: Calendar) -> str:
    return (
        f"The news calendar has run out: the last event in {name} was on "
        f"{iso(calendar.times.max())[:10]}. Until you add the coming ones, the bot trades as if "
        "there were no news."
    )
