"""Scores for a model's predictions. A score that the data cannot give is None."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from bot.market.bars import Floats

_LEAST_PROBABILITY = 1e-15
_TENTHS = tuple(tenth / 10 for tenth in range(11))


def auc(probabilities: ArrayLike, labels: ArrayLike) -> float | None:
    """Return the chance that a winner was scored above a loser, ties counting half.

    >>> auc([0.2, 0.4, 0.4, 0.9], [0, 0, 1, 1])
    0.875
    """
    scores, won = np.asarray(probabilities), np.asarray(labels, dtype=bool)
    winners, losers = scores[won], np.sort(scores[~won])
    if not len(winners) or not len(losers):
        return None
    beaten = np.searchsorted(losers, winners, "left") + np.searchsorted(losers, winners, "right")
    return float(beaten.mean() / 2 / len(losers))


def surprises(probabilities: ArrayLike, labels: ArrayLike) -> Floats:
    """Return how surprising each label was, in nats."""
    scores, won = np.asarray(probabilities), np.asarray(labels, dtype=bool)
    nats: Floats = -np.log(np.maximum(np.where(won, scores, 1 - scores), _LEAST_PROBABILITY))
    return nats


def log_loss(probabilities: ArrayLike, labels: ArrayLike) -> float | None:
    """Return the mean surprise at the labels; lower is better."""
    return float(surprises(probabilities, labels).mean()) if np.size(labels) else None


def brier(probabilities: ArrayLike, labels: ArrayLike) -> float | None:
    """Return the mean squared gap between probability and label; lower is better."""
    scores, won = np.asarray(probabilities), np.asarray(labels, dtype=bool)
    return float(np.square(scores - won).mean()) if len(won) else None


def separation(probabilities: ArrayLike, labels: ArrayLike) -> float | None:
    """Return the mean probability given to winners, less that given to losers.

    >>> separation([0.75, 0.5, 0.25], [1, 0, 0])
    0.375
    """
    scores, won = np.asarray(probabilities), np.asarray(labels, dtype=bool)
    if won.all() or not won.any():
        return None
    return float(scores[won].mean() - scores[~won].mean())


def rolling_sum(values: ArrayLike, window: int) -> Floats:
    """Sum each value with those before it on the last axis, up to `window` in all.

    >>> rolling_sum([1, 2, 3, 4], 2).tolist()
    [1.0, 3.0, 5.0, 7.0]
    """
    sums = np.cumsum(values, axis=-1, dtype=np.float64)
    sums[..., window:] = sums[..., window:] - sums[..., :-window]
    return sums


def rolling_mean(values: ArrayLike, among: ArrayLike, window: int) -> Floats:
    """Average, in each window, the values where `among` is true. NaN where there are none."""
    counts = rolling_sum(among, window)
    return rolling_sum(np.multiply(values, among), window) / np.where(counts, counts, np.nan)


def rolling_separation(probabilities: ArrayLike, labels: ArrayLike, window: int) -> Floats:
    """Return the `separation` after each label. NaN until a window has a win and a loss."""
    won = np.asarray(labels, dtype=bool)
    return rolling_mean(probabilities, won, window) - rolling_mean(probabilities, ~won, window)


@dataclass(frozen=True)
class Bin:
    """The signals scored from `low` up to `high`: their mean probability and their win rate."""

    low: float
    high: float
    count: int
    predicted: float
    won: float


def reliability(
    probabilities: ArrayLike, labels: ArrayLike, edges: Sequence[float] = _TENTHS
) -> list[Bin]:
    """Group signals by probability, leaving out empty bins. A bin that ends at 1 includes it."""
    scores, won = np.asarray(probabilities), np.asarray(labels, dtype=bool)
    bins = []
    for low, high in pairwise(edges):
        inside = (scores >= low) & ((scores < high) | (high == 1))
        if count := int(inside.sum()):
            predicted, actual = float(scores[inside].mean()), float(won[inside].mean())
            bins.append(Bin(low, high, count, predicted, actual))
    return bins


def calibration_error(probabilities: ArrayLike, labels: ArrayLike) -> float | None:
    """Return the mean gap between a signal's bin's probability and that bin's win rate."""
    bins = reliability(probabilities, labels)
    if not bins:
        return None
    return sum(b.count * abs(b.predicted - b.won) for b in bins) / sum(b.count for b in bins)


@dataclass(frozen=True)
class ModelScore:
    """`base_rate_log_loss` is that of always answering the overall win rate, known in hindsight."""

    labels: int
    auc: float | None
    log_loss: float | None
    base_rate_log_loss: float | None


def score_model(probabilities: ArrayLike, labels: ArrayLike) -> ModelScore:
    """Score probabilities that were each given before their label was known."""
    labels = np.asarray(labels, dtype=bool)
    base_rate = labels.sum() / max(len(labels), 1)
    return ModelScore(
        len(labels),
        auc(probabilities, labels),
        log_loss(probabilities, labels),
        log_loss(base_rate, labels),
    )
