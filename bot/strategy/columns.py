"""The columns that a strategy's function may return, and how they become arrays."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from bot.market.bars import Bars, Floats
from bot.market.timeframes import readable_time

# A value for each bar under each name, NaN where there is none.
Table: TypeAlias = dict[str, Floats]

UNNAMED = ""  # the one column of a function that returns a number for each bar
LARGEST_VALUE = 1e100  # beyond this a value counts as NaN, as its square would overflow a sum

# By side: 1 for buys, -1 for sells.
LEVEL = {1: "buy_at", -1: "sell_at"}
STOP = {1: "stop_long", -1: "stop_short"}
TARGET = {1: "target_long", -1: "target_short"}
TRAIL = {1: "trail_long", -1: "trail_short"}
EXIT = {1: "exit_long", -1: "exit_short"}

ENTRIES = ("side", *LEVEL.values())
BRACKET = ("stop", "target", *STOP.values(), *TARGET.values())
EXITS = (*TRAIL.values(), *EXIT.values())  # these are read while a trade is open
NAMES = (*ENTRIES, *BRACKET, *EXITS)
FLAGS = ("side", *EXIT.values())  # all the others hold prices

_ONE_EACH = "Return one number for each bar, as a Series, array or list."
_OR_COLUMNS = ' Give several columns as a dict: {"side": ..., "stop": ...}.'


class BadResultError(ValueError):
    """Its text follows the function's name."""


def mistake(bars: Bars, at: int, what: str, fix: str) -> BadResultError:
    return BadResultError(
        f"returned {what}, on the bar of {readable_time(bars['time'][at])}.\n{fix}"
    )


def as_table(result: Any, bars: Bars, is_strategy: bool) -> Table:
    """Convert what a function returned for `bars`. Only a strategy may name columns."""
    if is_strategy and (isinstance(result, Mapping) or hasattr(result, "columns")):
        names = list(getattr(result, "columns", result))
        _check_names(names)
        return {name: _column(result[name], bars, name) for name in NAMES if name in names}
    values = _numbers(result, len(bars), "", _ONE_EACH + _OR_COLUMNS * is_strategy)
    if is_strategy and (odd := (np.abs(values) > 0) & (np.abs(values) != 1)).any():
        at = int(odd.argmax())
        raise mistake(bars, at, f"{values[at]:.10g}", "A signal is +1, -1 or 0.")
    return {UNNAMED: values}


def column_names(table: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for name in table if name != UNNAMED)


def sides_of(table: Table) -> Floats | None:
    return table.get("side", table.get(UNNAMED))


def _check_names(names: list[Any]) -> None:
    for name in names:
        if not isinstance(name, str) or name not in NAMES:
            close = difflib.get_close_matches(str(name).lower(), NAMES, n=1)
            guess = f" (did you mean {close[0]}?)" if close else ""
            raise BadResultError(
                f"returned an unknown column, {name!r:.40}{guess}.\n"
                f"Return only some of {', '.join(NAMES)}."
            )
    if twice := [name for name in NAMES if names.count(name) > 1]:
        raise BadResultError(f"returned the column {twice[0]} twice.")
    if not set(names) & set(ENTRIES):
        raise BadResultError("returned no column that enters a trade: side, buy_at or sell_at.")


def _column(given: Any, bars: Bars, name: str) -> Floats:
    import pandas as pd

    if pd.api.types.is_scalar(given):
        given = np.full(len(bars), given)
    elif isinstance(given, pd.Series):
        _check_index(given.index, bars, name)
    if name not in FLAGS and getattr(getattr(given, "dtype", None), "kind", "") == "b":
        raise BadResultError(
            f"returned true and false in {name}, which takes prices.\n"
            "Write price.where(condition), which gives NaN on the other bars."
        )
    return _numbers(given, len(bars), f" in {name}", _ONE_EACH)


def _check_index(index: Any, bars: Bars, name: str) -> None:
    """Values are read by position, so refuse an index that puts them on other bars."""
    import pandas as pd

    if index.equals(pd.RangeIndex(len(bars))):
        return
    if isinstance(index, pd.DatetimeIndex) and index.tz is None:
        labels, own = index.to_numpy("datetime64[s]").astype(np.int64), bars["time"]
    elif index.dtype.kind == "i" and index.is_unique:
        labels = np.asarray(index)
        own = bars["time"] if (labels >= 2 * len(bars)).any() else np.arange(len(bars))
    else:
        return
    if len(labels) < len(own) and np.isin(labels, own).all():
        lacking = readable_time(bars["time"][np.isin(own, labels).argmin()])
        raise BadResultError(
            f"returned {len(labels):,} rows in {name} for {len(own):,} bars: its index lacks the "
            f"bar of {lacking}.\n"
            "Keep a row for every bar, with NaN for no value. Look for dropna() or a filter."
        )
    if len(labels) == len(own) and (is_moved := labels != own).any():
        at = int(is_moved.argmax())
        fix = (
            "Keep the index and the order of the bars. To move values to later bars, use shift(1). "
            "If each row is already in its bar's place, add reset_index(drop=True)."
        )
        raise mistake(bars, at, f"a row with the index {index[at]} in {name}", fix)


def _numbers(given: Any, count: int, where: str, fix: str) -> Floats:
    try:
        values = _floats(given)
    except Exception:  # converting runs the methods of whatever was returned
        raise BadResultError(f"returned values that are not numbers{where}. {fix}") from None
    if values.shape != (count,):
        found = f"shape {values.shape}" if values.ndim else f"one {type(given).__name__}"
        raise BadResultError(f"returned {found}{where} for {count:,} bars. {fix}")
    values[np.abs(values) > LARGEST_VALUE] = np.nan
    return values


def _floats(given: Any) -> Floats:
    """Copy the values, with NaN for each that pandas or a NumPy mask marks as missing."""
    import pandas as pd

    values = np.asarray(given)
    if values.dtype == object:
        values = np.where(pd.isna(values), np.nan, values)
    floats = values.astype(np.float64)
    if isinstance(given, np.ma.MaskedArray):
        floats[np.ma.getmaskarray(given)] = np.nan
    return floats
