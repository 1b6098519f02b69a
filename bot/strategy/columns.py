"""The columns that a strategy's function may return, and how they become arrays."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from bot.market.bars import Floats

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

_ONE_EACH = "Return one number for each bar, as a Series, array or list."


class BadResultError(ValueError):
    """Its text follows the function's name."""


def as_table(result: Any, count: int, is_strategy: bool) -> Table:
    """Convert what a function returned for `count` bars. Only a strategy may name columns."""
    if not (is_strategy and (isinstance(result, Mapping) or hasattr(result, "columns"))):
        values = _numbers(result, count, "")
        if is_strategy and (odd := (np.abs(values) > 0) & (np.abs(values) != 1)).any():
            raise BadResultError(f"returned {values[odd][0]:g}; a signal is +1, -1 or 0.")
        return {UNNAMED: values}
    names = list(result.keys())
    _check_names(names)
    return {name: _column(result[name], count, name) for name in NAMES if name in names}


def column_names(table: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for name in table if name != UNNAMED)


def sides_of(table: Table) -> Floats | None:
    return table.get("side", table.get(UNNAMED))


def _check_names(names: list[Any]) -> None:
    for name in names:
        if name not in NAMES:
            close = difflib.get_close_matches(str(name).lower(), NAMES, n=1)
            guess = f" (did you mean {close[0]}?)" if close else ""
            raise BadResultError(
                f"returned an unknown column, {name!r:.40}{guess}.\n"
                f"Return only some of {', '.join(NAMES)}."
            )
        if names.count(name) > 1:
            raise BadResultError(f"returned the column {name} twice.")
    if not set(names) & set(ENTRIES):
        raise BadResultError("returned no column that enters a trade: side, buy_at or sell_at.")


def _column(given: Any, count: int, name: str) -> Floats:
    is_price = name != "side" and name not in EXIT.values()
    if is_price and getattr(getattr(given, "dtype", None), "kind", "") == "b":
        raise BadResultError(
            f"returned true and false in {name}, which takes prices.\n"
            "Write price.where(condition), which gives NaN on the other bars."
        )
    is_one_value = given is None or np.isscalar(given)
    return _numbers(np.full(count, given) if is_one_value else given, count, f" in {name}")


def _numbers(given: Any, count: int, where: str) -> Floats:
    try:
        values = np.array(given, dtype=np.float64)
    except Exception:  # converting runs the methods of whatever was returned
        raise BadResultError(f"returned values that are not numbers{where}. {_ONE_EACH}") from None
    if values.shape != (count,):
        found = f"shape {values.shape}" if values.ndim else f"one {type(given).__name__}"
        raise BadResultError(f"returned {found}{where} for {count:,} bars. {_ONE_EACH}")
    values[np.abs(values) > LARGEST_VALUE] = np.nan
    return values
