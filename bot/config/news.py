"""The settings of the news calendar, and the times at which they keep a market out."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationInfo,
    field_validator,
    model_validator,
)

from bot.config.section import Section, readable
from bot.files.calendar import SERVER, read_calendar
from bot.files.times import DateOrder
from bot.market.currencies import EVERY_CURRENCY, currencies_in, currencies_of
from bot.market.news import Calendar, Event, Impact, NewsWindows
from bot.market.timeframes import DAY, iso
from bot.market.zones import Zone, parse_zone


class CalendarFile:
    """`name` is as the settings give it, and all that is stored. Loading them reads no calendar."""

    def __init__(self, name: str, path: Path) -> None:
        self.name, self.path = name, path

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CalendarFile) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)


def _file(given: Any, info: ValidationInfo) -> CalendarFile:
    if isinstance(given, CalendarFile):
        return given
    if not isinstance(given, str | Path) or not (name := readable(str(given).strip())):
        raise ValueError("should name a file, such as calendar.csv")
    if "://" in name:
        raise ValueError("should be a file on this computer: download the calendar first")
    folder = Path(info.context["folder"] if info.context else "")
    return CalendarFile(name, (folder / name.replace("\\", "/")).absolute())


def _written(file: CalendarFile, info: SerializationInfo) -> Any:
    return file.name if info.mode_is_json() else file


def _zone(text: str) -> str:
    return str(parse_zone(text))


_any_case = BeforeValidator(
    lambda given: given.strip().lower() if isinstance(given, str) else given
)


class NewsSettings(Section):
    file: Annotated[CalendarFile, PlainValidator(_file), PlainSerializer(_written)]
    minutes_before: float = Field(5.0, ge=0, le=10_080)
    minutes_after: float = Field(5.0, ge=0, le=10_080)
    min_impact: Annotated[Literal["low", "medium", "high"] | None, _any_case] = None
    currencies: tuple[str, ...] = ()
    zone: str | None = None
    bars_zone: Annotated[str, AfterValidator(_zone)] | None = None
    date_order: Annotated[Literal["dmy", "mdy"] | None, _any_case] = None

    @model_validator(mode="before")
    @classmethod
    def _by_file_alone(cls, given: Any) -> Any:
        return {"file": given} if isinstance(given, str | Path) else given

    @field_validator("currencies")
    @classmethod
    def _known_currencies(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        try:
            return tuple(code for name in names for code in currencies_in(name))
        except ValueError:
            raise ValueError("should list currencies, such as [USD, EUR]") from None

    @field_validator("zone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        return None if name is None else SERVER if name.lower() == SERVER else _zone(name)

    @property
    def reading(self) -> tuple[Path, str | None, DateOrder | None, bool]:
        """The arguments of `read_calendar`, which markets that share a calendar have in common."""
        order = DateOrder(self.date_order) if self.date_order else None
        return self.file.path, self.zone, order, self.min_impact is not None

    def read(self) -> Calendar:
        return read_calendar(*self.reading)

    def windows(self, calendar: Calendar, symbol: str, server: Zone) -> NewsWindows:
        """Return the times at which `symbol` opens nothing. An event's own minute is always one."""
        events, times = calendar.events, calendar.server_times(server)
        rows = [row for row in self._chosen(calendar, symbol) if _has_a_window(events[row])]
        rows.sort(key=times.__getitem__)
        lengths = np.array([DAY * events[row].is_all_day for row in rows], float)
        return NewsWindows(
            times[rows].astype(np.float64) - 60 * self.minutes_before,
            times[rows] + np.maximum(lengths + 60 * self.minutes_after, 60),
            tuple(_name(events[row], times[row]) for row in rows),
        )

    def runs_out(self, calendar: Calendar, server: Zone) -> float:
        """Return the server time at which the last event, of any currency, is over."""
        ends = calendar.server_times(server) + [DAY * event.is_all_day for event in calendar.events]
        return float(ends.max() + 60 * self.minutes_after)

    def notes(self, calendar: Calendar, symbol: str) -> list[str]:
        """Say which events count for `symbol`."""
        chosen = [calendar.events[row] for row in self._chosen(calendar, symbol)]
        count, name = sum(map(_has_a_window, chosen)), self.file.path.name
        counted = f"{count:,} of the {len(calendar.events):,} events in {name}"
        impact = f", of {self.min_impact} impact" if self.min_impact else ""
        impact += " or more" * (self.min_impact in ("low", "medium"))
        currencies = self.currencies or currencies_of(symbol)
        whose = " and ".join(currencies).replace(EVERY_CURRENCY, "") or "every currency"
        notes = [f"{symbol} stays out around {counted}: those of {whose}{impact}."]
        if not currencies:
            notes[0] += " Its name tells no currency; risk.news.currencies can narrow that."
        if untimed := len(chosen) - count:
            notes.append(f"Events with no time are left out ({untimed:,}), unless of high impact.")
        return notes + calendar.notes

    def _chosen(self, calendar: Calendar, symbol: str) -> list[int]:
        wanted = {*(self.currencies or currencies_of(symbol) or [EVERY_CURRENCY])}
        least = Impact[(self.min_impact or "none").upper()]
        takes_all = EVERY_CURRENCY in wanted
        wanted.add(EVERY_CURRENCY)
        return [
            row
            for row, event in enumerate(calendar.events)
            if event.impact >= least and (takes_all or not wanted.isdisjoint(event.currencies))
        ]


def _has_a_window(event: Event) -> bool:
    """A bank holiday or a bond auction is no reason to lose a whole day, but an election is."""
    return not event.is_all_day or event.impact is Impact.HIGH


def _name(event: Event, time: int) -> str:
    when = "all day" if event.is_all_day else f"at {iso(int(time))[11:16]} on the server"
    return f"{'/'.join(event.currencies)} {event.title or 'news'}, {when}"
