"""A market's history, made ready for research: its signals and the tape to follow them on."""

from collections.abc import Sequence
from typing import NamedTuple

from bot.config.market import Market
from bot.decision.planning import Terms
from bot.market.bars import Bars
from bot.strategy.fine import FineTape, Steps
from bot.strategy.shadow import Exit, Tape, view
from bot.strategy.signals import Signal


class History(NamedTuple):
    """All that a run needs, in a form that can be sent to a worker. `steps` are finer prices."""

    market: Market
    terms: Terms
    bars: Bars
    steps: Steps | None = None


class Course:
    """A bar is closed once its successor exists, so only the open of the last one counts."""

    def __init__(self, history: History) -> None:
        self.market, self.terms, self.bars = history.market, history.terms, history.bars
        self.close: Sequence[float] = view(self.bars["close"])
        self.last = len(self.bars) - 1
        self.signals: dict[int, Signal] = self.market.strategy.signals(self.bars[:-1])
        point, spread = self.terms.spec.point, self.market.costs.spread_points
        if history.steps is None:
            self.tape = Tape(self.bars, point, spread)
        else:
            seconds = self.market.timeframe.seconds
            self.tape = FineTape(self.bars, point, spread, history.steps, seconds)

    def time_of(self, moment: float) -> int:
        """Return when the service would act on a moment, which counts bars: at an open."""
        return self.tape.time[int(moment + 0.5)]

    def exit_time(self, end: Exit) -> int:
        """Return when an exit is booked: as its bar opens, or else in that bar's last second."""
        opens = self.tape.time[end.bar]
        if end.at_open:
            return opens
        return min(opens + self.market.timeframe.seconds, self.tape.time[end.bar + 1]) - 1
