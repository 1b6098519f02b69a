"""The arguments that the research functions share."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Union

from bot.errors import InputError
from bot.files.bars import BarFile
from bot.files.table import Source
from bot.fills.ticks import Steps
from bot.research.inputs import date_order_of, read_bar_file
from bot.research.tick_file import read_steps

if TYPE_CHECKING:
    from pandas import DataFrame

FileName: TypeAlias = str | PathLike[str]
FileOrFrame: TypeAlias = Union[FileName, "DataFrame"]
FileOrMapping: TypeAlias = FileName | Mapping[str, Any]
StrategyFunction: TypeAlias = Callable[..., Any]
DayOrMonthFirst: TypeAlias = Literal["dmy", "mdy"]


def read_bars(
    bars: FileOrFrame, *, symbol: str | None = None, date_order: DayOrMonthFirst | None = None
) -> "DataFrame":
    """Read and check a bar file, and return its bars indexed by time.

    The DataFrame's `attrs` hold the symbol, the broker's terms and notes on what was assumed.
    """
    return read_bar_file(source_of(bars), symbol, date_order).to_frame()


def source_of(given: FileOrFrame) -> Source:
    if isinstance(given, str | PathLike):
        return Path(given)
    from pandas import DataFrame

    if not isinstance(given, DataFrame):
        raise InputError(f"Give bars as a path or a pandas DataFrame, not {type(given).__name__}.")
    return given


def as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def markets_of(bars: Any, symbol: str | None) -> list[tuple[str | None, Any]]:
    """Pair each market's bars with the symbol that was given for them."""
    markets = [*bars.items()] if isinstance(bars, Mapping) else [(symbol, b) for b in as_list(bars)]
    if not markets:
        raise InputError("Give the bars of at least one market.")
    if symbol and len({getattr(b, "attrs", {}).get("symbol") for _, b in markets} - {None}) > 1:
        raise InputError("The DataFrames are of different symbols. Leave symbol= out.")
    return markets


def ticks_for(markets: int, ticks: Any) -> list[Any]:
    finer = [None] * markets if ticks is None else as_list(ticks)
    if len(finer) != markets:
        raise InputError(f"Give --ticks once for each of the {markets} bar files, in order.")
    return finer


def checked_balance(balance: float) -> float:
    if (
        isinstance(balance, bool)
        or not isinstance(balance, Real)
        or not 1 <= float(balance) <= 1e12
    ):
        raise InputError(f"--balance {balance!r}: give an amount from 1 to 1,000,000,000,000.")
    return round(float(balance), 2)


def checked_shift(shift: float) -> float:
    if not (isinstance(shift, int | float) and abs(shift) <= 24):
        raise InputError(f"--shift {shift}: give hours from -24 to 24.")
    return shift


def yes_or_no(name: str, value: bool) -> bool:
    if value not in (True, False):
        raise InputError(f"{name}={value!r}: give True or False. Its values belong in settings=.")
    return bool(value)


def steps_of(
    ticks: FileOrFrame | None, file: BarFile, date_order: str | None
) -> tuple[Steps | None, list[str]]:
    if ticks is None:
        return None, []
    return read_steps(source_of(ticks), file, date_order_of(date_order))


def whole_number(name: str, value: int, least: int, most: int) -> int:
    if not isinstance(value, Integral) or not least <= value <= most:
        raise InputError(f"{name}={value!r}: give a whole number from {least} to {most:,}.")
    return int(value)
