"""Synthetic trades whose true chance of winning is known."""

from typing import NamedTuple

import numpy as np

from bot.market.bars import Floats
from bot.market.columns import Bools

TRADES = 1600
SHIFT = 800
NO_EDGE_WIN_RATE = 0.36
WIN_R = 2.5 / 1.5  # the default bracket
SMALL_EDGE_TRADES = 2000
_MEAN_COST, _COST_SIGMA = 0.04, 0.5

# The article's weights and biases, before and after the shift.
WEIGHTS = (0.9, 1.3, -0.4, 0.6, 1.1, 0.3)
_SHIFTED_WEIGHTS = (0.9, -1.1, -0.4, -0.7, 1.1, 0.3)
_BIAS, _SHIFTED_BIAS = -0.6, 0.1
# The article does not give these: they were fitted to its figures.
_MEANS = (0.5, 0.0, 0.8, 0.0, 0.0, 1.0)
DEVIATIONS = (0.15, 1.0, 0.2, 0.7, 0.85, 0.3)
_NOISE = 1.3

_NODES, _MASSES = np.polynomial.hermite_e.hermegauss(24)


class SyntheticTrades(NamedTuple):
    """`chances` are the best probabilities that the features allow, with the noise averaged out."""

    features: Floats
    won: Bools
    chances: Floats


def generate(seed: int, edge: bool = True, count: int = TRADES) -> SyntheticTrades:
    """Give the first `count` of a seed's trades. An edge changes direction after `SHIFT`."""
    random = np.random.RandomState(seed)  # unlike `Generator`, the same in every numpy version
    features = random.normal(_MEANS, DEVIATIONS, (TRADES, len(WEIGHTS)))
    noise, luck = random.normal(0, _NOISE, TRADES), random.random_sample(TRADES)
    features, noise, luck = features[:count], noise[:count], luck[:count]
    if not edge:
        return SyntheticTrades(features, luck < NO_EDGE_WIN_RATE, np.full(count, NO_EDGE_WIN_RATE))
    log_odds = np.where(
        np.arange(count) < SHIFT,
        (features * WEIGHTS).sum(axis=1) + _BIAS,
        (features * _SHIFTED_WEIGHTS).sum(axis=1) + _SHIFTED_BIAS,
    )
    chances = np.average(_logistic(log_odds[:, None] + _NOISE * _NODES), axis=1, weights=_MASSES)
    return SyntheticTrades(features, luck < _logistic(log_odds + noise), chances)


class SmallEdgeTrades(NamedTuple):
    """`r` and `expected_r` are after costs, and `expected_r` is the truth."""

    features: Floats
    cost_r: Floats
    r: Floats
    expected_r: Floats


def small_edge_trades(seed: int, edge: float, count: int = SMALL_EDGE_TRADES) -> SmallEdgeTrades:
    """Give default brackets whose expected R before costs has the deviation `edge`, about 0.

    It is linear in six independent features, each in units of its own.
    """
    random, size = np.random.RandomState(seed), len(WEIGHTS)
    direction, units = random.normal(size=size), 10 ** random.uniform(-4, 4, size)
    scores = random.normal(size=(count, size))
    cost_r = _MEAN_COST * random.lognormal(-(_COST_SIGMA**2) / 2, _COST_SIGMA, count)
    expected_r = edge * (scores * direction).sum(axis=1) / np.linalg.norm(direction) - cost_r
    won = random.random_sample(count) < (1 + expected_r) / (1 + WIN_R)
    features = (scores + random.normal(0, 10, size)) * units
    return SmallEdgeTrades(features, cost_r, np.where(won, WIN_R, -1.0), expected_r)


def _logistic(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
