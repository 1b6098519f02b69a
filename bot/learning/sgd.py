"""Logistic regression by stochastic gradient descent."""

import math
from collections.abc import Mapping, Sequence
from operator import mul
from typing import Any

from bot.learning.learner import check_label, saved_array, usable_features


class SgdLearner:
    """One gradient step per label, from zero weights, with an L2 pull on all but the bias.

    After each step the rate shrinks by the share `decay`, down to `decay_floor`.

    >>> learner = SgdLearner(2, learning_rate=0.1)
    >>> learner.learn([1.0, -2.0], 1)
    >>> learner.weights
    [0.05, -0.1]
    """

    def __init__(
        self,
        size: int,
        learning_rate: float = 0.05,
        l2: float = 0.0005,
        decay: float = 0.0,
        decay_floor: float = 0.01,
    ) -> None:
        self._first_rate, self._l2, self._decay = learning_rate, l2, decay
        self._floor = min(decay_floor, learning_rate)
        self._weights = [0.0] * size
        self._bias = 0.0
        self._decayed_to = 1.0

    @property
    def learning_rate(self) -> float:
        return max(self._first_rate * self._decayed_to, self._floor)

    @property
    def weights(self) -> list[float]:
        return list(self._weights)

    def predict(self, features: Sequence[float]) -> float:
        return _logistic(self._score(usable_features(features, len(self._weights))))

    def learn(self, features: Sequence[float], label: float) -> None:
        check_label(label)
        features = usable_features(features, len(self._weights))
        self._step(features, label - _logistic(self._score(features)))

    def _score(self, features: Sequence[float]) -> float:
        return math.fsum(map(mul, self._weights, features)) + self._bias

    def _step(self, features: Sequence[float], error: float) -> None:
        rate = self.learning_rate
        self._weights = [
            weight + rate * (error * value - self._l2 * weight)
            for weight, value in zip(self._weights, features, strict=True)
        ]
        self._bias += rate * error
        if rate > self._floor:
            self._decayed_to *= 1 - self._decay

    def state(self) -> dict[str, Any]:
        return {"weights": self.weights, "bias": self._bias, "decayed_to": self._decayed_to}

    def restore(self, state: Mapping[str, Any]) -> None:
        weights = saved_array(state, "weights", (len(self._weights),)).tolist()
        bias, decayed_to = (float(saved_array(state, key, ())) for key in ("bias", "decayed_to"))
        if not 0 <= decayed_to <= 1:
            raise ValueError("'decayed_to' is out of range")
        self._weights, self._bias, self._decayed_to = weights, bias, decayed_to


def _logistic(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)  # this form cannot overflow
