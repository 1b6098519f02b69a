"""The filter: it scores each signal, keeps or refuses it, and learns from each result."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bot.learning.bayes import BayesLearner, BracketLearner
from bot.learning.gate import Gate, Skip
from bot.learning.health import MEMORY, Health, alarms, model_health
from bot.learning.learner import Learner, Regressor
from bot.learning.payoff import Payoff

Scored = tuple[float, float, int]  # a signal's probability, its label and its overlap
_USUAL_PAYOFF = Payoff()


class Candidate(NamedTuple):
    """All that the filter is told of a signal. It is told the same again with the result."""

    features: Sequence[float]
    break_even: float  # the win rate at which its trade makes nothing
    cost_r: float = 0.0  # what that trade is known to cost, in R
    overlap: int = 0  # earlier signals on its side whose labels were still to come


class Opinion(NamedTuple):
    probability: float
    expected_r: float | None  # after costs, unless the label is a win or a loss
    threshold: float
    refusal: Skip | None


class OnlineFilter:
    """A learner with its gate, its count of labels and its health alarm.

    `bayes` learns each result with its known cost put back, and the next signal's cost is taken
    from its answer. Any error in those costs is so learned as part of the result. `sgd` learns
    the label alone, as in the article.

    >>> sieve = OnlineFilter(lambda: BayesLearner(1), Gate(min_labels=1))
    >>> signal = Candidate([1.0], break_even=0.375, cost_r=0.05)
    >>> opinion = sieve.score(signal)
    >>> opinion.expected_r, opinion.refusal.reason
    (-0.05, 'warming_up')
    >>> sieve.learn(signal, label=1, r=1.6, probability=opinion.probability)
    >>> sieve.score(signal).refusal.reason
    'below_threshold'
    """

    def __init__(
        self,
        new_learner: Callable[[], BayesLearner | Learner],
        gate: Gate,
        reset_on_alarm: bool = False,
        payoff: Payoff = _USUAL_PAYOFF,
    ) -> None:
        self._new_learner, self.gate, self.reset_on_alarm = new_learner, gate, reset_on_alarm
        self.learner, self.payoff, self.labels, self.resets = new_learner(), payoff, 0, 0
        self._gives_r = isinstance(self.learner, Regressor | BayesLearner)
        self._gives_r &= not isinstance(self.learner, BracketLearner)
        self._recent: deque[Scored] = deque(maxlen=MEMORY)

    def score(self, signal: Candidate) -> Opinion:
        """Judge a signal, changing nothing."""
        features, break_even, cost_r, _ = signal
        learner: Any = self.learner
        if isinstance(learner, BayesLearner):
            expected_r: Any = learner.expected_r(features) - cost_r
            probability = self.payoff.probability(expected_r, break_even)
        else:
            probability = learner.predict(features)
            expected_r = learner.expected_r(features) if self._gives_r else None
        threshold = self.gate.threshold_for(break_even)
        refusal = self.gate.refusal(probability, threshold, self.labels)
        return Opinion(probability, expected_r if self._gives_r else None, threshold, refusal)

    def learn(self, signal: Candidate, label: float, r: float, probability: float) -> None:
        """Take in the result of a signal that was given `probability`. Then see `needs_reset`."""
        features, break_even, cost_r, overlap = signal
        if isinstance(self.learner, BayesLearner):
            before_costs = self.payoff.result(label, r, break_even) + cost_r
            self.learner.learn(features, before_costs, overlap)
        else:
            self.learner.learn(features, label)
        self.labels += 1
        self._recent.append((probability, label, overlap))

    def health(self) -> Health:
        return model_health(*self._recent_results())

    def needs_reset(self) -> bool:
        """Say whether the alarm is up, if the filter is one that then starts again."""
        return self.reset_on_alarm and bool(alarms(*self._recent_results())[-1:].any())

    def _recent_results(self) -> tuple[Any, Any, Any]:
        given, labels, overlap = np.array(self._recent).reshape(-1, 3).T
        return given, labels > 0, overlap * isinstance(self.learner, BayesLearner)

    def reset(self) -> None:
        """Forget every label, and warm up again."""
        self.restore(self._new_learner().state(), labels=0)
        self.resets += 1

    def restore(self, state: Mapping[str, Any], labels: int, recent: Iterable[Scored] = ()) -> None:
        """Go on from a learner's saved state, or raise `ValueError` and stay as is."""
        self.learner.restore(state)
        self.labels = labels
        self.recall(recent)

    def recall(self, recent: Iterable[Scored]) -> None:
        """Take these as its newest results, oldest first. Only its health depends on them."""
        self._recent = deque(recent, MEMORY)

    def beliefs(self) -> dict[str, float]:
        """Return the chances of an edge and of a changed market, which only `bayes` can tell."""
        if not isinstance(self.learner, BayesLearner):
            return {}
        return {
            "edge_probability": self.learner.edge_probability,
            "change_probability": self.learner.change_probability,
        }
