"""What the research functions return. pandas is loaded only when a table is asked for."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bot.evaluation.equity import DailyEquity
from bot.research.signals_table import SignalsTable

if TYPE_CHECKING:
    from pandas import DataFrame, Series


@dataclass(repr=False, eq=False)
class Result:
    """`summary` is what the command prints with `--json`. Printing a result shows its text."""

    summary: dict[str, Any]
    _text: str

    def __post_init__(self) -> None:
        self.summary = json.loads(json.dumps(self.summary, allow_nan=False))

    def __repr__(self) -> str:
        return self._text


@dataclass(repr=False, eq=False)
class SignalsResult(Result):
    _columns: SignalsTable

    @cached_property
    def signals(self) -> "DataFrame":
        """The signals table: a row for each signal that has a result, taken or not."""
        import pandas as pd

        return pd.DataFrame(self._columns)


@dataclass(repr=False, eq=False)
class BacktestResult(SignalsResult):
    _daily: DailyEquity

    @cached_property
    def equity(self) -> "Series[float]":
        """The filtered account's equity on each day that has bars, as its last bar opens."""
        import pandas as pd

        dates, equity = self._daily
        return pd.Series(equity, pd.to_datetime(dates, unit="s"), name="equity")
