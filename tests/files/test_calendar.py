"""News calendars as sites export them and people type them. The rows are made up."""

import re

import pytest

from bot.config.news import NewsSettings
from bot.errors import InputError
from bot.files import calendar
from bot.market.currencies import currencies_of
from bot.market.timeframes import readable_time
from bot.market.zones import parse_zone

FOREX_FACTORY = "Title,Country,Date,Time,Impact,Forecast,Previous,URL\n"
JOBS, PRICES = "2024-01-05 13:30", "2024-01-11 09:00"


@pytest.fixture
def windows(tmp_path):
    """Give each window's start, as text, for a symbol on a server in the zone `server`."""

    def read(text, symbol="EURUSD", server="UTC", encoding="utf-8", ends=False, **settings):
        (tmp_path / "c.csv").write_bytes(text.encode(encoding))
        minutes = {"minutes_before": 0, "minutes_after": 0}
        news = NewsSettings(file=str(tmp_path / "c.csv"), **minutes | settings)
        found = news.windows(news.read(), symbol, parse_zone(server))
        return list(map(readable_time, found.ends if ends else found.starts))

    return read


LAYOUTS = {
    "own": "time,currency\n2024-01-05 13:30,USD\n2024-01-11 09:00,EUR\n2024-01-12 09:00,JPY",
    "own, no headings": "2024.01.11 09:00;eur\n2024.01.05 13:30;usd\n",
    "own, currency first": "USD,2024-01-05,13:30,High,Jobs\nEUR,2024-01-11,9:00,Low,CPI\n",
    "own, with remarks": "My news\n\ntime,currency\n# January, 2024\n2024-01-05 13:30,USD\n,\n"
    "time,currency\n2024-01-11 09:00,EUR\nSaved on 3 Jan 2024\n",
    "forex factory": FOREX_FACTORY + "Jobs,USD,01-05-2024,1:30pm,High,170K,199K,https://x.test/1\n"
    "Bank Holiday,JPY,01-08-2024,12:00am,Holiday,,,\nCPI,EUR,01-11-2024,9:00am,Low,,,\n",
    "forex factory, saved by excel": FOREX_FACTORY.replace(",", ";")
    + "Jobs;USD;1/5/24;1:30 PM;High;;;\r\nCPI;EUR;1/11/24;9:00 AM;Low;;;\r\n",
    "forex factory, scraped": "Date,Time,Currency,Impact,Event\n"
    "Fri Jan 5 2024,1:30pm,CAD,High Impact Expected,Jobs\n,,USD,High Impact Expected,Jobs\n"
    ",Tentative,USD,Low Impact Expected,Auction\n,,EUR,Low Impact Expected,Auction\n"
    "Thu Jan 11 2024,Day 1,All,Medium Impact Expected,G7\n,9:00am,EUR,Low Impact Expected,CPI\n",
    "fxstreet": "Id,Start,Name,Impact,Currency\nf7c-1,01/05/2024 13:30:00,Jobs,HIGH,USD\n"
    'a2b-2,01/11/2024 09:00:00,"Prices, core",NONE,EUR\n',
    "myfxbook": 'Date,Event,Impact,Previous,Consensus,Actual,Currency\n"2024, January 05, 13:30",'
    'Jobs,High,,,,USD\n"2024, January 11, 09:00",CPI,Low,,,,EUR\n',
    "investing.com": "id,date,time,zone,currency,importance,event,actual\n"
    "1,05/01/2024,13:30,united states,USD,high,Jobs,\n2,08/01/2024,All Day,japan,,,Holiday,\n"
    "3,11/01/2024,09:00,germany,EUR,low,CPI,\n",
    "investing.com, pasted": "Time\tCur.\tImp.\tEvent\nFriday, January 5, 2024\n13:30\tUSD\t\tNFP\n"
    "Thursday, January 11, 2024\n09:00\tEUR\t\tCPI\n",
    "dates on rows of their own": "Date,Time,Currency\nFri Jan 5 2024,,\n,13:30,USD\n"
    "Sat Jan 6 2024,,\n2024-01-11,,\n,09:00,EUR\n",
    "mql5": "time;country_code;currency;importance;name\n"
    "2024.01.05 13:30:00;US;USD;CALENDAR_IMPORTANCE_HIGH;Jobs\n"
    "2024.01.11 09:00:00;DE;EUR;CALENDAR_IMPORTANCE_MODERATE;CPI\n",
    "countries": "Date,Country\n5 Jan 2024 1:30 p.m.,United States\n11 Jan 2024 9am,Euro Area\n",
    "day numbers": "date,time,currency\n45296,0.5625,USD\n45302,0.375,EUR\n",
    "epoch": "timestamp,ccy\n1704461400,USD\n1704963600,EUR\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_two_events(windows, layout):
    assert windows(LAYOUTS[layout]) == [JOBS, PRICES]


def test_a_file_that_metatrader_wrote_in_utf16(windows):
    assert windows(LAYOUTS["mql5"], encoding="utf-16") == [JOBS, PRICES]


def test_midnight_in_a_workbook_is_not_the_whole_day(tmp_path):
    from datetime import datetime

    from openpyxl import Workbook

    book, times = Workbook(), ["2024-01-05 00:00", JOBS]
    for row in [("time", "currency"), *((datetime.fromisoformat(time), "USD") for time in times)]:
        book.active.append(row)
    book.save(tmp_path / "c.xlsx")
    read = calendar.read_calendar(tmp_path / "c.xlsx")

    assert list(map(readable_time, read.times)) == times
    assert not any(event.is_all_day for event in read.events)


@pytest.mark.parametrize(
    "text",
    [
        "date,time,currency,impact\n2024-01-05,Tentative,USD,High\n2024-01-08,All Day,USD,Holiday",
        "date,currency\n2024-01-05,USD\n",
        "date,time,currency\n2024-01-05,All Day,USD\n",
    ],
)
def test_an_event_with_no_time_takes_its_whole_day_unless_it_is_rated_minor(windows, text):
    assert (windows(text), windows(text, ends=True)) == (["2024-01-05 00:00"], ["2024-01-06 00:00"])


@pytest.mark.parametrize(
    "words",
    [
        ("Holiday", "Low", "Medium", "High"),
        ("gray", "yellow", "orange", "red"),
        (
            "CALENDAR_IMPORTANCE_NONE",
            "CALENDAR_IMPORTANCE_LOW",
            "Moderate Volatility Expected",
            "High Impact Expected",
        ),
        ("0", "1", "2", "3"),
        ("None", "-1", "0", "1"),
        ("N", "L", "M", ""),
    ],
)
def test_every_impact_counts_unless_it_is_narrowed(windows, words):
    text = "time,currency,impact\n"
    text += "".join(f"2024-01-05 1{n}:00,USD,{word}\n" for n, word in enumerate(words))
    counts = [len(windows(text, min_impact=least)) for least in (None, "low", "Medium", "high")]

    assert counts == [4, 3, 2, 1]


@pytest.mark.parametrize(
    ("symbols", "currencies"),
    [
        ("EURUSD EURUSD.r EURUSDm eurusd_i EUR/USD frxEURUSD EURUSDmicro", "EUR USD"),
        ("USDCNH", "USD CNY"),
        ("XAUUSD GOLD US500 US500.cash #US30 NAS100 USTEC .USTECHCash BTCUSD XTIUSD", "USD"),
        ("XAUEUR", "USD EUR"),
        ("DE40 GER30.cash FRA40 EUSTX50", "EUR"),
        ("UK100", "GBP"),
        ("JP225 JPN225", "JPY"),
        ("AUS200", "AUD"),
        ("AAPL COPPER NOKIA GOLDMAN Volatility75", ""),
    ],
)
def test_the_currencies_that_concern_a_symbol(symbols, currencies):
    assert {currencies_of(symbol) for symbol in symbols.split()} == {tuple(currencies.split())}


def test_a_symbol_that_tells_nothing_stays_out_for_everything_unless_it_is_narrowed(windows):
    assert len(windows(LAYOUTS["own"], "AAPL")) == 3
    assert windows(LAYOUTS["own"], "AAPL", currencies=["usd"]) == [JOBS]


def test_a_world_event_concerns_every_symbol(windows):
    assert len(windows(f"time,currency\n{JOBS},All\n{PRICES},\n", "UK100")) == 2


# 08:30 in New York: in winter, in the weeks when only the US is on summer time, and in summer.
DAYS = ("2024-01-05", "2024-03-12", "2024-07-05")
IN_NEW_YORK = {
    "offsets": ("time", ("T08:30:00-05:00", "T08:30:00-04:00", "T08:30:00-04:00"), {}),
    "z": ("time", ("T13:30:00Z", " 12:30 UTC", " 12:30 GMT"), {"zone": "Asia/Tokyo"}),
    "heading": ("Time (UTC)", (" 13:30", " 12:30", " 12:30"), {}),
    "heading with hours": ("time GMT-5", (" 08:30", " 07:30", " 07:30"), {}),
    "setting": ("Time (ET)", (" 8:30am",) * 3, {"zone": "America/New_York"}),
}


@pytest.mark.parametrize("form", IN_NEW_YORK)
@pytest.mark.parametrize(
    ("server", "clocks"),
    [
        ("America/New_York+7", ("15:30", "15:30", "15:30")),
        ("Europe/Athens", ("15:30", "14:30", "15:30")),
        ("GMT+2", ("15:30", "14:30", "14:30")),
    ],
)
def test_times_in_another_zone_are_put_on_the_servers_clock(windows, form, server, clocks):
    heading, times, settings = IN_NEW_YORK[form]
    rows = "".join(f"{day}{time},USD\n" for day, time in zip(DAYS, times, strict=True))
    found = windows(f"{heading},currency\n{rows}", server=server, **settings)

    assert found == [f"{day} {clock}" for day, clock in zip(DAYS, clocks, strict=True)]


def test_only_the_rows_that_state_a_zone_are_moved(windows):
    text = f"time,currency,timezone\n{JOBS},USD,\n{PRICES},EUR,Europe/Berlin\n{PRICES}Z,EUR,\n"

    assert windows(text, server="UTC+2") == [JOBS, "2024-01-11 10:00", "2024-01-11 11:00"]


def test_the_order_of_day_and_month_can_be_set(windows):
    text = "time,currency\n05/01/2024 13:30,USD\n"

    assert windows(text, date_order="dmy") == [JOBS]
    assert windows(text, date_order="mdy") == ["2024-05-01 13:30"]


def test_a_day_above_twelve_outweighs_a_sites_usual_order(windows):
    text = FOREX_FACTORY + "A,USD,05/01/2024,13:30,High,,,\nB,USD,13/01/2024,13:30,High,,,\n"

    assert windows(text) == [JOBS, "2024-01-13 13:30"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no table with a time and a currency"),
        ("<html>Too many requests</html>", "found no table"),
        ("time,open,high\n2024-01-05 13:30,1.1,1.2\n", "found no table"),
        ("time,currency\n", "lists no event"),
        ("time,currency\n05/01/2024 13:30,USD", "line 2: .* day or month first.*date_order: dmy"),
        ("date,time,currency\nFri Jan 5,1:30pm,USD", "line 2: the date 'Jan 5' has no year"),
        ("time,currency\n13:30,USD", "line 2: it has no date"),
        ("date,time,currency\n2024-01-05,13.30,USD", "line 2: '13.30' is not a time"),
        ("date,time,currency\n2024-01-05,noon,USD", "line 2: 'noon' is not a time"),
        ("time,currency\n2024-02-30 13:30,USD", "line 2: '2024-02-30 13:30' is not a time"),
        ("time,currency\n2024-01-05 13:30 EST,USD", "line 2: .*EST.*risk.news.zone"),
        (f"time,currency\n{JOBS},Dollar", "line 2: 'Dollar' is not a currency"),
        (f"Time (EST),currency\n{JOBS},USD", "'EST'.*Set risk.news.zone"),
        (f"time,currency,impact\n{JOBS},USD,Hoch", "line 2: the impact 'Hoch' is not high"),
        (f"time,currency\n{JOBS},USD\n2024-01-1", "line 3: it is cut short"),
        (f"time,currency\n{JOBS},USD\n{PRICES},E", "line 3: 'E' is not a currency"),
        (LAYOUTS["forex factory"][:-17], "line 4: it is cut short"),
    ],
)
def test_a_bad_calendar_is_refused_with_the_cause(windows, text, message):
    with pytest.raises(InputError) as refused:
        windows(text, min_impact="low")

    assert re.search(message, str(refused.value))


def test_a_code_that_may_be_a_slip_is_named(tmp_path):
    (tmp_path / "c.csv").write_text(f"time,currency\n{JOBS},UDS\n{JOBS},USD\n", encoding="utf-8")

    (note,) = calendar.read_calendar(tmp_path / "c.csv").notes
    assert "called UDS." in note


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "c.csv").open("wb") as file:
        file.truncate(21_000_000)

    with pytest.raises(InputError, match="21 MB is over the limit of 20 MB"):
        calendar.read_calendar(tmp_path / "c.csv")


def test_a_site_that_exports_in_utc_is_read_in_utc_unless_the_settings_say_otherwise(windows):
    text = f"{FOREX_FACTORY}Jobs,USD,01-05-2024,1:30pm,High,,,\n"

    assert windows(text, server="UTC+2") == ["2024-01-05 15:30"]
    assert windows(text, server="UTC+2", zone="server") == [JOBS]
