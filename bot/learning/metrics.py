"""Scores for predictions and for trades. A score that the data cannot give is None."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_LEAST_PROBABILITY = 1e-15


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


def log_loss(probabilities: ArrayLike, labels: ArrayLike) -> float | None:
    """Return the mean surprise at the labels, in nats; lower is better."""
    scores, won = np.asarray(probabilities), np.asarray(labels, dtype=bool)
    if not len(won):
        return None
    return float(-np.log(np.maximum(np.where(won, scores, 1 - scores), _LEAST_PROBABILITY)).mean())


@dataclass(frozen=True)
class ModelScore:
    """`base_rate_log_loss` is that of always answering the overall win rate, known in hindsight."""

    labels: int
    auc: float | None
    log_loss: float | None
    base_rate_log_loss: float | None


def score_model(probabilities: Sequence[float], labels: Sequence[float]) -> ModelScore:
    """Score probabilities that were each given before their label was known."""
    base_rate = sum(labels) / max(len(labels), 1)
    return ModelScore(
        len(labels),
        auc(probabilities, labels),
        log_loss(probabilities, labels),
        log_loss(base_rate, labels),
    )


@dataclass(frozen=True)
class TradeScore:
    trades: int
    win_rate: float | None
    profit_factor: float | None
    total_r: float
    mean_r: float | None


def score_trades(results: Sequence[float]) -> TradeScore:
    """Sum up trades from their results in R.

    >>> score_trades([2.0, -1.0, -1.0, 1.0])
    TradeScore(trades=4, win_rate=0.5, profit_factor=1.5, total_r=1.0, mean_r=0.25)
    """
    if not results:
        return TradeScore(0, None, None, 0.0, None)
    wins = [r for r in results if r > 0]
    count, total, lost = len(results), sum(results), -sum(r for r in results if r < 0)
    profit_factor = sum(wins) / lost if lost else None
    return TradeScore(count, len(wins) / count, profit_factor, total, total / count)


def max_drawdown_percent(equity: ArrayLike) -> float:
    """Return the deepest fall from an earlier peak.

    >>> max_drawdown_percent([100, 120, 90, 130])
    25.0
    """
    values = np.asarray(equity, dtype=np.float64)
    return float(100 * np.max(1 - values / np.maximum.accumulate(values)))
