"""A learner that is given each label only once it could have been known."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from bot.config.market import Market
from bot.decision.planning import Opinion, consult
from bot.learning.health import MEMORY, model_health
from bot.strategy.shadow import Plan
from bot.strategy.signals import Signal


class Lesson(NamedTuple):
    probability: float
    won: bool
    labels: int
    learning_rate: float | None  # slow to work out, so kept only for a detailed pupil


class Pupil:
    """Starts empty. Moments are any numbers that rise with time."""

    def __init__(self, market: Market, detailed: bool = False) -> None:
        self._market, self._detailed = market, detailed
        self.learner, self.labels, self.resets = market.new_learner(), 0, 0
        self.lessons: list[Lesson] = []  # in the order learned, across resets
        self._waiting: list[tuple[float, int, Sequence[float], float, float]] = []
        self._expected = 0

    def consult(self, moment: float, signal: Signal, plan: Plan) -> Opinion:
        self.learn_before(moment)
        return consult(self._market, self.learner, self.labels, signal, plan)

    def expect(self, moment: float, signal: Signal, probability: float, label: float) -> None:
        """Queue a label. Those of one moment are learned in the order queued."""
        self._expected += 1
        heapq.heappush(self._waiting, (moment, self._expected, signal.features, probability, label))

    def learn_before(self, moment: float) -> None:
        while self._waiting and self._waiting[0][0] < moment:
            _, _, features, probability, label = heapq.heappop(self._waiting)
            self.labels += 1
            rate = self.learner.learning_rate if self._detailed else None
            self.lessons.append(Lesson(probability, label > 0, self.labels, rate))
            self.learner.learn(features, label)
            if self._market.model.reset_on_alarm and self._is_alarmed():
                self.learner, self.labels = self._market.new_learner(), 0
                self.resets += 1

    def _is_alarmed(self) -> bool:
        return model_health(*self.scored(min(self.labels, MEMORY))).alarm

    def scored(self, last: int = 0) -> tuple[list[float], list[bool]]:
        """Return the probabilities given and whether each won, for all labels or the last few."""
        lessons = self.lessons[-last:]
        return [lesson.probability for lesson in lessons], [lesson.won for lesson in lessons]
