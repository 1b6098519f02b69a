"""Logistic regression with a posterior, which can believe in no edge and in a changed market."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bot.learning.learner import check_features, check_label, saved_array
from bot.market.bars import Floats

POOL = 12
RENEW_EVERY = 10
CHANGE_PER_LABEL = 0.001
_NO_EDGE_BIAS_VARIANCE = 0.03
_SOME_EDGE_VARIANCE = 0.5
_LEAST_LIKELIHOOD = 1e-12  # so that one wild feature cannot rule out every hypothesis


class BayesLearner:
    """A weighted pool of hypotheses, each a Gaussian over the weights and the bias.

    Hypotheses enter in pairs, "no edge" and "some edge", both expecting `base_rate` wins. A new
    pair replaces the two weakest every ten labels: the chance that the market has just changed.
    Features count from their `neutral` values.

    >>> learner = BayesLearner(neutral=[0.0], base_rate=0.375)
    >>> for value in [1.0, -1.0] * 20:
    ...     learner.learn([value], label=value > 0)
    >>> learner.predict([1.0]) > 0.8 > 0.2 > learner.predict([-1.0])
    True
    """

    def __init__(self, neutral: Sequence[float], base_rate: float = 0.375) -> None:
        size = len(neutral) + 1
        self._origin = np.array([*neutral, 0.0])
        self._first_mean = np.array([0.0] * len(neutral) + [math.log(base_rate / (1 - base_rate))])
        self._first_covariances = np.array(
            [np.diag([0.0] * len(neutral) + [_NO_EDGE_BIAS_VARIANCE]), np.eye(size)]
        )
        self._first_covariances[1] *= _SOME_EDGE_VARIANCE
        self._shares = np.zeros(POOL)  # a place not yet used has no share
        self._means = np.zeros((POOL, size))
        self._covariances = np.zeros((POOL, size, size))
        self._ages = np.zeros(POOL)  # labels seen by each hypothesis
        self._admit_pair(1.0)

    @property
    def learning_rate(self) -> float:
        """The mean posterior variance, which plays the part of a gradient step's rate."""
        variances = np.einsum("hii->h", self._covariances) / len(self._origin)
        return float((self._shares * variances).sum())

    @property
    def weights(self) -> list[float]:
        weights: list[float] = np.einsum("h,hi->i", self._shares, self._means)[:-1].tolist()
        return weights

    def predict(self, features: Sequence[float]) -> float:
        return float((self._shares * self._opinions(features)[0]).sum())

    def learn(self, features: Sequence[float], label: float) -> None:
        check_label(label)
        p, pull = self._opinions(features)
        self._shares *= np.maximum(p if label else 1 - p, _LEAST_LIKELIHOOD)
        self._shares /= self._shares.sum()
        self._means += pull * (label - p)[:, None]
        self._covariances -= pull[:, :, None] * pull[:, None, :] * (p * (1 - p))[:, None, None]
        self._ages += 1
        if self._ages.min() >= RENEW_EVERY:
            self._admit_pair(1 - (1 - CHANGE_PER_LABEL) ** RENEW_EVERY)

    def _opinions(self, features: Sequence[float]) -> tuple[Floats, Floats]:
        """Return each hypothesis's probability, and the direction in which a label moves it."""
        check_features(features, len(self._origin) - 1)
        x = np.array([*features, 1.0]) - self._origin
        spread = np.einsum("hij,j->hi", self._covariances, x)
        shrink = 1 / np.sqrt(1 + math.pi / 8 * np.einsum("hi,i->h", spread, x))
        p = 0.5 + 0.5 * np.tanh(shrink * np.einsum("hi,i->h", self._means, x) / 2)
        return p, spread * shrink[:, None]

    def _admit_pair(self, share: float) -> None:
        weakest = np.argsort(self._shares, kind="stable")[:2]
        self._shares[weakest] = 0.0
        if share < 1:
            self._shares *= (1 - share) / self._shares.sum()
        self._shares[weakest] = share / 2
        self._means[weakest] = self._first_mean
        self._covariances[weakest] = self._first_covariances
        self._ages[weakest] = 0

    def state(self) -> dict[str, Any]:
        return {
            "shares": self._shares.tolist(),
            "ages": self._ages.astype(int).tolist(),
            "means": self._means.tolist(),
            "covariances": self._covariances.tolist(),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        shares = saved_array(state, "shares", self._shares.shape)
        ages = saved_array(state, "ages", self._ages.shape, largest=math.inf)
        means = saved_array(state, "means", self._means.shape)
        covariances = saved_array(state, "covariances", self._covariances.shape)
        if shares.min() < 0 or not math.isclose(shares.sum(), 1):
            raise ValueError("'shares' are not probabilities")
        if np.linalg.eigvalsh(covariances).min() < -1e-9:
            raise ValueError("'covariances' hold a negative variance")
        self._shares, self._ages, self._means, self._covariances = shares, ages, means, covariances
