"""`sgd` as a learner of a trade's result in R, for the `r_multiple` label."""

import math
from collections.abc import Sequence

from bot.learning.learner import usable_features, usable_r
from bot.learning.sgd import SgdLearner


def implied_probability(expected_r: float, base_rate: float) -> float:
    """Return the win rate at which a bracket that breaks even at `base_rate` earns `expected_r`.

    So it passes `base_rate` just where the expected result passes zero. It is kept off 0 and 1.

    >>> implied_probability(0.0, base_rate=0.375), implied_probability(1.0, base_rate=0.375)
    (0.375, 0.75)
    """
    return max(base_rate / 100, min(base_rate * (1 + expected_r), 1 - (1 - base_rate) / 100))


class SgdRegressor(SgdLearner):
    """Least squares by one gradient step per result, cut short where it would overshoot.

    `base_rate` is stop / (stop + target), with no allowance for costs: R is already net.
    Rates are scaled by the logistic curve's slope there, so that the same `learning_rate` moves
    the probability as far as it does in `SgdLearner`.
    """

    def __init__(self, size: int, base_rate: float = 0.375, **rates: float) -> None:
        super().__init__(size, **rates)
        slope = base_rate * (1 - base_rate)
        self._first_rate, self._floor = self._first_rate * slope, self._floor * slope
        self._base_rate = base_rate

    def expected_r(self, features: Sequence[float]) -> float:
        return self._score(usable_features(features, len(self._weights)))

    def predict(self, features: Sequence[float]) -> float:
        return implied_probability(self.expected_r(features), self._base_rate)

    def learn(self, features: Sequence[float], label: float) -> None:
        features = usable_features(features, len(self._weights))
        error = usable_r(label) - self._score(features)
        # A step that corrects more than the whole error can grow without bound.
        corrected = self.learning_rate * (1 + math.fsum(value * value for value in features))
        self._step(features, error / max(corrected, 1.0))
