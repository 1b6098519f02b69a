"""A bar file's timeframe, and the rows that keep to it."""

import numpy as np

from bot.errors import InputError
from bot.files.table import Table
from bot.market.bars import Floats
from bot.market.spacing import first_on_timeframe, longer_bars
from bot.market.timeframes import DAY, Timeframe, iso

_NEWEST = 200


def timeframe_of(table: Table) -> Timeframe:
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


def keep_timeframe(table: Table, timeframe: Timeframe) -> None:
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
