"""Bar files."""

import math
import re
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bot.errors import InputError
from bot.files.digits import ask_for_digits, check_digits, fits_digits, infer_digits
from bot.files.names import symbol_from_name
from bot.files.prices import check_prices, check_spikes, mend_slips, round_prices
from bot.files.spec import SpecFile, digits_alone, load_spec, parse_spec, write_spec
from bot.files.storage import export_lines, read_table, write_lines
from bot.files.table import FIX, PRICES, VOLUMES, Source, Table, median
from bot.files.timeframe import keep_timeframe, timeframe_of
from bot.files.times import DateOrder
from bot.market.bars import BAR, Bars
from bot.market.symbols import SymbolSpec, assume_spec
from bot.market.timeframes import Timeframe

if TYPE_CHECKING:
    from pandas import DataFrame

SYNTHETIC = "These prices are synthetic, and say nothing of a real market."
_HEADER = "<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>"


@dataclass(frozen=True, slots=True)
class BarFile:
    """Sound bars, oldest first. `notes` tell the user what was assumed or left out.

    `lot_value` is the account currency that one lot gains when the price moves by 1.
    `unknown_point` is set if the broker's digits are in doubt. It is the error to give before
    any setting in points is turned into a price.
    """

    bars: Bars
    symbol: str
    timeframe: Timeframe
    spec: SymbolSpec
    spec_assumed: bool
    lot_value: float
    notes: tuple[str, ...]
    synthetic: bool = False
    unknown_point: str | None = None
    spec_file: SpecFile | None = None
    attrs: dict[Any, Any] = field(default_factory=dict)

    def to_frame(self) -> "DataFrame":
        """Return the bars indexed by time. Its `attrs` let `read_bars` find the same terms."""
        import pandas as pd

        frame = pd.DataFrame(self.bars).astype(dict.fromkeys((*VOLUMES, "spread"), np.int64))
        frame.index = pd.DatetimeIndex(pd.to_datetime(frame.pop("time"), unit="s"))
        frame.attrs = deepcopy(self.attrs)
        return frame


def read_bars(
    source: Source, symbol: str | None = None, date_order: DateOrder | None = None
) -> BarFile:
    """Read and check the bars in a file or DataFrame, with the broker's terms if they are given.

    What is broken or ambiguous is an `InputError`.
    """
    table, symbol = read_table(source, PRICES, symbol, date_order)
    check_prices(table)
    _drop_repeats(table)
    timeframe = timeframe_of(table)
    keep_timeframe(table, timeframe)
    check_spikes(table)
    _fill_volumes(table)
    _fill_spread(table)
    attrs: dict[Any, Any] = (
        {"spec": load_spec(source)} if isinstance(source, Path) else source.attrs
    )
    symbol, values = symbol or attrs.get("symbol"), attrs.get("spec")
    digits, given, guess = digits_alone(values, table.spec_name), None, None
    if values is not None and digits is None:
        given = parse_spec(values, table.spec_name)
        spec, lot_value = replace(given.spec, name=symbol or given.spec.name), given.lot_value
        check_digits(table, spec.digits, whole_spec=True)
    else:
        symbol = symbol or _symbol_of(source)
        earlier = attrs.get("guess") if symbol == attrs.get("symbol") else None
        guess = _guess_terms(table, symbol, timeframe, digits, earlier)
        spec = assume_spec(symbol, guess.digits, guess.price)
        lot_value = spec.contract_size
        _note_assumed(table, spec, digits_given=digits is not None)
    round_prices(table, spec.digits)
    mend_slips(table)
    bars = np.zeros(len(table.lines), BAR)
    for name, column in table.columns.items():
        bars[name] = column // 1000 if name == "time" else column
    synthetic = bool(given and given.synthetic)
    # A DataFrame that still has its file's terms keeps that file's notes.
    terms = {"symbol": spec.name, "spec": values, "guess": guess and list(guess)}
    earlier = attrs.get("notes", []) if terms.items() <= attrs.items() else []
    notes = _merge_notes(earlier, [SYNTHETIC] * synthetic + table.notes)
    return BarFile(
        bars,
        spec.name,
        timeframe,
        spec,
        not given,
        lot_value,
        tuple(notes),
        synthetic,
        guess.unknown_point if guess else None,
        given,
        terms | {"notes": notes},
    )


def write_bars(
    path: Path, bars: Bars, spec: SymbolSpec, lot_value: float, synthetic: bool = False
) -> None:
    """Save bars in the layout of MT5's Bars export, with their spec file."""
    rows = bars[[*PRICES, "tick_volume", "real_volume", "spread"]]
    form = f"%.{spec.digits}f\t" * 4 + "%d\t%d\t%d"
    write_lines(path, chain([_HEADER], export_lines(bars["time"].astype("M8[s]"), form, rows)))
    write_spec(path, SpecFile(spec, lot_value, synthetic))


