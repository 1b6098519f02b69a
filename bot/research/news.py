"""A market's news calendar, put on the clock of its bar file."""

from functools import lru_cache
from typing import Any

import numpy as np

from bot.config.market import Market
from bot.config.news import NewsSettings
from bot.errors import InputError
from bot.files.bars import BarFile
from bot.files.calendar import read_calendar
from bot.files.storage import version_of
from bot.market.news import NO_NEWS, Calendar, NewsWindows
from bot.market.symbols import is_currency_pair
from bot.market.timeframes import DAY, iso
from bot.market.zones import Zone, parse_zone, zone_of_bars

_LONGEST_GAP = 62 * DAY  # between events; a central bank meets more often
_EDGE = 3 * DAY  # a weekend or a quiet start to the week


def news_on_bars(file: BarFile, market: Market) -> tuple[Market, NewsWindows]:
    """Return the market with `bars_zone` filled in if it is needed, and its windows."""
    if not (news := market.risk.news):
        return market, NO_NEWS
    calendar = _calendar(news)
    zone = _bars_zone(file, news, calendar)
    if calendar.is_utc.any():
        news = news.model_copy(update={"bars_zone": str(zone)})
        market = market.changed(risk=market.risk.model_copy(update={"news": news}))
    return market, news.windows(calendar, market.symbol, zone)


def news_notes(file: BarFile, market: Market) -> list[str]:
    if not (news := market.risk.news):
        return []
    calendar, name = _calendar(news), news.file.path.name
    zone, notes = _bars_zone(file, news, calendar), news.notes(calendar, market.symbol)
    if calendar.is_utc.any() and not news.bars_zone:
        notes.append(
            f"The calendar's times are moved to the bars' time zone, {zone}, as told by the hours "
            "at which their weeks open and close. risk.news.bars_zone changes that."
        )
    times, opens = np.sort(calendar.server_times(zone)), file.bars["time"]
    gaps = np.diff(np.concatenate([[-np.inf], times, [np.inf]]))
    is_bare = gaps[times.searchsorted(opens)] > _LONGEST_GAP
    if (is_bare & (np.abs(opens - times[[0, -1], None]) > _EDGE).all(axis=0)).any():
        has_gap = ", with gaps of months" * bool((gaps[1:-1] > _LONGEST_GAP).any())
        notes.append(
            f"{name} does not cover {is_bare.sum():,} of the {len(opens):,} bars, which are traded "
            f"as if there were no news. It runs from {iso(times[0])[:10]} to "
            f"{iso(times[-1])[:10]}{has_gap}."
        )
    return notes


def shown_zone(file: BarFile) -> Zone | None:
    """Tell a file's time zone from its weeks, which only those of a currency pair can show."""
    is_pair = is_currency_pair(file.symbol) or file.synthetic
    return zone_of_bars(file.bars["time"], file.timeframe.seconds) if is_pair else None


def _calendar(news: NewsSettings) -> Calendar:
    """Read it once for all the variants of a study, but again once it is edited."""
    return _read(news.reading, version_of(news.file.path))


@lru_cache(4)
def _read(reading: tuple[Any, ...], _version: tuple[int, int]) -> Calendar:
    return read_calendar(*reading)


def _bars_zone(file: BarFile, news: NewsSettings, calendar: Calendar) -> Zone:
    if news.bars_zone or not calendar.is_utc.any():
        return parse_zone(news.bars_zone or "UTC")
    if zone := shown_zone(file):
        return zone
    raise InputError(
        f"The times in {news.file.path.name} are not server time, and the bars of {file.symbol} do "
        "not show which time zone they are in.\nSet risk.news.bars_zone. Most MT5 servers are at "
        "UTC+2 in winter and UTC+3 in summer: write America/New_York+7 if yours changes its clock "
        "with the US, as most do, or Europe/Athens if with Europe."
    )
