"""How a model has been doing, from its recent probabilities and labels alone.

Nothing is kept between calls, so a restart changes nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bot.learning import metrics
from bot.learning.learner import label_weight
from bot.learning.metrics import rolling_separation, rolling_sum
from bot.market.bars import Floats

WINDOW = 100
STRETCHES = (100, 200, 400, 800)
ALARM_Z = -4.0
_BASELINE = 20
_HOLD = 100  # labels for which an alarm stays up, so that a borderline stretch raises only one
MEMORY = max(STRETCHES) + _BASELINE + _HOLD  # older labels make no difference


@dataclass(frozen=True)
class Health:
    """Scores over the last `labels` results, at most `WINDOW`, and the state of the alarm.

    `alarm` says that losers have been scored above winners for too long to be chance.
    `alarm_began` is true only at the label that raised it.
    """

    labels: int
    separation: float | None
    mean_probability: float | None
    win_rate: float | None
    calibration_error: float | None
    log_loss: float | None
    base_rate_log_loss: float | None
    alarm: bool
    alarm_began: bool


def model_health(
    probabilities: Sequence[float], labels: Sequence[float], overlaps: ArrayLike = 0
) -> Health:
    """Judge a model by its last `MEMORY` results, oldest first, each scored before it was known.

    Labels are 1 for a win and 0 for a loss. After a reset, pass only what came since.
    A result counts for less in the alarm, the more trades its own overlapped.

    >>> backwards = model_health([0.3, 0.6] * 60, [1, 0] * 60)
    >>> round(backwards.separation, 2), backwards.alarm
    (-0.3, True)
    """
    scores, won = np.array(probabilities[-MEMORY:], float), np.array(labels[-MEMORY:], float)
    if len(probabilities) != len(labels) or not np.isin(won, (0, 1)).all():
        raise ValueError("expected a label, 0 or 1, for each probability")
    if not ((scores >= 0) & (scores <= 1)).all():
        raise ValueError("expected probabilities from 0 to 1")
    overlaps = np.broadcast_to(overlaps, len(labels))[-MEMORY:]
    before, now = [False, False, *alarms(scores, won, overlaps).tolist()][-2:]
    scores, won = scores[-WINDOW:], won[-WINDOW:]
    score = metrics.score_model(scores.tolist(), won.tolist())
    return Health(
        labels=score.labels,
        separation=metrics.separation(scores, won),
        mean_probability=float(scores.mean()) if score.labels else None,
        win_rate=float(won.mean()) if score.labels else None,
        calibration_error=metrics.calibration_error(scores, won),
        log_loss=score.log_loss,
        base_rate_log_loss=score.base_rate_log_loss,
        alarm=now,
        alarm_began=now and not before,
    )


def alarms(
    probabilities: ArrayLike, labels: ArrayLike, overlaps: ArrayLike = 0
) -> NDArray[np.bool_]:
    """Return whether the alarm is up after each label, along the last axis."""
    scores, won = np.asarray(probabilities, float), np.asarray(labels, float)
    seen = np.arange(1, won.shape[-1] + 1)
    # A learner raises its answers after wins, which by itself drags separation below zero where
    # there is no edge. Measuring each answer from those just before it takes that out.
    lift = scores - rolling_sum(scores, _BASELINE) / np.minimum(seen, _BASELINE)
    overlap = np.broadcast_to(overlaps, won.shape).astype(float)
    weight = label_weight(overlap, rolling_sum(overlap, _BASELINE) / np.minimum(seen, _BASELINE))
    too_low = np.zeros(won.shape, dtype=bool)
    for stretch in STRETCHES:
        negative = rolling_separation(scores, won, stretch) < 0
        too_low |= (seen >= stretch) & negative & (_z_scores(lift, won, weight, stretch) < ALARM_Z)
    return rolling_sum(too_low, _HOLD) > 0


def _z_scores(lift: Floats, won: Floats, weight: Floats, stretch: int) -> Floats:
    """Return the sum of lift * (won - win rate) over each stretch, in its own standard errors.

    Ten results with a weight of a tenth give the evidence of one.
    """
    rate = rolling_sum(weight * won, stretch) / rolling_sum(weight, stretch)
    weighted = weight * lift
    total = rolling_sum(weighted * won, stretch) - rate * rolling_sum(weighted, stretch)
    squares = (1 - 2 * rate) * rolling_sum(weighted * lift * won, stretch)
    squares += rate**2 * rolling_sum(weighted * lift, stretch)
    return total / np.sqrt(np.maximum(squares, 1e-9))  # the floor keeps rounding from counting
