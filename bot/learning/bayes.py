"""Logistic regression with a posterior, which can believe in no edge and in a changed market."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bot.learning.learner import check_label, saved_array, usable_features
from bot.market.bars import Floats

POOL = 12
RENEW_EVERY = 10
CHANGE_PER_LABEL = 0.001
RECENT_LABELS = 100
_NO_EDGE_BIAS_VARIANCE = 0.03
_SOME_EDGE_VARIANCE = 0.5
LEAST_LIKELIHOOD = 1e-12  # so that one wild feature cannot rule out every hypothesis
# As arrays, since numpy would convert a float anew for every label.
_ONE, _FOUR, _HALF_PI, _LEAST = map(np.array, (1.0, 4.0, math.pi / 2, 2 * LEAST_LIKELIHOOD))


class HypothesisPool:
    """A weighted pool of hypotheses, each a Gaussian over the weights and the bias.

    Hypotheses enter in pairs, "no edge" and "some edge", both expecting `bias`. A new pair
    replaces the two weakest every ten labels: the chance that the market has just changed.
    Features count from their `neutral` values. `scale` is one unit of log-odds in the units
    of the weights.
    """

    def __init__(self, neutral: Sequence[float], bias: float, scale: float = 1.0) -> None:
        size = len(neutral) + 1
        self._origin = np.array([*neutral, 0.0])
        self._first_mean = np.array([0.0] * len(neutral) + [bias])
        no_edge = np.diag([0.0] * len(neutral) + [_NO_EDGE_BIAS_VARIANCE])
        self._pair = np.array([no_edge, np.eye(size) * _SOME_EDGE_VARIANCE]) * scale**2
        self._start(sees=np.ones((1, size)))

    def add_blind_copies(self) -> None:
        """Start again beside a copy of the pool for each feature, which is blind to that feature.

        They learn in step at little extra cost, and are only for `predict_each` to answer with.
        """
        size = len(self._origin)
        self._start(sees=1 - np.eye(size, k=-1))

    def _start(self, sees: Floats) -> None:
        """`sees` has a row for each copy, with 0 for a feature that it may give no weight."""
        size, places = len(self._origin), len(sees) * POOL
        self._first_covariances = (self._pair * sees[:, None, None]).reshape(-1, size, size)
        self._labels, self._first_places = 0, np.arange(0, places, POOL)[:, None]
        self._copy_of = np.eye(len(sees)).repeat(POOL, axis=0)  # multiplying by it sums each copy
        self._same_copy = self._copy_of @ self._copy_of.T
        self._shares = np.zeros(places)  # a place not yet used has no share
        self._born = np.zeros(places)  # the count of labels when each hypothesis entered
        # Covariances and means lie in one block, so that one product or step serves them all.
        self._moments = np.zeros((size, size + 1, places))
        self._admit_pair(1.0)

    @property
    def _means(self) -> Floats:
        return self._moments[:, -1].T

    @property
    def _covariances(self) -> Floats:
        return self._moments[:, :-1].T

    @property
    def _ages(self) -> Floats:
        return self._labels - self._born

    @property
    def learning_rate(self) -> float:
        """The mean posterior variance, which plays the part of a gradient step's rate."""
        variances = np.einsum("hii->h", self._covariances) / len(self._origin)
        return self._mix(variances)[0]

    @property
    def weights(self) -> list[float]:
        weights: list[float] = self._shares.dot(self._means)[:-1].tolist()
        return weights

    @property
    def edge_probability(self) -> float:
        """The belief that the features bear on the result at all. It says nothing of profit."""
        some_edge = self._covariances[:, :-1, :-1].any(axis=(1, 2))
        return min(float(self._shares[some_edge].sum()), 1.0)

    @property
    def change_probability(self) -> float:
        """The belief that the market changed within the last `RECENT_LABELS` labels."""
        recent = (self._ages <= RECENT_LABELS) & (self._ages < self._labels)
        return min(float(self._shares[recent].sum()), 1.0)

    def _project(self, features: Sequence[float]) -> tuple[Floats, Floats]:
        """Return each hypothesis's column of covariances with its score, and that score's variance.

        The last row of the columns holds the scores themselves.
        """
        size = len(self._origin)
        x = np.array([*usable_features(features, size - 1), 1.0]) - self._origin
        columns = x.dot(self._moments.reshape(size, -1)).reshape(size + 1, -1)
        return columns, x.dot(columns[:-1])

    def _update(self, likelihood: Floats, columns: Floats, step: Floats, narrowing: Floats) -> None:
        """Reweigh the hypotheses, then move and narrow each along its column."""
        self._shares *= likelihood
        self._shares /= self._shares.dot(self._same_copy)
        change = columns * narrowing
        np.negative(step, out=change[-1])
        self._moments -= columns[:-1, None] * change
        self._labels += 1
        if self._labels % RENEW_EVERY == 0:
            self._admit_pair(1 - (1 - CHANGE_PER_LABEL) ** RENEW_EVERY)

    def _mix(self, values: Floats) -> list[float]:
        """Average a value of each hypothesis by its share, within each copy of the pool."""
        means: list[float] = (self._shares * values).dot(self._copy_of).tolist()
        return means

    def _admit_pair(self, share: float) -> None:
        order = self._shares.reshape(-1, POOL).argsort(kind="stable")
        weakest = (order[:, :2] + self._first_places).ravel()
        self._shares[weakest] = 0.0
        if share < 1:
            self._shares *= (1 - share) / self._shares.dot(self._same_copy)
        self._shares[weakest] = share / 2
        self._means[weakest] = self._first_mean
        self._covariances[weakest] = self._first_covariances
        self._born[weakest] = self._labels

    def state(self) -> dict[str, Any]:
        return {
            "labels": self._labels,
            "shares": self._shares.tolist(),
            "ages": self._ages.astype(int).tolist(),
            "means": self._means.tolist(),
            "covariances": self._covariances.tolist(),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        labels = int(saved_array(state, "labels", (), largest=math.inf))
        shares = saved_array(state, "shares", (POOL,))
        ages = saved_array(state, "ages", self._ages.shape, largest=math.inf)
        means = saved_array(state, "means", self._means.shape)
        covariances = saved_array(state, "covariances", self._covariances.shape)
        if shares.min() < 0 or not math.isclose(shares.sum(), 1):
            raise ValueError("'shares' are not probabilities")
        if ages.min() < 0 or ages.max() > labels:
            raise ValueError("'ages' do not fit 'labels'")
        if np.linalg.eigvalsh(covariances).min() < -1e-9:
            raise ValueError("'covariances' hold a negative variance")
        self._shares, self._labels, self._born = shares, labels, labels - ages
        self._means[:], self._covariances[:] = means, covariances


class BayesLearner(HypothesisPool):
    """Logistic regression on a pool whose hypotheses start out expecting `base_rate` wins.

    >>> learner = BayesLearner(neutral=[0.0], base_rate=0.375)
    >>> for value in [1.0, -1.0] * 20:
    ...     learner.learn([value], label=value > 0)
    >>> learner.predict([1.0]) > 0.8 > 0.2 > learner.predict([-1.0])
    True
    """

    def __init__(self, neutral: Sequence[float], base_rate: float = 0.375) -> None:
        super().__init__(neutral, bias=math.log(base_rate / (1 - base_rate)))
        # The last prediction's working, for `learn` to reuse if it comes next.
        self._asked: dict[tuple[float, ...], tuple[Floats, Floats, Floats]] = {}

    def predict(self, features: Sequence[float]) -> float:
        return self.predict_each(features)[0]

    def predict_each(self, features: Sequence[float]) -> list[float]:
        opinions = self._opinions(features)
        self._asked = {tuple(features): opinions}
        return [max(0.0, min(0.5 + 0.5 * lean, 1.0)) for lean in self._mix(opinions[0])]

    def learn(self, features: Sequence[float], label: float) -> None:
        check_label(label)
        lean, width, columns = self._asked.get(tuple(features)) or self._opinions(features)
        self._asked = {}
        win, loss = _ONE + lean, _ONE - lean  # twice their probabilities
        likelihood = np.maximum(win if label else loss, _LEAST)
        win, loss = win / width, loss / width
        self._update(likelihood, columns, loss if label else -win, win * loss)

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self._asked = {}

    def _opinions(self, features: Sequence[float]) -> tuple[Floats, Floats, Floats]:
        """Return each hypothesis's lean, from -1 for a sure loss to 1, with the working.

        A score's variance widens the logistic curve, by the usual probit approximation.
        """
        columns, variance = self._project(features)
        width = np.sqrt(_FOUR + _HALF_PI * variance)
        return np.tanh(columns[-1] / width), width, columns
