"""A learner that is given each label only once it could have been known."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from bot.config.market import Market
from bot.decision.history import Training
from bot.decision.planning import Opinion
from bot.fills.shadow import Plan
from bot.strategy.signals import Signal


class Lesson(NamedTuple):
    probability: float
    won: bool
    labels: int
    learning_rate: float | None  # slow to work out, so kept only for a detailed pupil


class Pupil:
    """Starts empty. Moments are any numbers that rise with time."""

    def __init__(self, market: Market, detailed: bool = False) -> None:
        self.training, self._detailed, self.resets = Training(market), detailed, 0
        self.lessons: list[Lesson] = []  # in the order learned, across resets
        self._waiting: list[tuple[float, int, Sequence[float], float, float]] = []

    def consult(self, moment: float, signal: Signal, plan: Plan) -> Opinion:
        self.learn_before(moment)
        return self.training.consult(signal, plan)

    def expect(
        self, moment: float, number: int, signal: Signal, probability: float, label: float
    ) -> None:
        """Queue a label. Those of one moment are learned in the order of their `number`."""
        heapq.heappush(self._waiting, (moment, number, signal.features, probability, label))

    def learn_before(self, moment: float) -> None:
        training = self.training
        while self._waiting and self._waiting[0][0] < moment:
            _, _, features, probability, label = heapq.heappop(self._waiting)
            rate = training.learner.learning_rate if self._detailed else None
            self.lessons.append(Lesson(probability, label > 0, training.labels + 1, rate))
            self.resets += training.learn(features, probability, label)

    def scored(self) -> tuple[list[float], list[bool]]:
        """Return the probabilities given and whether each won."""
        return [each.probability for each in self.lessons], [each.won for each in self.lessons]
