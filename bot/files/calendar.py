"""A news calendar: a table of times and currencies, as calendar sites export it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bot.errors import InputError
from bot.files.calendar_times import event_times, split_stamp
from bot.files.sheets import Row, is_workbook, read_sheets
from bot.files.storage import reading
from bot.files.table import FIX, Table
from bot.files.times import DateOrder
from bot.market.currencies import EVERY_CURRENCY, currencies_in
from bot.market.news import Calendar, Event, Impact
from bot.market.symbols import CURRENCY
from bot.market.zones import parse_zone

MAX_BYTES = 20_000_000
SERVER = "server"

_HEADER_WITHIN = 30
_DATE = re.compile(r"\d+[-./]\d+[-./]\d+|([A-Za-z]+ \d\d?,?|\d\d?[- ][A-Za-z]+)[- ]\d+")
_ZONE_IN_HEADING = r"(utc|gmt)\d*|[ecp][sd]?t|[ce]es?t|bst|jst|ny|newyork|london|local"
# Each column's headings, without case or punctuation. The first that a file has is used.
_HEADINGS = {
    "time": r"(event|release|start|server)?(date(and)?time|timestamp|time)"
    rf"(server|{_ZONE_IN_HEADING})? (utc|gmt)(date)?time|tsutc start|when|utc|gmt",
    "date": rf"(event|release|start)?date({_ZONE_IN_HEADING})? day",
    "currency": "currency(code)?|currencies|ccy|curr?|symbol country(code)?",
    "impact": "impact(level)?|importance|imp|volatility|priority",
    "title": "event(name|title)?|title|name|news|description",
    "zone": "timezone|tz",
}
_IMPACTS = {
    Impact.NONE: r"none|holiday|non.?economic|gr[ae]y|no impact|^n$",
    Impact.HIGH: r"high|red|^h$|^\*\*\*$",
    Impact.MEDIUM: r"med|moderate|orange|^m$|^\*\*$",
    Impact.LOW: r"low|^l$|^\*$",
}


class _Site(NamedTuple):
    name: str
    date_order: DateOrder
    is_in_utc: bool


# What a site's export leaves unsaid, by its first headings.
_SITES = {
    "title,country,date,time,impact": _Site("Forex Factory", DateOrder.MDY, is_in_utc=True),
    "id,start,name,impact,currency": _Site("FXStreet", DateOrder.MDY, is_in_utc=True),
    "id,date,time,zone,currency": _Site("Investing.com", DateOrder.DMY, is_in_utc=False),
}


class _Layout(NamedTuple):
    headings: list[str]
    columns: dict[str, int]
    rows: list[Row]

    @property
    def site(self) -> _Site | None:
        return _SITES.get(",".join(filter(None, map(_plain, self.headings[:5]))))


def read_calendar(
    path: Path, zone: str | None = None, order: DateOrder | None = None, by_impact: bool = False
) -> Calendar:
    """Read a calendar whose times are in `zone`, unless they state an offset.

    With no zone they are server time, unless the file or its layout tells one. `by_impact` says
    that events will be chosen by their impact, which must then be understood.
    """
    with reading(path, MAX_BYTES):
        layout = _find_layout(path)
    table, cells = _cells(path, layout)
    site = layout.site
    times, is_utc, is_all_day = event_times(table, cells, order, site and site.date_order)
    if site and site.is_in_utc and not zone:
        zone = "UTC"
        table.notes.append(
            f"Its times are read as UTC, like {site.name}'s. risk.news.zone changes that."
        )
    zones = [zone] * len(times) if zone else _stated_zones(table, layout, cells, all(is_utc))
    for name in set(zones) - {SERVER}:
        rows = (np.array(zones) == name) & ~is_utc
        times[rows], is_utc[rows] = parse_zone(name).to_utc(times[rows]), True
    currencies = table.convert(cells["currency"], _currencies, FIX)
    codes = {code for each in set(currencies) for code in each} - {EVERY_CURRENCY}
    if odd := sorted(code for code in codes if not re.fullmatch(CURRENCY, code)):
        table.notes.append(f"No usual currency is called {' or '.join(odd[:5])}. Check for a slip.")
    impacts = _impacts(table, cells, by_impact)
    titles = [title[:60] for title in cells.get("title", [""] * len(times))]
    events = list(map(Event, currencies, impacts, titles, is_all_day.tolist()))
    notes = [f"{path.name}: {note}" for note in table.notes]
    return Calendar(events, times, is_utc, notes)


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def _find_layout(path: Path) -> _Layout:
    unnamed = None
    for sheet in read_sheets(path):
        rows = [row for row in sheet if any(row[1]) and not row[1][0].startswith("# ")]
        for at, (line, cells) in enumerate(rows[:_HEADER_WITHIN]):
            columns = _named_columns(cells)
            if "currency" in columns and columns.keys() & {"date", "time"}:
                if (plain := [*map(_plain, cells)]).count(plain[columns["currency"]]) > 1:
                    raise InputError(f"{path}, line {line}: two columns of currency. Keep one.")
                return _Layout(cells, columns, rows[at + 1 :])
            if not unnamed and (columns := _unnamed_columns(cells)):
                unnamed = _Layout([], columns, rows[at:])
    if unnamed:
        return unnamed
    raise InputError(
        f"{path}: found no table with a time and a currency. Save it as CSV, with the headings "
        "time,currency and lines like 2024-01-05 15:30,USD."
    )


def _named_columns(headings: list[str]) -> dict[str, int]:
    plain, columns = list(map(_plain, headings)), dict[str, int]()
    for name, forms in _HEADINGS.items():
        for form in forms.split():
            for at in (at for at, heading in enumerate(plain) if re.fullmatch(form, heading)):
                columns.setdefault(name, at)
    return columns


def _unnamed_columns(cells: list[str]) -> dict[str, int]:
    """Tell the columns of a file with no headings from its first row."""
    columns: dict[str, int] = {}
    for at, cell in enumerate(cells):
        day, clock = split_stamp(cell)
        if re.search(r"\d{4}|\d[-./]\d+[-./]\d", day):
            columns.setdefault("date", at)
        elif clock and not day and columns.get("date") == at - 1:
            columns["time"] = at
        elif len(cell.split()) == 1 and cell.isalpha() and _impact(cell) is not None:
            columns.setdefault("impact", at)
        elif re.fullmatch("[A-Za-z]{3}", cell) and (day or clock):
            columns.setdefault("currency", at)
    return columns if {"date", "currency"} <= columns.keys() else {}


def _cells(path: Path, layout: _Layout) -> tuple[Table, dict[str, list[str]]]:
    rows = list(_event_rows(layout))
    if not rows:
        raise InputError(f"{path}: lists no event. Add one, or remove risk.news from the settings.")
    lines = np.array([line for line, _ in rows])
    table = Table(str(path), "row" if is_workbook(path) else "line", lines)
    widths = [len(cells) for _, cells in rows]
    least = max(at for name, at in layout.columns.items() if name in ("date", "time", "currency"))
    for row, width in enumerate(widths):
        full = len(layout.headings)
        is_cut = row == len(rows) - 1 and width < full == min(widths[:-1], default=full)
        if width <= least or (is_cut and not path.read_bytes().rstrip(b"\0").endswith(b"\n")):
            raise table.error(row, f"it is cut short, after {width} of its fields. {FIX}")
    return table, {
        name: [cells[at] if at < len(cells) else "" for _, cells in rows]
        for name, at in layout.columns.items()
    }


def _event_rows(layout: _Layout) -> Iterator[Row]:
    """Leave out remarks and repeated headings. A date alone on its row heads the rows below."""
    at, heading = layout.columns.get("date", layout.columns.get("time", 0)), ""
    for line, cells in layout.rows:
        first, *others = filter(None, cells)
        if cells == layout.headings or first.startswith("#") or first.lower() == "total":
            continue
        day, clock = ("", "") if others else split_stamp(first)
        is_date = bool(_DATE.fullmatch(day))
        if is_date and not clock and line != layout.rows[-1][0]:
            heading = first
        elif others or first[0].isdigit() or (is_date and clock) or len(first) <= len("USD"):
            if heading and at < len(cells) and not split_stamp(cells[at])[0]:
                cells[at] = f"{heading} {cells[at]}".strip()
            heading = ""
            yield line, cells


def _stated_zones(
    table: Table, layout: _Layout, cells: dict[str, list[str]], has_offsets: bool
) -> list[str]:
    """Return the zone that the file names for each row, in a column or a heading."""
    at = layout.columns.get("time", layout.columns.get("date", 0))
    heading = "".join(layout.headings[at : at + 1])
    bare = re.sub(
        r"(?i)event|release|start|server|date|and|time|stamp|when|^ts|day|[()_/&]", "", heading
    )
    named = bare.strip() if re.fullmatch(_ZONE_IN_HEADING, _plain(bare)) else ""

    def checked(name: str) -> str:
        try:
            return str(parse_zone(name)) if name and not has_offsets else SERVER
        except ValueError:
            raise ValueError(f"its time is in {name!r:.40}, which names no one time zone") from None

    names = [name or named for name in cells.get("zone", [""] * len(table.lines))]
    return table.convert(names, checked, "Set risk.news.zone, such as America/New_York.")


def _currencies(cell: str) -> tuple[str, ...]:
    try:
        return currencies_in(cell or EVERY_CURRENCY)
    except ValueError as error:
        raise ValueError(f"{cell!r:.40} {error}") from None


def _impact(cell: str) -> Impact | None:
    return next((level for level, form in _IMPACTS.items() if re.search(form, cell.lower())), None)


def _impacts(table: Table, cells: dict[str, list[str]], by_impact: bool) -> list[Impact]:
    """An event that is not rated counts as high. So does the highest number, as scales differ."""
    if "impact" not in cells:
        if by_impact:
            table.notes.append("It has no column of impact, so every event counts.")
        return [Impact.HIGH] * len(table.lines)
    written = set(cells["impact"])
    numbers = {
        cell: int(cell[:2].strip(".")) for cell in written if re.fullmatch(r"-?\d(\.0)?", cell)
    }

    def read(cell: str) -> Impact:
        if cell in numbers:
            return Impact(max(Impact.HIGH + numbers[cell] - max(numbers.values()), Impact.NONE))
        if (impact := _impact(cell)) is None and cell and by_impact:
            raise ValueError(f"the impact {cell!r:.40} is not high, medium, low or none")
        return Impact.HIGH if impact is None else impact

    impacts = table.convert(cells["impact"], read, "Correct it, or remove risk.news.min_impact.")
    is_holiday = (not (a or b) for a, b in zip(cells["impact"], cells["currency"], strict=True))
    return [Impact.NONE if no else impact for no, impact in zip(is_holiday, impacts, strict=True)]
