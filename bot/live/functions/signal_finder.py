"""Finds a bar's signal, and keeps count of the failures of a market's own functions."""

from collections.abc import Callable
from typing import TypeVar

from bot.config.market import Market
from bot.market.bars import Bars
from bot.market.timeframes import iso
from bot.ops.logs import Logs
from bot.strategy.functions import FunctionError, NoValueError
from bot.strategy.signals import Signals

NANS_THAT_ARE_A_FAULT = 3  # skipped bars, with no value in between

Found = TypeVar("Found")


class SignalFinder:
    def __init__(self, market: Market, logs: Logs) -> None:
        self._name, self._strategy, self._logs = market.name, market.strategy, logs
        self.is_failing = False  # a function has failed, and has not worked since
        self._skipped = 0  # bars since it last worked

    def latest(self, bars: Bars) -> Signals | None:
        """Return the last bar's signal, as one row."""
        return self.attempt(bars, lambda: self._strategy.last_signal(bars) or None)

    def attempt(self, bars: Bars, find: Callable[[], Found | None]) -> Found | None:
        """Run the functions for the last of `bars`. A failure costs its signal, and warns once."""
        logs, name = self._logs, self._name
        try:
            signal = find()
        except FunctionError as error:
            self._skipped += 1
            is_fault = not isinstance(error, NoValueError) or self._skipped >= NANS_THAT_ARE_A_FAULT
            if self._skipped == 1:
                message = f"{name}: {error} Its signals are skipped while that lasts."
                logs.trouble("function_failed", name, message)
            self.is_failing, bar_time = self.is_failing or is_fault, iso(bars["time"][-1])
            logs.info("bar_skipped", f"{name}: no signal, as {error}", bar_time=bar_time)
            return None
        if self._skipped and (signal or self._strategy.has_values(bars)):
            self.is_failing, self._skipped = False, 0
            logs.trouble_over("function_failed", name, f"{name} gives signals again.")
        return signal
