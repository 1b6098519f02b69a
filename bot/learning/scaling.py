"""Standard scores for features that come in any units, and a learner behind them."""

import math
from collections.abc import Mapping, Sequence
from math import sqrt
from typing import Any, cast

import numpy as np

from bot.learning.learner import Learner, Regressor, check_features, saved_array
from bot.market.bars import Floats

SETTLED_AFTER = 10
LARGEST_SCORE = 4.0
_LARGEST_STEP = 20.0  # in deviations, so that one wild value cannot flatten all later ones
_ROUNDING = 1e-9
_FIRST_VALUES = 20


class RunningScale:
    """The mean and deviation of each of `size` features, over the values added so far.

    A feature scores 0 until it has varied and `settled_after` values are in.
    """

    def __init__(self, size: int, largest: float, settled_after: int) -> None:
        self._largest, self._settled_after, self._count = largest, settled_after, 0
        self._columns = [(0.0, 0.0, math.inf)] * size  # mean, variance, and deviation once known

    def scores(self, values: Sequence[float]) -> list[float]:
        """Return each value's distance from its mean in deviations, cut off at `largest`."""
        return [
            max(-self._largest, min((value - mean) / deviation, self._largest))
            for value, (mean, _, deviation) in zip(values, self._columns, strict=True)
        ]

    def weighted_sum(self, values: Sequence[float], weights: Sequence[float]) -> float:
        """Return the sum of each value's score times its weight."""
        total, most, least = 0.0, self._largest, -self._largest
        for value, weight, (mean, _, deviation) in zip(values, weights, self._columns):  # noqa: B905
            score = (value - mean) / deviation
            total += weight * (most if score > most else least if score < least else score)
        return total

    def add(self, values: Sequence[float]) -> list[float]:
        """Take in a row of values, and return their scores on the scale that results."""
        self._count += 1
        share, is_settled = 1 / self._count, self._count >= self._settled_after
        rest, most, least, columns, scores = 1 - share, self._largest, -self._largest, [], []
        for value, (mean, variance, deviation) in zip(values, self._columns):  # noqa: B905
            step = value - mean
            if not -_LARGEST_STEP < step / deviation < _LARGEST_STEP:
                step = math.copysign(_LARGEST_STEP * deviation, step)
            moved = share * step
            mean += moved
            variance = rest * (variance + moved * step)
            deviation = sqrt(variance)
            if not (is_settled and -deviation < _ROUNDING * mean < deviation):
                deviation = math.inf
            columns.append((mean, variance, deviation))
            score = (value - mean) / deviation
            scores.append(most if score > most else least if score < least else score)
        self._columns = columns
        return scores

    def state(self) -> dict[str, Any]:
        return {
            "scale_count": self._count,
            "scale_means": [mean for mean, _, _ in self._columns],
            "scale_variances": [variance for _, variance, _ in self._columns],
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        count = int(saved_array(state, "scale_count", (), largest=math.inf))
        means, variances = (
            saved_array(state, key, (len(self._columns),), largest=math.inf).tolist()
            for key in ("scale_means", "scale_variances")
        )
        if min([count, *variances]) < 0:
            raise ValueError("'scale_count' or 'scale_variances' is negative")
        self._count, self._columns = count, []
        for mean, variance in zip(means, variances, strict=True):
            deviation = sqrt(variance)
            is_known = count >= self._settled_after and deviation > _ROUNDING * abs(mean)
            self._columns.append((mean, variance, deviation if is_known else math.inf))


class RobustScale(RunningScale):
    """Looks over its first values once, as they came before it could tell a wild one."""

    def __init__(self, size: int, largest: float, settled_after: int) -> None:
        super().__init__(size, largest, settled_after)
        self._first: list[list[float]] | None = []

    def add(self, values: Sequence[float]) -> list[float]:
        if (first := self._first) is not None:
            if len(first) < _FIRST_VALUES:
                first.append([*map(float, values)])
            else:
                self._first = None
                self._leave_out_wild(np.array(first))
        return RunningScale.add(self, values)

    def _leave_out_wild(self, first: Floats) -> None:
        for column, values in enumerate(first.T):
            low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
            usual = values[np.abs(values - middle) <= _LARGEST_STEP * (high - low)]
            if len(usual) < len(values) and (deviation := float(usual.std())) > _ROUNDING * abs(
                middle
            ):
                self._columns[column] = float(usual.mean()), deviation**2, deviation

    def state(self) -> dict[str, Any]:
        return super().state() | ({"scale_first": [*self._first]} if self._first else {})

    def restore(self, state: Mapping[str, Any]) -> None:
        count = int(saved_array(state, "scale_count", (), largest=math.inf))
        first: list[list[float]] | None = None if count else []
        if "scale_first" in state:
            shape = (count, len(self._columns))
            first = saved_array(state, "scale_first", shape, largest=math.inf).tolist()
        super().restore(state)
        self._first = first


class Scaled:
    """Gives `inner` the features in `columns` as standard scores among those already learned.

    Only `learn` moves the scale, so it follows from the labels alone, as the weights do.
    """

    def __init__(self, inner: Learner, columns: Sequence[int]) -> None:
        self.inner, self._columns, self._size = inner, columns, len(inner.weights)
        self._scale = self._new_scale()

    def _new_scale(self) -> RunningScale:
        return RunningScale(len(self._columns), LARGEST_SCORE, SETTLED_AFTER)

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
        self._scale.add([features[column] for column in self._columns])

    def _scaled(self, features: Sequence[float]) -> list[float]:
        check_features(features, self._size)
        row, scores = list(features), self._scale.scores([features[c] for c in self._columns])
        for column, score in zip(self._columns, scores, strict=True):
            row[column] = score
        return row

    def state(self) -> dict[str, Any]:
        return self.inner.state() | self._scale.state()

    def restore(self, state: Mapping[str, Any]) -> None:
        scale = self._new_scale()
        scale.restore(state)
        self.inner.restore(state)
        self._scale = scale


class ScaledRegressor(Scaled):
    def expected_r(self, features: Sequence[float]) -> float:
        return cast(Regressor, self.inner).expected_r(self._scaled(features))


def with_scaling(learner: Learner, columns: Sequence[int]) -> Learner:
    if not columns:
        return learner
    return (ScaledRegressor if isinstance(learner, Regressor) else Scaled)(learner, columns)
