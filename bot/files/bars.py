"""Bar files."""

import math
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from bot.errors import InputError
from bot.files.digits import Digits, ask_for_digits, check_digits, given_digits, infer_digits
from bot.files.names import symbol_from_name
from bot.files.prices import check_prices, check_spikes, mend_slips, round_prices
from bot.files.spec import SpecFile, read_spec, spec_path, write_spec
from bot.files.storage import export_lines, read_table, write_lines
from bot.files.table import FIX, PRICES, Table, median
from bot.files.timeframe import keep_timeframe, timeframe_of
from bot.files.times import DateOrder
from bot.market.bars import BAR, Bars
from bot.market.symbols import SymbolSpec, assume_spec
from bot.market.timeframes import Timeframe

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


def read_bars(
    path: Path, symbol: str | None = None, date_order: DateOrder | None = None
) -> BarFile:
    """Read a bar file and the spec beside it. What is broken or ambiguous is an `InputError`."""
    table, symbol = read_table(path, PRICES, symbol, date_order)
    check_prices(table)
    _drop_repeats(table)
    timeframe = timeframe_of(table)
    keep_timeframe(table, timeframe)
    check_spikes(table)
    _fill_volumes(table)
    _fill_spread(table)
    digits, unknown_point = given_digits(path), None
    if given := read_spec(path) if digits is None else None:
        spec, lot_value = replace(given.spec, name=symbol or given.spec.name), given.lot_value
        check_digits(table, spec.digits, whole_spec=True)
    else:
        symbol = symbol or symbol_from_name(path.stem)
        spec, unknown_point = _assume_spec(table, symbol, timeframe, digits)
        lot_value = spec.contract_size
    round_prices(table, spec.digits)
    mend_slips(table)
    bars = np.zeros(len(table.lines), BAR)
    for name, column in table.columns.items():
        bars[name] = column // 1000 if name == "time" else column
    synthetic = bool(given and given.synthetic)
    notes = (*[SYNTHETIC] * synthetic, *table.notes)
    return BarFile(
        bars,
        spec.name,
        timeframe,
        spec,
        not given,
        lot_value,
        notes,
        synthetic,
        unknown_point,
        given,
    )


def write_bars(
    path: Path, bars: Bars, spec: SymbolSpec, lot_value: float, synthetic: bool = False
) -> None:
    """Save bars in the layout of MT5's Bars export, with their spec file."""
    rows = bars[[*PRICES, "tick_volume", "real_volume", "spread"]]
    form = f"%.{spec.digits}f\t" * 4 + "%d\t%d\t%d"
    write_lines(path, chain([_HEADER], export_lines(bars["time"].astype("M8[s]"), form, rows)))
    write_spec(path, SpecFile(spec, lot_value, synthetic))


def _assume_spec(
    table: Table, symbol: str, timeframe: Timeframe, given: int | None
) -> tuple[SymbolSpec, str | None]:
    """Also return `BarFile.unknown_point`. A spread column needs the point at once."""
    if given is None:
        digits = infer_digits(table, symbol, timeframe)
        assumed = f"No {spec_path(table.path).name}: assumed {digits.number} digits,"
    else:
        check_digits(table, given, whole_spec=False)
        digits, assumed = Digits(given), f"{spec_path(table.path).name} gives only digits: assumed"
    unknown_point = ask_for_digits(table.path, digits) if digits.doubt else None
    if unknown_point and table.columns["spread"].any():
        raise InputError(unknown_point)
    spec = assume_spec(symbol, digits.number, median(table.columns["close"]))
    table.notes.append(f"{assumed} {spec.contract_size:,.10g} units a lot and no swap.")
    if not spec.digits:
        table.notes.append("Prices are whole numbers, perhaps points; they are used as they are.")
    if given is None and (points := round(median(table.columns["spread"]))):
        table.notes.append(
            f"The typical spread of {points} points is taken as "
            f"{points * spec.point:.{spec.digits}f} in price."
        )
    return spec, unknown_point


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
        table.notes.append("The file has no volume, so the volume feature stays constant.")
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
        table.notes.append("The file has no spread.")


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
        raise InputError(f"{table.path}: there is only one bar. Export a longer period.")
