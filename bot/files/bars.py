"""Reading bars, with the broker's terms for them."""

import re
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bot.errors import InputError
from bot.files.assumed_terms import assume_terms, check_digits
from bot.files.bar_checks import check_bars, mend_slips, round_prices
from bot.files.sources import read_table
from bot.files.spec import SpecFile, digits_alone, load_spec, parse_spec
from bot.files.symbol_names import symbol_from_name
from bot.files.table import PRICES, VOLUMES, Source
from bot.files.times import DateOrder
from bot.market.bars import BAR, Bars
from bot.market.symbols import SymbolSpec
from bot.market.timeframes import Timeframe

if TYPE_CHECKING:
    from pandas import DataFrame

SYNTHETIC = "These prices are synthetic, and say nothing of a real market."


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
    timeframe = check_bars(table)
    attrs: Any = {"spec": load_spec(source)} if isinstance(source, Path) else source.attrs
    symbol, values = symbol or attrs.get("symbol"), attrs.get("spec")
    digits, given, guess = digits_alone(values, table.spec_name), None, None
    if values is not None and digits is None:
        given = parse_spec(values, table.spec_name)
        spec, lot_value = replace(given.spec, name=symbol or given.spec.name), given.lot_value
        check_digits(table, spec.digits, whole_spec=True)
    else:
        earlier = attrs.get("guess") if symbol == attrs.get("symbol") else None
        spec, guess = assume_terms(table, symbol or _symbol_of(source), timeframe, digits, earlier)
        lot_value = spec.contract_size
    round_prices(table, spec.digits)
    mend_slips(table)
    bars = np.zeros(len(table.lines), BAR)
    for name, column in table.columns.items():
        bars[name] = column // 1000 if name == "time" else column
    terms = {"symbol": spec.name, "spec": values, "guess": guess and list(guess)}
    # A DataFrame that still has its file's terms keeps that file's notes, and gains only new ones.
    notes = attrs.get("notes", []) if terms.items() <= attrs.items() else []
    synthetic, said = bool(given and given.synthetic), set(map(_gist, notes))
    notes = notes + [n for n in [SYNTHETIC] * synthetic + table.notes if _gist(n) not in said]
    file = BarFile(bars, spec.name, timeframe, spec, not given, lot_value, tuple(notes), synthetic)
    doubt = guess.unknown_point if guess else None
    return replace(file, unknown_point=doubt, spec_file=given, attrs=terms | {"notes": notes})


def _symbol_of(source: Source) -> str:
    if not isinstance(source, Path):
        raise InputError('DataFrame: its symbol is unknown. Give one, as in symbol="EURUSD".')
    return symbol_from_name(source.stem)


def _gist(note: str) -> str:
    """Strip a note of its numbers and names, which differ when a file's slice is read again."""
    return re.sub(r"\(.*|\S*\bspec\b\S*|[\d.,]|DataFrame|file", "", note)
