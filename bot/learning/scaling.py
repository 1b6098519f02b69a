"""A learner behind a scaler, for features that come in any units."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, cast

from bot.learning.bayes import HypothesisPool
from bot.learning.learner import Learner, Regressor, check_features, saved_array

SETTLED_AFTER = 10  # values, before which a feature counts as 0
LARGEST_SCORE = 4.0
_LARGEST_STEP = 20.0  # in deviations, so that one wild value cannot flatten all later ones
_ROUNDING = 1e-9


class Scaled:
    """Gives `inner` the features in `columns` as standard scores among those already learned.

    Only `learn` moves the scale, so it follows from the labels alone, as the weights do.
    """

    def __init__(self, inner: Learner, columns: Sequence[int]) -> None:
        self.inner, self._columns, self._size = inner, columns, len(inner.weights)
        self._count = 0
        self._means, self._variances = [0.0] * len(columns), [0.0] * len(columns)

    @property
    def learning_rate(self) -> float:
        return self.inner.learning_rate

    @property
    def weights(self) -> list[float]:
        """A scaled feature's is its effect per standard deviation."""
        return self.inner.weights

    def predict(self, features: Sequence[float]) -> float:
        return self.inner.predict(self._scaled(features))

    def learn(self, features: Sequence[float], label: float) -> None:
        self.inner.learn(self._scaled(features), label)
        share = 1 / (self._count + 1)
        for place, column in enumerate(self._columns):
            step = features[column] - self._means[place]
            if most := _LARGEST_STEP * self._deviation(place):
                step = max(-most, min(step, most))
            self._means[place] += share * step
            self._variances[place] = (1 - share) * (self._variances[place] + share * step * step)
        self._count += 1

    def _deviation(self, place: int) -> float:
        """Return 0 until the feature has been seen enough, and has varied."""
        deviation = math.sqrt(self._variances[place])
        has_varied = deviation > _ROUNDING * abs(self._means[place])
        return deviation if has_varied and self._count >= SETTLED_AFTER else 0.0

    def _scaled(self, features: Sequence[float]) -> list[float]:
        check_features(features, self._size)
        row = list(features)
        for place, column in enumerate(self._columns):
            deviation = self._deviation(place)
            score = (row[column] - self._means[place]) / deviation if deviation else 0.0
            row[column] = max(-LARGEST_SCORE, min(score, LARGEST_SCORE))
        return row

    def state(self) -> dict[str, Any]:
        return self.inner.state() | {
            "scale_count": self._count,
            "scale_means": list(self._means),
            "scale_variances": list(self._variances),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        count = int(saved_array(state, "scale_count", (), largest=math.inf))
        means, variances = (
            saved_array(state, key, (len(self._columns),), largest=math.inf).tolist()
            for key in ("scale_means", "scale_variances")
        )
        if min(count, *variances) < 0:
            raise ValueError("'scale_count' or 'scale_variances' is negative")
        self.inner.restore(state)
        self._count, self._means, self._variances = count, means, variances


class ScaledRegressor(Scaled):
    def expected_r(self, features: Sequence[float]) -> float:
        return cast(Regressor, self.inner).expected_r(self._scaled(features))


def with_scaling(learner: Learner, columns: Sequence[int]) -> Learner:
    if not columns:
        return learner
    return (ScaledRegressor if isinstance(learner, Regressor) else Scaled)(learner, columns)


def pool_of(learner: Learner) -> HypothesisPool | None:
    """Return the posterior of a `bayes` learner, scaled or not."""
    inner = learner.inner if isinstance(learner, Scaled) else learner
    return inner if isinstance(inner, HypothesisPool) else None
