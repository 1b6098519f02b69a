"""The check that a function gives, on the bars known at the time, what it gives in hindsight."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from math import ceil
from typing import TypeVar

import numpy as np

from bot.market.bars import Bars, Floats
from bot.market.columns import Bools
from bot.market.timeframes import readable_time
from bot.strategy.columns import BRACKET, LEVEL, UNNAMED, Table, column_names
from bot.strategy.entries import enters, values_read
from bot.strategy.functions import Function, FunctionError, StillRunningError, check_same_columns

CUTS = 500
_MOST_SHARES = 5  # files that are checked together share the cuts, but each keeps a fifth
TOLERANCE = 1e-6
_LONGEST_RUN = 100  # bars compared in one trial

_T = TypeVar("_T")


def bars_needed(function: Function) -> int:
    return function.warm_up + CUTS + 1


def check(function: Function, bars: Bars, files: int = 1) -> Table:
    """Return its values, unless it fails, looks ahead or depends on where its window starts.

    Then it raises `FunctionError`. `files` counts the histories on which it is being checked.
    """
    for _ in trials(function, bars, files):
        pass
    return function(bars)


def trials(
    function: Function, bars: Bars, files: int = 1
) -> Generator[bool, None, tuple[str, ...]]:
    """Make the check, yielding False after each call of the function and True while one runs on.

    A trial hides the bars after a cut, and those before the warm-up of a short run up to the cut.
    That run must have the values that the whole history gives it, wherever they are read: a stop
    counts only on a bar with an entry. Trials use another copy of the file, so that nothing
    remembered from the whole history can answer for them. Returns the names of its columns.
    """
    warm_up = function.warm_up
    if len(bars) < bars_needed(function):
        raise FunctionError(
            f"{function} cannot be checked for look-ahead on {len(bars):,} bars. It needs "
            f"{bars_needed(function):,}: give it more history, or a shorter warm_up."
        )
    whole = yield from _once_answered(function, bars)
    yield False
    known = {name: values[warm_up:][~np.isnan(values[warm_up:])] for name, values in whole.items()}
    has_levels = whole.keys() & LEVEL.values()  # in which NaN is the usual way to say nothing
    if not has_levels and not any(map(len, known.values())):
        raise FunctionError(f"{function} returns only NaN after its warm_up of {warm_up:,} bars.")
    # A feature in tiny units is scaled up before it is learned, and its errors with it.
    slack = {n: min(TOLERANCE, float(v.std()) / 1000) if len(v) else 0.0 for n, v in known.items()}
    whole = values_read(whole)
    random, apart = np.random.RandomState(0), replace(function, apart=True)
    for last in _cuts(whole, warm_up, ceil(CUTS / min(files, _MOST_SHARES)), random):
        first = max(last - random.randint(_LONGEST_RUN), warm_up)
        trial = slice(first - warm_up, last + 1)
        part = yield from _once_answered(partial(_on_part, apart), bars[trial])
        check_same_columns(function, column_names(whole), column_names(part))
        for name, values in whole.items():
            at = _first_difference(part[name][warm_up:], values[first : last + 1], slack[name])
            if at is not None:
                explain = partial(_explained, apart, name, values, slack[name], trial, first + at)
                raise (yield from _once_answered(explain, bars))
        yield False
    return column_names(whole)


def _once_answered(call: Callable[[Bars], _T], bars: Bars) -> Generator[bool, None, _T]:
    while True:
        try:
            return call(bars)
        except StillRunningError:
            yield True


def _cuts(whole: Table, warm_up: int, count: int, random: np.random.RandomState) -> list[int]:
    """Pick `count` last bars anywhere, and as many where a rare peek shows: on unusual values.

    Those are shared among the groups that `_unusual` finds. What a small group leaves of its share
    goes to the larger ones.
    """
    anywhere = np.arange(warm_up, len(next(iter(whole.values()))) - 1)
    picked = set(random.permutation(anywhere)[:count].tolist())
    groups = [anywhere[marks] for marks in _unusual({n: v[anywhere] for n, v in whole.items()})]
    left = count
    for done, group in enumerate(sorted(groups, key=len)):
        new = [at for at in random.permutation(group).tolist() if at not in picked]
        picked.update(share := new[: left // (len(groups) - done)])
        left -= len(share)
    return sorted(picked)


def _unusual(table: Table) -> Iterator[Bools]:
    """Mark groups of bars on which a column departs from its most common value, which may be NaN.

    Named columns have a group for each other kind of value: buys, sells, exits, a price or none.
    """
    for name, values in table.items():
        kinds = np.nan_to_num(values if name == UNNAMED else np.sign(values), nan=np.inf)
        if name in BRACKET:  # an entry without its stop is a kind of its own
            kinds = np.isnan(values) + 2 * enters(table, 1) + 4 * enters(table, -1)
        found, counts = np.unique(kinds, return_counts=True)
        usual = found[counts.argmax()]
        if name == UNNAMED:
            yield kinds != usual
        else:
            yield from (kinds == kind for kind in found if kind != usual)


def _on_part(function: Function, bars: Bars) -> Table:
    try:
        return values_read(function(bars))
    except FunctionError as error:
        raise FunctionError(
            f"{error}\nThat was on the {len(bars):,} bars up to {_time(bars, -1)}. It must work "
            "on any bars that outnumber its warm_up."
        ) from None


def _first_difference(ours: Floats, theirs: Floats, slack: float) -> int | None:
    allowed = np.maximum(slack, 1e-9 * np.abs(theirs))  # rounding, in large units
    differs = (np.abs(ours - theirs) > allowed) | (np.isnan(ours) != np.isnan(theirs))
    return int(differs.argmax()) if differs.any() else None


def _explained(
    function: Function, name: str, whole: Floats, slack: float, trial: slice, at: int, bars: Bars
) -> FunctionError:
    """Find out why bar `at` had another value in a trial, in the column `name`."""
    warm_up, last, place = function.warm_up, trial.stop - 1, at - trial.start
    gets = f"gets, in {name}," if name else "gets"

    def column(given: Bars) -> Floats:
        return _on_part(function, given).get(name, np.full(len(given), np.nan))

    if (unsteady := _first_difference(column(bars), whole, slack)) is not None:
        return FunctionError(
            f"{function} is refused: run twice on the same bars, it differs at "
            f"{_time(bars, unsteady)}.\nUse no random numbers, clock or state kept between calls."
        )
    past = column(bars[: last + 1])
    if (peek := _first_difference(past[warm_up:], whole[warm_up : last + 1], slack)) is not None:
        at = warm_up + peek
        return FunctionError(
            f"{function} is refused: it looks ahead. The bar of {_time(bars, at)} {gets} "
            f"{past[at]:.9g} when history ends at {_time(bars, last)}, but {whole[at]:.9g} with "
            "later bars.\nLook for shift(-1), a centred window, or a statistic of the whole series."
        )
    fix = (
        f"Raise its warm_up from {warm_up:,} (an EMA needs about 12 periods), or replace a running "
        "total with a rolling one."
    )
    if any(abs(column(_nudged(bars[trial], n))[place] - whole[at]) <= slack for n in range(10)):
        fix = "Rounding error decides a tie there. Write (a - b).round(10) > 0 in place of a > b."
    value = column(bars[trial])[place]
    return FunctionError(
        f"{function} is refused: it depends on where its window starts. The bar of "
        f"{_time(bars, at)} {gets} {value:.9g} after a warm-up, but {whole[at]:.9g} after all "
        f"earlier bars.\n{fix}"
    )


def _nudged(bars: Bars, seed: int) -> Bars:
    """Move each bar by far less than a tick, and by more than rounding does."""
    nudged, factors = bars.copy(), np.random.RandomState(seed).normal(1, 1e-12, len(bars))
    for price in ("open", "high", "low", "close"):
        nudged[price] *= factors
    return nudged


def _time(bars: Bars, index: int) -> str:
    return readable_time(bars["time"][index])
