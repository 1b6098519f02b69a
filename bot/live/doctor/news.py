"""Whether a market's news calendar can be read, and when it next keeps the market out."""

from collections.abc import Iterator

from bot.config.market import Market
from bot.config.settings import TerminalSettings
from bot.errors import InputError
from bot.execution.clock import ServerClock
from bot.live.doctor.findings import Finding, failure
from bot.live.feed.news import WRONG_DATE, ran_out, server_zone
from bot.market.symbols import Quote
from bot.market.timeframes import readable_time
from bot.market.zones import Zone


def news_findings(
    market: Market, clock: ServerClock, quote: Quote, terminal: TerminalSettings
) -> Iterator[Finding]:
    if not (news := market.risk.news):
        return
    try:
        calendar = news.read()
    except InputError as error:
        problem = str(error).replace(str(news.file.path), news.file.name)
        yield failure(
            problem, "Mend the calendar, or risk.news.file: its path from the settings file."
        )
        return
    yield Finding("ok", " ".join(news.notes(calendar, market.symbol)))
    is_converted = calendar.is_utc.any()
    if not (zone := server_zone(news, clock, terminal) if is_converted else Zone("UTC")):
        yield failure(WRONG_DATE)
        return
    windows = news.windows(calendar, market.symbol, zone)
    coming = (windows.ends > quote.time).nonzero()[0]
    if quote.time >= news.runs_out(calendar, zone):
        yield Finding("warn", ran_out(news.file.name, calendar), "Save a newer one over it.")
    elif not len(coming):
        fix = "If one should, check risk.news.currencies and min_impact."
        yield Finding("warn", "no coming event in the calendar counts for this market.", fix)
    elif clock.is_live or not is_converted:  # else the server's offset is not known
        start, name = readable_time(windows.starts[coming[0]]), windows.names[coming[0]]
        yield Finding("ok", f"it next stays out from {start}, for {name}.")
