"""The file behind `--ticks`: ticks or finer bars, checked against the bars they are to refine."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from bot.errors import InputError
from bot.files.bars import BarFile, read_bars
from bot.files.table import MissingColumnsError, Source
from bot.files.ticks import read_ticks
from bot.files.times import DateOrder
from bot.fills.spreads import SpreadTerms
from bot.fills.ticks import Steps, coverage
from bot.market.timeframes import HOUR, iso

_SHIFTS = [half / 2 for half in range(-28, 29)]  # hours


def read_steps(
    source: Source, file: BarFile, date_order: DateOrder | None
) -> tuple[Steps, list[str]]:
    """The notes say how much of the bars the file decides, and what was assumed of it."""
    own: list[str] = []
    path = source if isinstance(source, Path) else Path("DataFrame")
    finer = None
    with suppress(MissingColumnsError):
        finer = read_bars(source, file.symbol, date_order)
    if finer is None:
        steps = Steps.from_ticks(read_ticks(source, file.symbol, date_order, own))
        if (free := (steps.ask_open == steps.open).mean()) > 0.1:
            own.append(f"Ask equals bid on {free:.0%} of ticks; such accounts charge commission.")
    else:
        coarse, fine = file.timeframe, finer.timeframe
        if fine.seconds >= coarse.seconds or coarse.seconds % fine.seconds:
            raise InputError(
                f"{path}: {fine} bars do not divide {coarse} bars. Give ticks or M1 bars."
            )
        steps = Steps.from_bars(finer.bars, SpreadTerms(finer.spec.point, fine.seconds))
        if np.isnan(steps.ask_open).any():
            own.append("Where it has no spread, that of the longer bar is charged.")
    starts, ends, fits = coverage(file.bars, file.timeframe.seconds, steps)
    if 2 * fits.sum() <= (ends > starts).sum():
        raise InputError(f"{path}: {_why_not(file, steps)}")
    times = file.bars["time"][fits]
    share = (
        f"{path.name} decides fills in {len(times):,} of {len(fits):,} bars, {iso(times[0])[:10]} "
        f"to {iso(times[-1])[:10]}." + ("" if fits.all() else " The bars decide the rest.")
    )
    return steps, [share, *(f"{path.name}: {note}" for note in own)]


def _why_not(file: BarFile, steps: Steps) -> str:
    seconds, times = file.timeframe.seconds, file.bars["time"]
    if steps.time[-1] < times[0] or steps.time[0] >= times[-1] + seconds:
        return (
            f"it runs from {iso(steps.time[0])[:10]} to {iso(steps.time[-1])[:10]}, and the bars "
            f"from {iso(times[0])[:10]} to {iso(times[-1])[:10]}. Give a file from that period."
        )
    first = int(steps.time.searchsorted(times[0]))
    sample = Steps(*(column[first : first + 500_000] for column in steps))
    shares = []
    for hours in _SHIFTS:
        moved = sample._replace(time=sample.time + hours * HOUR)
        starts, ends, fits = coverage(file.bars, seconds, moved)
        shares.append(fits.sum() / max((ends > starts).sum(), 1))
    if max(shares) > 0.5 and (hours := _SHIFTS[int(np.argmax(shares))]):
        return (
            f"its prices fit the bars only with its times moved by {hours:+g} hours. "
            "Save both files on one clock."
        )
    return "its prices do not add up to the bars. Give both files for one symbol, feed and scale."
