"""The gate: whether the model's opinion of a signal is good enough to trade."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from bot.market.bars import Times
from bot.market.columns import Bools


class Skip(NamedTuple):
    """Why a signal is not traded: a fixed word for programs, and a sentence for people."""

    reason: str
    detail: str


_BELOW_THRESHOLD = Skip("below_threshold", "the model expects too little of it")


@dataclass(frozen=True, slots=True)
class Gate:
    threshold: float | Literal["break_even"] = "break_even"
    margin: float = 0.0
    min_labels: int = 100

    def threshold_for(self, break_even: float) -> float:
        return break_even + self.margin if self.threshold == "break_even" else self.threshold

    def is_warming_up(self, labels: Times) -> Bools:
        return (labels < self.min_labels) & (self.threshold != 0)

    def refusal(self, probability: float, threshold: float, labels: int) -> Skip | None:
        """Return why a signal may not pass. A threshold of 0 lets all through, from the first.

        >>> Gate().refusal(0.30, threshold=0.375, labels=500).reason
        'below_threshold'
        """
        if self.threshold == 0:
            return None
        if labels < self.min_labels:
            return Skip("warming_up", f"the model has {labels} of {self.min_labels} labels")
        if probability < threshold:
            return _BELOW_THRESHOLD
        return None
