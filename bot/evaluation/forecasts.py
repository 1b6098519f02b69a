"""How a model of R has done. Its `probability` is only a rescaled R, and no chance of a win."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from bot.market.bars import Floats

_BAND_EDGES = (-np.inf, -0.2, -0.1, -0.05, 0.0, 0.05, 0.1, 0.2, np.inf)


@dataclass(frozen=True)
class Forecasts:
    """The signals that a model expected to gain, and the others, with what each group made."""

    favoured: int
    favoured_mean_r: float | None
    others: int
    others_mean_r: float | None


def score_forecasts(scored: ArrayLike, base_rate: float) -> Forecasts:
    """Each row of `scored` is the probability that a signal was given, and then its result in R.

    >>> score_forecasts([(0.5, 3.0), (0.4, -1.0), (0.375, -0.5)], base_rate=0.375)
    Forecasts(favoured=2, favoured_mean_r=1.0, others=1, others_mean_r=-0.5)
    """
    given, r = np.reshape(scored, (-1, 2)).T
    favoured, others = r[given > base_rate], r[given <= base_rate]
    means = [float(group.mean()) if len(group) else None for group in (favoured, others)]
    return Forecasts(len(favoured), means[0], len(others), means[1])


@dataclass(frozen=True)
class Band:
    """The signals expected to make from `low` up to `high` R. An open end is None."""

    low: float | None
    high: float | None
    count: int
    expected_r: float
    mean_r: float


def forecast_bands(expected_r: Floats, r: Floats) -> list[Band]:
    """Group signals by the R expected of them, leaving out empty bands.

    >>> forecast_bands(np.array([0.25, 0.75]), np.array([-1.0, 3.0]))
    [Band(low=0.2, high=None, count=2, expected_r=0.5, mean_r=1.0)]
    """
    bands = []
    for edges in pairwise(_BAND_EDGES):
        inside = (edges[0] <= expected_r) & (expected_r < edges[1])
        if count := int(inside.sum()):
            low, high = (edge if np.isfinite(edge) else None for edge in edges)
            means = (float(values[inside].mean()) for values in (expected_r, r))
            bands.append(Band(low, high, count, *means))
    return bands


def threshold_in_r(threshold: float, base_rate: float) -> float | None:
    """Return the least expected R that passes the gate, or None if the gate is off.

    >>> threshold_in_r(0.375, base_rate=0.375), threshold_in_r(0.75, base_rate=0.375)
    (0.0, 1.0)
    """
    return threshold / base_rate - 1 if threshold else None
