"""Checking the bars' values and spacing, and mending the small slips that data vendors make."""

import math

import numpy as np

from bot.errors import InputError
from bot.files.table import FIX, PRICES, VOLUMES, Table, median
from bot.market.bars import Floats
from bot.market.spacing import first_on_timeframe, longer_bars
from bot.market.timeframes import DAY, Timeframe, iso

_MOST_SLIPS = 0.1  # of the rows; Yahoo's daily currency bars have about 3%
_SLIP_OF_RANGE, _SLIP_OF_PRICE = 0.5, 2e-4
_NEARBY = 100  # bars
_NEWEST = 200  # bars
_TYPO = 5.0  # times the prices on either side
_SPIKE, _SPIKE_RANGES = 1.2, 30


def check_bars(table: Table) -> Timeframe:
    """Refuse or leave out faulty rows, fill in volume and spread, and return the timeframe."""
    _check_prices(table)
    _drop_repeats(table)
    timeframe = _timeframe_of(table)
    _keep_timeframe(table, timeframe)
    _check_spikes(table)
    _fill_volumes(table)
    _fill_spread(table)
    return timeframe


def _check_prices(table: Table) -> None:
    """Leave out rows with no prices, and refuse any other row that lacks a usable one."""
    empty = np.logical_and.reduce([np.isnan(table.columns[name]) for name in PRICES])
    if empty.any() and not empty.all():
        table.note(empty, "Rows with no prices are left out")
        table.keep(~empty)
    for name in PRICES:
        price = table.columns[name]
        table.refuse(np.isnan(price), f"{name} has no value. {FIX}")
        table.refuse((price < 1e-8) | (price > 1e12), f"{name} {{{name}}} is not a price. {FIX}")
    inverted = table.columns["high"] < table.columns["low"] * (1 - 1e-12)
    table.refuse(inverted, f"high {{high}} is below low {{low}}. {FIX}")


def round_prices(table: Table, digits: int) -> None:
    moved = np.zeros(len(table.lines), np.bool_)
    for name in PRICES:
        price = table.columns[name]
        table.columns[name] = price.round(digits)
        moved |= np.abs(table.columns[name] - price) > 1e-7 * price
    table.refuse(table.columns["low"] <= 0, f"low is 0 when rounded to {digits} decimals. {FIX}")
    table.note(moved, f"Prices are rounded to {digits} decimals")


def mend_slips(table: Table) -> None:
    """Widen a bar to take in an open or close just outside it. Refuse large slips, or many."""
    opens, high, low, close = (table.columns[name] for name in PRICES)
    top, bottom = np.maximum(opens, close), np.minimum(opens, close)
    outside = np.maximum(top - high, low - bottom)
    if not (slips := outside > 0).any():
        return
    cause = "open {open} and close {close} must lie between low {low} and high {high}."
    small = np.maximum(_SLIP_OF_RANGE * _typical_nearby(high - low), _SLIP_OF_PRICE * low)
    if slips.sum() > max(_MOST_SLIPS * len(slips), 2):
        table.refuse(
            slips,
            f"{cause} {slips.sum():,} of {len(slips):,} rows are like this, too many to mend. "
            "Check the headings, and that all four prices are adjusted alike.",
        )
    table.refuse(outside > small, f"{cause} {FIX}")
    table.note(slips, "Bars are widened to take in an open or close just outside them")
    table.columns["high"], table.columns["low"] = np.maximum(high, top), np.minimum(low, bottom)


def _check_spikes(table: Table) -> None:
    """Refuse a price that can only be a typing error, and name those that may be."""
    high, low = table.columns["high"], table.columns["low"]
    highs, lows = np.pad(high, 1, "reflect"), np.pad(low, 1, "reflect")
    above, below = high / np.maximum(highs[:-2], highs[2:]), np.minimum(lows[:-2], lows[2:]) / low
    # The first and last bars have one neighbour, so would be blamed for its fault.
    inner = np.pad(np.ones(len(high) - 2, np.bool_), 1)
    for rows in (inner, ~inner):
        table.refuse(rows & (above >= _TYPO), f"high {{high}} is far above the bars nearby. {FIX}")
        table.refuse(rows & (below >= _TYPO), f"low {{low}} is far below the bars nearby. {FIX}")
    jump = np.append(1.0, np.maximum(low[1:] / high[:-1], low[:-1] / high[1:]))
    far = max(_SPIKE, 1 + _SPIKE_RANGES * median(high / low - 1))
    table.note(
        np.maximum.reduce([above, below, jump]) > far,
        "Check for a wrong price or a share split: prices leap far from the bars nearby",
    )


def _typical_nearby(values: Floats) -> Floats:
    """Take medians by blocks, as a price may grow a hundredfold over a file."""
    blocks = np.array_split(values, max(len(values) // _NEARBY, 1))
    return np.repeat([median(block) for block in blocks], [len(block) for block in blocks])


def _fill_volumes(table: Table) -> None:
    """The features need tick volume only as a ratio, so any volume at any scale can stand in."""
    columns = table.columns
    for name in VOLUMES:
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


def _timeframe_of(table: Table) -> Timeframe:
    """Take the shortest common step between bars; sessions and weekends make the longer ones."""
    steps = np.diff(table.columns["time"]) / 1000
    steps[(steps >= 27 * DAY) & (steps <= 34 * DAY)] = Timeframe.MN1.seconds
    step = _common_step(steps)
    if 2 * (newest := _common_step(steps[-_NEWEST:])) <= step:
        step = newest  # years of longer bars outnumber the true ones
    timeframe = next((frame for frame in Timeframe if frame.seconds == step), None)
    if timeframe is None:
        raise table.error(
            int((steps == step).argmax()) + 1,
            f"bars are {step:g} seconds apart, which is no MetaTrader timeframe. "
            "Export a timeframe from M1 to MN1.",
        )
    # Clock changes and short sessions shorten a step, but not by more than half.
    table.refuse(
        np.append(False, steps < step / 2),
        f"this bar is too close to the one before for {timeframe}. Keep one timeframe per file.",
    )
    return timeframe


def _common_step(steps: Floats) -> float:
    sizes, counts = np.unique(steps, return_counts=True)
    return float(sizes[4 * counts >= counts.max()][0])


def _keep_timeframe(table: Table, timeframe: Timeframe) -> None:
    times = table.columns["time"] // 1000
    first, longer = first_on_timeframe(times, timeframe), longer_bars(times, timeframe)
    longer[:first] = False
    if len(times) - first - longer.sum() < 2:
        raise InputError(
            f"{table.source}: it ends in bars that are too far apart to be {timeframe}. "
            "Keep one timeframe per file."
        )
    if first:
        table.notes.append(
            f"The {first:,} bars before {iso(times[first]).replace('T', ' ')[:16]} are left out: "
            f"they are too far apart to be {timeframe}, as old history often is."
        )
    table.note(longer, f"Bars that are too far apart to be {timeframe} are left out")
    if first or longer.any():
        table.keep(first + np.flatnonzero(~longer[first:]))
    gaps = np.diff(table.columns["time"]) / 1000 > max(7 * DAY, 2 * timeframe.seconds)
    table.note(np.append(False, gaps), "Bars follow a gap of more than a week")
