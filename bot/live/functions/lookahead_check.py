"""The check of a market's functions before it gets a model, a little at each poll."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

from bot.config.market import Market
from bot.errors import InputError
from bot.execution.clock import Clock
from bot.journal.journal import Journal
from bot.live.feed.closed_bars import ClosedBars
from bot.live.functions.processes import FunctionProcesses
from bot.market.bars import Bars
from bot.ops.logs import Logs
from bot.strategy.lookahead import bars_needed, trials

SECONDS_PER_POLL = 0.5  # for all markets together, so that open positions stay watched
_SPARE_BARS = 2000
_ASK_AGAIN_SECONDS = 60


@dataclass
class LookaheadCheck:
    """A model that is in the journal has passed, as its id stands for its code.

    Once it has passed, `market` knows the columns of its function.
    """

    market: Market
    bars: ClosedBars
    host: Clock
    journal: Journal
    logs: Logs
    processes: FunctionProcesses
    has_passed: bool  # from the start, for a market that runs no function
    is_refused: bool = False
    _not_before: float = -inf
    _trials: Iterator[bool] | None = None

    def advance(self) -> bool:
        """Take the check a little further, and say whether the market may start."""
        name, model = self.market.name, self.market.model_id
        if self.has_passed:
            return True
        if self.host.monotonic() < self._not_before:
            return False
        try:
            if starts := self.journal.starts(model):
                self.market = self.market.with_columns(starts[-1].market.columns)
            elif self._run_trials():
                message = f"{name}: its functions showed no look-ahead."
                self.logs.info("functions_checked", message, model=model)
            else:
                return False
        except InputError as error:
            self.refuse(error)
            return False
        self.has_passed, self.is_refused = True, False
        self.processes.being_checked.discard(name)
        self.logs.trouble_over("function_refused", name)
        return True

    def refuse(self, error: InputError) -> None:
        self._hold_back(inf, f"is not traded: {error} Then restart.".replace("\n", " "))

    def _hold_back(self, seconds: float, why: str) -> None:
        self.has_passed, self.is_refused = False, True
        self._not_before = self.host.monotonic() + seconds
        self.processes.being_checked.discard(self.market.name)
        self.logs.trouble("function_refused", self.market.name, f"{self.market.name} {why}")

    def _all_trials(self, bars: Bars) -> Iterator[bool]:
        for function in self.market.strategy.functions:
            columns = yield from trials(function, bars)
            if function.is_strategy:
                self.market = self.market.with_columns(columns)

    def _run_trials(self) -> bool:
        market, functions = self.market, self.market.strategy.functions
        if self._trials is None:
            for function in functions:
                function.source()
            needed = max(map(bars_needed, functions))
            closed = self.bars.newest(max(market.model.pretrain_bars + 1, needed + _SPARE_BARS))
            if closed is None:
                return False
            if len(closed.bars) < needed:
                why = (
                    f"is not traded until the terminal has the {needed:,} bars on which to "
                    "check its functions for look-ahead. See its 'Max bars in chart'."
                )
                self._hold_back(_ASK_AGAIN_SECONDS, why)
                return False
            self._trials = self._all_trials(closed.bars)
        self.processes.being_checked.add(market.name)
        until = time.monotonic() + SECONDS_PER_POLL / len(self.processes.being_checked)
        return not any(waits or time.monotonic() > until for waits in self._trials)
