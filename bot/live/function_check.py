"""The check of a market's functions before it gets a model, a little at each poll."""

import time
from collections.abc import Iterator
from itertools import chain

from bot.config.market import Market
from bot.execution.context import Context
from bot.live.closed_bars import ClosedBars
from bot.strategy.functions import FunctionError
from bot.strategy.lookahead import bars_needed, trials

SECONDS_PER_POLL = 0.5  # for all markets together, so that open positions stay watched
_SPARE_BARS = 2000
_ASK_AGAIN_SECONDS = 60


class Vetting:
    """A model in the journal has passed, as its id stands for its code."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.trusted: set[str] = set()
        self.refused: dict[str, float] = {}  # each with the time at which to try it again
        self._under_way: dict[str, Iterator[bool]] = {}

    def passes(self, market: Market, history: ClosedBars) -> bool:
        """Take the check a little further, and say whether the market may start."""
        model, context = market.model_id, self._context
        if model in self.trusted or not market.strategy.functions:
            return True
        if context.session.host.monotonic() < self.refused.get(model, -float("inf")):
            return False
        if not context.journal.model(model):
            try:
                if not self._advance(market, history):
                    return False
            except FunctionError as error:
                self.refuse(market, error)
                return False
            message = f"{market.name}: its functions showed no look-ahead."
            context.logs.info("functions_checked", message, model=model)
        self.trusted.add(model)
        self.refused.pop(model, None)
        context.logs.trouble_over("function_refused", market.name)
        return True

    def refuse(self, market: Market, error: FunctionError) -> None:
        self.trusted.discard(market.model_id)
        self._under_way.pop(market.model_id, None)
        self.refused[market.model_id] = float("inf")
        message = f"{market.name} is not traded: {error} Then restart.".replace("\n", " ")
        self._context.logs.trouble("function_refused", market.name, message)

    def _advance(self, market: Market, history: ClosedBars) -> bool:
        model, functions = market.model_id, market.strategy.functions
        if model not in self._under_way:
            for function in functions:
                function.source()
            needed = max(map(bars_needed, functions))
            closed = history.newest(max(market.model.pretrain_bars + 1, needed + _SPARE_BARS))
            if closed is None:
                return False
            if len(closed.bars) < needed:
                self._wait_for_bars(market, needed)
                return False
            self._under_way[model] = chain(*(trials(each, closed.bars) for each in functions))
        until = time.monotonic() + SECONDS_PER_POLL / len(self._under_way)
        if any(waits or time.monotonic() > until for waits in self._under_way[model]):
            return False
        del self._under_way[model]
        return True

    def _wait_for_bars(self, market: Market, needed: int) -> None:
        context = self._context
        self.refused[market.model_id] = context.session.host.monotonic() + _ASK_AGAIN_SECONDS
        message = (
            f"{market.name} is not traded until the terminal has the {needed:,} bars on which to "
            "check its functions for look-ahead. See its 'Max bars in chart'."
        )
        context.logs.trouble("function_refused", market.name, message)
