"""Carries over what `bayes` had learned in a weights file of format 1, without its labels.

That pool held hypotheses of "no edge" and of "some edge". How far one of the second kind has
narrowed and moved from its prior sums up the labels that it saw, and today's ladder is fitted to
those sums. Its results were after costs and now pass for before them, which errs toward refusing.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bot.learning.bayes import LADDER, BayesLearner, BracketLearner
from bot.learning.learner import saved_array
from bot.market.bars import Floats

_POOL = 12
_PRIOR_VARIANCE = 0.5  # of a weight in log-odds
_FEWEST_LABELS = 10


def is_older(state: Mapping[str, Any]) -> bool:
    return "ages" in state


def converted(
    state: Mapping[str, Any], new: BayesLearner, neutral: Sequence[float | None], base_rate: float
) -> dict[str, Any]:
    """Return the state of `new`, an empty learner, once it knows what `state` did.

    `neutral` is None for a feature that was scaled. Raises `ValueError` if `state` is damaged.
    """
    size, fresh = len(neutral) + 1, new.state()
    shares = saved_array(state, "shares", (_POOL,))
    means = saved_array(state, "means", (_POOL, size))
    covariances = saved_array(state, "covariances", (_POOL, size, size))
    best = np.argmax(np.where(covariances[:, :-1, :-1].any(axis=(1, 2)), shares, -1))
    labels = int(saved_array(state, "ages", (_POOL,), largest=math.inf)[best])
    if labels < _FEWEST_LABELS:
        return fresh

    is_bracket, first = isinstance(new, BracketLearner), np.array(fresh["means"][0])
    noise = (1 - base_rate) / base_rate
    unit, score_noise = (1.0, 1.0) if is_bracket else ((1 - base_rate) ** 2, noise)
    precision = np.linalg.inv(covariances[best])
    squares = precision - np.eye(size) / (_PRIOR_VARIANCE * unit)
    if not squares[-1, -1] > 0:
        raise ValueError("'covariances' do not fit 'ages'")
    centre = squares[-1, :-1] / squares[-1, -1]
    variance = (squares.diagonal()[:-1] / squares[-1, -1] - centre**2).clip(0)
    variance[variance < 1e-9] = 0.0
    per_unit = np.divide(1, np.sqrt(variance), out=np.zeros(size - 1), where=variance > 0)
    standardise = np.diag([*per_unit, 1.0])
    standardise[:-1, -1] = -centre * per_unit
    squares = standardise @ squares @ standardise.T
    products = standardise @ precision @ (means[best] - first)

    evidence = []
    for place, rung in enumerate(LADDER):
        prior = np.array(fresh["covariances"][place]) * score_noise
        narrowing = np.eye(size) + prior @ squares
        covariance = np.linalg.solve(narrowing, prior)
        moved = covariance @ products
        fresh["means"][place] = (first + moved).tolist()
        fresh["covariances"][place] = ((covariance + covariance.T) / 2 / score_noise).tolist()
        fit = products @ moved - np.linalg.slogdet(narrowing)[1]
        evidence.append(math.log(rung.share) + fit / 2)
    fresh["shares"][: len(LADDER)] = np.exp(evidence - np.logaddexp.reduce(evidence)).tolist()
    origin, step = _older_scale(state, neutral)
    return fresh | {
        "labels": labels,
        "noise": noise,
        "scale_count": labels,
        "scale_means": (origin + step * centre).tolist(),
        "scale_variances": (step**2 * variance).tolist(),
    }


def _older_scale(
    state: Mapping[str, Any], neutral: Sequence[float | None]
) -> tuple[Floats, Floats]:
    """Return the value of each feature that the older pool saw as 0, and the step that was 1."""
    origin, step = np.array(neutral, float), np.ones(len(neutral))
    if scaled := [column for column, value in enumerate(neutral) if value is None]:
        origin[scaled] = saved_array(state, "scale_means", (len(scaled),), math.inf)
        variances = saved_array(state, "scale_variances", (len(scaled),), math.inf)
        step[scaled] = np.sqrt(variances.clip(0))
    return origin, step
