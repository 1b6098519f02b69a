"""The filter: it scores each signal, keeps or refuses it, and learns from each result."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bot.learning.gate import Gate, Skip
from bot.learning.health import MEMORY, Health, alarms, model_health
from bot.learning.learner import Learner, Regressor
from bot.learning.scaling import pool_of


class Opinion(NamedTuple):
    probability: float
    expected_r: float | None  # from a learner of R itself
    threshold: float
    refusal: Skip | None


class OnlineFilter:
    """A learner with its gate, its count of labels and its health alarm.

    >>> from bot.learning.sgd import SgdLearner
    >>> sieve = OnlineFilter(lambda: SgdLearner(1), Gate(min_labels=1))
    >>> opinion = sieve.score([1.0], break_even=0.375)
    >>> opinion.refusal.reason
    'warming_up'
    >>> sieve.learn([1.0], label=1, probability=opinion.probability)
    >>> print(sieve.score([1.0], break_even=0.375).refusal)
    None
    """

    def __init__(
        self, new_learner: Callable[[], Learner], gate: Gate, reset_on_alarm: bool = False
    ) -> None:
        self._new_learner, self.gate, self.reset_on_alarm = new_learner, gate, reset_on_alarm
        self.learner, self.labels, self.resets = new_learner(), 0, 0
        self._learns_r = isinstance(self.learner, Regressor)
        self._given: deque[float] = deque(maxlen=MEMORY)
        self._won: deque[bool] = deque(maxlen=MEMORY)

    def score(self, features: Sequence[float], break_even: float) -> Opinion:
        """Judge a signal whose trade makes nothing at the win rate `break_even`."""
        learner: Any = self.learner
        probability, threshold = learner.predict(features), self.gate.threshold_for(break_even)
        expected_r = learner.expected_r(features) if self._learns_r else None
        refusal = self.gate.refusal(probability, threshold, self.labels)
        return Opinion(probability, expected_r, threshold, refusal)

    def learn(self, features: Sequence[float], label: float, probability: float) -> None:
        """Take in the label of a signal that was given `probability`. Then see `needs_reset`."""
        self.learner.learn(features, label)
        self.labels += 1
        self._given.append(probability)
        self._won.append(label > 0)

    def health(self) -> Health:
        return model_health(list(self._given), list(self._won))

    def needs_reset(self) -> bool:
        """Say whether the alarm is up, if the filter is one that then starts again."""
        return self.reset_on_alarm and bool(alarms(self._given, self._won)[-1:].any())

    def reset(self) -> None:
        """Forget every label, and warm up again."""
        self.restore(self._new_learner().state(), labels=0)
        self.resets += 1

    def restore(
        self, state: Mapping[str, Any], labels: int, recent: Iterable[tuple[float, float]] = ()
    ) -> None:
        """Go on from a learner's saved state, or raise `ValueError` and stay as is.

        `recent` has the probability and label of its newest results, oldest first, for the alarm.
        """
        self.learner.restore(state)
        given, won = np.reshape(list(recent), (-1, 2)).T
        self._given, self._won = deque(given.tolist(), MEMORY), deque((won > 0).tolist(), MEMORY)
        self.labels = labels

    def beliefs(self) -> dict[str, float]:
        """Return the chances of an edge and of a changed market, which only `bayes` can tell."""
        if not (pool := pool_of(self.learner)):
            return {}
        return {
            "edge_probability": pool.edge_probability,
            "change_probability": pool.change_probability,
        }
