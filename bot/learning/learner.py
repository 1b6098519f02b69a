"""What a learner of labels can do, and the checks that all learners share."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np

from bot.market.bars import Floats, Number

# No run of labels takes a parameter near this; a saved one beyond it is damaged.
LARGEST_PARAMETER = 1e4
# Features are of the order of 1. One beyond this counts as this, so it cannot overflow a model.
LARGEST_FEATURE = 1e3
# A result beyond this, such as a gap through a tiny stop, counts as this.
LARGEST_R = 100.0


class Learner(Protocol):
    """An online model of the chance that a signal wins. Bad input raises `ValueError`."""

    def predict(self, features: Sequence[float]) -> float:
        """Return the probability of a win, changing nothing."""

    def learn(self, features: Sequence[float], label: float) -> None:
        """Take in one result: 1 for a win, 0 for a loss."""

    @property
    def learning_rate(self) -> float:
        """How far the next label would move a weight, per unit of error and feature."""

    @property
    def weights(self) -> list[float]:
        """Each feature's effect on the log-odds of a win."""

    def state(self) -> dict[str, Any]:
        """Return all that was learned, as JSON values."""

    def restore(self, state: Mapping[str, Any]) -> None:
        """Become exactly the learner that gave `state`, or refuse it and stay as is."""


@runtime_checkable
class Regressor(Learner, Protocol):
    """A learner of R itself: `learn` takes a result in R, and `weights` are effects on R."""

    def expected_r(self, features: Sequence[float]) -> float:
        """Return the mean result to expect, in R, changing nothing."""


def check_features(features: Sequence[float], count: int) -> None:
    if len(features) == count and math.isfinite(math.hypot(*features)):  # the quick way to tell
        return
    if len(features) != count or not all(map(math.isfinite, features)):
        raise ValueError(f"expected {count} finite features, got {list(features)}")


def usable_features(features: Sequence[float], count: int) -> Sequence[float]:
    """Return checked features, with any wild one drawn in to `LARGEST_FEATURE`."""
    if len(features) == count and math.hypot(*features) <= LARGEST_FEATURE:
        return features
    check_features(features, count)
    return [max(-LARGEST_FEATURE, min(value, LARGEST_FEATURE)) for value in features]


def usable_r(r: float) -> float:
    if -LARGEST_R <= r <= LARGEST_R:
        return float(r)
    if not math.isfinite(r):
        raise ValueError(f"a result in R is a finite number, not {r}")
    return math.copysign(LARGEST_R, r)


def label_weight(overlap: Number, usual: Number) -> Number:
    """Return how much of a label a trade counts for, as it shares its luck with others.

    Those are the `overlap` that were open before it, and about the `usual` overlap that will open
    after it. Their true number would give away how long it lasted, and so how it ended.

    >>> label_weight(0, usual=0), label_weight(2, usual=1)
    (1.0, 0.25)
    """
    return 1 / (1 + overlap + usual)


def check_label(label: float) -> None:
    if label not in (0, 1):
        raise ValueError(f"a label is 0 or 1, not {label}")


def saved_array(
    state: Mapping[str, Any], key: str, shape: tuple[int, ...], largest: float = LARGEST_PARAMETER
) -> Floats:
    """Read one entry of a saved state, refusing what no learner could have written."""
    try:
        values = np.array(state[key], dtype=np.float64)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise ValueError(f"'{key}' is missing or not numeric") from None
    if values.shape != shape:
        raise ValueError(f"'{key}' has shape {values.shape}, not {shape}")
    if not np.isfinite(values).all():
        raise ValueError(f"'{key}' is not finite")
    if (np.abs(values) > largest).any():
        raise ValueError(f"'{key}' is out of range")
    return values
