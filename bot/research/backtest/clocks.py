"""Whether bar files are on one clock. If not, their trades meet on the account at wrong times."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bot.files.bars import BarFile
from bot.market.bars import Floats, Times, follows_weekend
from bot.market.timeframes import DAY, HOUR

_FURTHEST = 14  # hours
_FULL_WEEK = 120 * HOUR
_LEAST_WEEKS = 3
_LEAST_SCORE = 5.0  # standard errors; 29 shifts of unrelated prices stay below this
_LEAST_LEAD = 3.0  # by which a shift must beat none


class _Clock(NamedTuple):
    week_opens: Times  # of the weeks that ran for all of five days
    first_hour: int
    surprise: Floats  # for each hour, how unusually far the price moved; 0 where there is no bar


def clock_notes(files: Sequence[BarFile]) -> list[str]:
    """Compare each file with the first before it that gives an answer."""
    if len(files) < 2:
        return []
    clocks, names = [*map(_clock_of, files)], [f"{f.symbol} {f.timeframe}" for f in files]
    apart: dict[tuple[int, float], list[str]] = defaultdict(list)
    for number, clock in enumerate(clocks):
        found = ((other, _hours_ahead(clock, clocks[other])) for other in range(number))
        other, hours = next((each for each in found if each[1] is not None), (0, None))
        if hours:
            apart[other, hours].append(names[number])
    gaps = "; ".join(
        f"that of {', '.join(own)} is about {abs(hours):g} h "
        f"{'ahead of' if hours > 0 else 'behind'} that of {names[other]}"
        for (other, hours), own in apart.items()
    )
    note = (
        f"The files are on different clocks: {gaps}. So their trades meet at the wrong times, and "
        "the drawdown, the worst day and the limits are not to be trusted. Download all the files "
        "from one terminal."
    )
    return [note] if apart else []


def _hours_ahead(clock: _Clock, other: _Clock) -> float | None:
    """Return None if their bars do not show it."""
    by_weeks = _by_weeks(clock.week_opens, other.week_opens)
    return _by_surprises(clock, other) if by_weeks is None else by_weeks


def _by_weeks(opens: Times, others: Times) -> float | None:
    """Markets that trade for five whole days all open together."""
    weeks = [(each + 5 * DAY) // (7 * DAY) for each in (opens, others)]  # from Saturday
    _, ours, theirs = np.intersect1d(weeks[0], weeks[1], return_indices=True)
    if len(ours) < _LEAST_WEEKS:
        return None
    # Two clocks may differ for half the year. The few weeks between their changes do not count.
    shifts = np.sort(opens[ours] - others[theirs])
    return float(max(shifts[len(shifts) // 4], shifts[-1 - len(shifts) // 4], key=abs) / HOUR)


def _by_surprises(clock: _Clock, other: _Clock) -> float | None:
    """News moves all markets in the same hour, so find the shift at which their jolts coincide."""
    start = max(clock.first_hour, other.first_hour)
    ours, theirs = (each.surprise[start - each.first_hour :] for each in (clock, other))
    count = min(len(ours), len(theirs)) - 2 * _FURTHEST
    if count <= 0:
        return None
    ours, theirs = ours[: count + 2 * _FURTHEST], theirs[_FURTHEST : _FURTHEST + count]
    sums, squares = np.correlate(ours, theirs), np.correlate(ours**2, theirs**2)
    scores = sums / np.sqrt(np.maximum(squares, 1.0))
    best = int(scores.argmax())
    if scores[best] < _LEAST_SCORE:
        return None
    return float(best - _FURTHEST) if scores[best] - scores[_FURTHEST] > _LEAST_LEAD else 0.0


def _clock_of(file: BarFile) -> _Clock:
    bars, seconds = file.bars, file.timeframe.seconds
    times, unit = bars["time"], max(seconds, HOUR // 2)
    first = np.flatnonzero(follows_weekend(times))
    starts, ends = times[first[:-1]] // unit * unit, times[first[1:] - 1] // unit * unit + unit
    is_full = (ends - starts == _FULL_WEEK) & (seconds < DAY)  # a date says nothing of the clock
    if seconds > HOUR:
        return _Clock(starts[is_full], 0, np.empty(0))
    hours, at = np.unique(times // HOUR, return_index=True)
    ranges = np.maximum.reduceat(bars["high"], at) - np.minimum.reduceat(bars["low"], at)
    size = np.log(ranges + np.mean(ranges) / 10 + file.spec.point)
    # Take out what is usual for that hour in that month, and what the hours before foretold.
    group = (hours - hours[0]) // (28 * 24) * 24 + hours % 24
    size -= (np.bincount(group, size) / np.bincount(group).clip(1))[group]
    size -= np.convolve(size, [0, 0.3, 0.15, 0.1, 0.05])[: len(size)]
    surprise = np.zeros(hours[-1] - hours[0] + 1)
    surprise[hours - hours[0]] = size
    return _Clock(starts[is_full], int(hours[0]), surprise)