def _symbol_of(source: Source) -> str:
    if not isinstance(source, Path):
        raise InputError('DataFrame: its symbol is unknown. Give one, as in symbol="EURUSD".')
    return symbol_from_name(source.stem)


class _Guess(NamedTuple):
    """What stands in for a spec: the digits, the price that sets a lot's size, and any doubt."""

    digits: int
    price: float
    unknown_point: str | None


def _guess_terms(
    table: Table, symbol: str, timeframe: Timeframe, given: int | None, earlier: list[Any] | None
) -> _Guess:
    """A slice of a DataFrame keeps the `earlier` guess, made on the whole file."""
    guess = _Guess(*earlier) if earlier else None
    guess = guess if guess and fits_digits(table, guess.digits) else None
    price = guess.price if guess else median(table.columns["close"])
    if given is not None:
        check_digits(table, given, whole_spec=False)
        return _Guess(given, price, None)
    if guess is None:
        digits = infer_digits(table, symbol, timeframe)
        doubt = ask_for_digits(table, digits) if digits.doubt else None
        guess = _Guess(digits.number, price, doubt)
    if guess.unknown_point and table.columns["spread"].any():
        raise InputError(guess.unknown_point)
    return guess


def _merge_notes(earlier: list[str], new: list[str]) -> list[str]:
    """Add the notes that say something new, whatever their numbers and names."""

    def kind(note: str) -> str:
        return re.sub(r"\(.*|\S*\bspec\b\S*|[\d.,]|DataFrame|file", "", note)

    return earlier + [note for note in new if kind(note) not in map(kind, earlier)]


def _note_assumed(table: Table, spec: SymbolSpec, digits_given: bool) -> None:
    name = Path(table.spec_name).name
    assumed = f"No {name}: assumed {spec.digits} digits,"
    assumed = f"{name} gives only digits: assumed" if digits_given else assumed
    table.notes.append(f"{assumed} {spec.contract_size:,.10g} units a lot and no swap.")
    if not spec.digits:
        table.notes.append("Prices are whole numbers, perhaps points; they are used as they are.")
    if not digits_given and (points := round(median(table.columns["spread"]))):
        table.notes.append(
            f"The typical spread of {points} points is taken as "
            f"{points * spec.point:.{spec.digits}f} in price."
        )


def _fill_volumes(table: Table) -> None:
    """The features need tick volume only as a ratio, so any volume at any scale can stand in."""
    columns = table.columns
    for name in ("tick_volume", "real_volume"):
        if name in columns:
            bad = (columns[name] < 0) | (columns[name] > 1e18)
            table.refuse(bad, f"{name} {{{name}}} is not a volume. {FIX}")
            table.note(np.isnan(columns[name]), f"An empty {name} is read as 0")
            columns[name] = np.nan_to_num(columns[name])
    volume = columns.get("tick_volume", np.zeros(len(table.lines)))
    if not volume.any():
        table.notes.append(f"The {table.kind} has no volume, so the volume feature stays constant.")
    elif (volume % 1).any() and (typical := median(volume[volume > 0])) < 100:
        scale = 10 ** math.ceil(2 - math.log10(max(typical, 1e-8)))
        table.notes.append(f"Volumes are multiplied by {scale:,} to keep their fractions.")
        volume = np.minimum(volume * scale, 1e18)
    columns["tick_volume"] = volume.round()


def _fill_spread(table: Table) -> None:
    cells = table.columns.get("spread", np.zeros(len(table.lines)))
    spread = table.columns["spread"] = np.where(np.isnan(cells), 0.0, cells)
    table.refuse(
        (spread < 0) | (spread >= 2**31) | (spread != spread.round()),
        "spread {spread} is not a whole number of points. Give it in points, as MT5 does, "
        "or remove the column.",
    )
    if spread.any():
        table.note(np.isnan(cells), "An empty spread is read as 0")
    else:
        table.notes.append(f"The {table.kind} has no spread.")


def _drop_repeats(table: Table) -> None:
    times = table.columns["time"]
    repeat = np.append(False, times[1:] == times[:-1])
    if repeat.any():
        for name, column in table.columns.items():
            values = np.nan_to_num(column)
            noise = 1e-7 * values[1:] if name in PRICES else 0
            if (conflict := repeat[1:] & (np.abs(np.diff(values)) > noise)).any():
                row = int(conflict.argmax())
                raise table.error(
                    row + 1,
                    f"the same time as {table.unit} {table.lines[row]}, but another {name}. "
                    "Delete the wrong one.",
                )
        table.note(repeat, "Repeated bars are left out")
        table.keep(~repeat)
    if len(table.lines) < 2:
        raise InputError(f"{table.source}: there is only one bar. Export a longer period.")
