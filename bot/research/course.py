"""A market's history, made ready for research: its signals and the tape to follow them on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bot.config.market import Market
from bot.decision.planning import Terms, plan_trade, spread_terms
from bot.fills.fine import FineTape, Steps
from bot.fills.shadow import Exit, Plan, Tape, view
from bot.fills.spreads import spreads
from bot.fills.swap import bars_a_week
from bot.market.account_terms import AccountTerms
from bot.market.bars import Bars
from bot.strategy.signals import Signal


class MarketData(NamedTuple):
    """All that a run needs, in a form that can be sent to a worker. `steps` are finer prices."""

    market: Market
    terms: Terms
    bars: Bars
    steps: Steps | None = None
    account: AccountTerms = AccountTerms()

    @property
    def most_open(self) -> int:
        return 1 if self.account.netting else self.market.risk.max_positions


class Course:
    """A bar is closed once its successor exists, so only the open of the last one counts."""

    def __init__(self, history: MarketData) -> None:
        self.market, self.terms, self.bars = history.market, history.terms, history.bars
        self.account = history.account
        self.close: Sequence[float] = view(self.bars["close"])
        self.last = len(self.bars) - 1
        self.signals: dict[int, Signal] = self.market.strategy.signals(self.bars[:-1])
        of_spread, at = spread_terms(self.market, self.terms), list(self.signals)
        if history.steps is None:
            self.tape = Tape(self.bars, spreads(self.bars, of_spread))
        else:
            self.tape = FineTape(self.bars, of_spread, history.steps)
        times = np.ascontiguousarray(self.bars["time"])
        weekly = bars_a_week(times, of_spread.seconds, times[at]).tolist()
        self.plans: dict[int, Plan] = {
            index: plan_trade(self.market, self.terms, signal, self.close[index], bars)
            for (index, signal), bars in zip(self.signals.items(), weekly, strict=True)
        }

    def time_of(self, moment: float) -> int:
        """Return when the service would act on a moment, which counts bars: at an open."""
        return self.tape.time[int(moment + 0.5)]

    def exit_time(self, end: Exit) -> int:
        """Return when an exit is booked: as its bar opens, or else in that bar's last second."""
        opens = self.tape.time[end.bar]
        if end.at_open:
            return opens
        return min(opens + self.market.timeframe.seconds, self.tape.time[end.bar + 1]) - 1
