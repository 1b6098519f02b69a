"""One filter taken through one seed's trades, each scored before its label is learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bot.learning.bayes import BayesLearner, BracketLearner
from bot.learning.gate import Gate
from bot.learning.learner import Learner
from bot.learning.online_filter import Candidate, OnlineFilter
from bot.learning.regression import SgdRegressor
from bot.learning.sgd import SgdLearner
from bot.market.bars import Floats
from bot.market.columns import Bools
from bot.research.evidence.world import TRADES, WIN_R, generate, small_edge_trades
from bot.research.replay import Examples, replay
from bot.strategy.features import NAMES

LEARNERS = ("sgd", "bayes")
POLICIES = ("online", "frozen", "periodic", "rolling")
SNAPSHOT_EVERY = 10
BASE_RATE = 0.375  # at which the default bracket breaks even

_FROZEN_AFTER = 400
_RETRAINING = {"periodic": (200, TRADES), "rolling": (50, 400)}  # how often, and on how many
_PASSES = {"sgd": 5, "bayes": 1}  # the article says only "several"; a posterior counts a label once


@dataclass(frozen=True)
class Setup:
    """`hidden` features still sway the result, but the learner sees them as zero."""

    learner: str
    trades: int = TRADES
    edge: bool = True
    policy: str = "online"
    hidden: tuple[str, ...] = ()
    learns_r: bool = False
    sgd_options: tuple[tuple[str, float], ...] = ()
    small_edge: float | None = None  # in R, for those trades in place of the article's

    def new_filter(self) -> OnlineFilter:
        return OnlineFilter(self._new_learner, Gate(threshold=0))

    def _new_learner(self) -> BayesLearner | Learner:
        size = len(NAMES)
        if self.learner == "bayes":
            return BayesLearner(size) if self.learns_r else BracketLearner(size, BASE_RATE)
        return (SgdRegressor if self.learns_r else SgdLearner)(size, **dict(self.sgd_options))


class Retraining(OnlineFilter):
    """A filter that only collects labels, and is trained on them afresh every so often."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(lambda: setup.new_filter().learner, Gate(threshold=0))
        self._setup, self._past = setup, list[tuple[Candidate, float, float, float]]()

    def learn(self, signal: Candidate, label: float, r: float, probability: float) -> None:
        (every, window), passes = _RETRAINING[self._setup.policy], _PASSES[self._setup.learner]
        self._past.append((signal, label, r, probability))
        if len(self._past) % every == 0 and len(self._past) < self._setup.trades:
            if passes == 1 and len(self._past) <= window:
                lessons = self._past[-every:]  # afresh, it would only repeat the last retraining
            else:
                self.learner, lessons = self._new_learner(), self._past[-window:] * passes
            for lesson in lessons:
                super().learn(*lesson)
        self.labels = len(self._past)


class Run(NamedTuple):
    """Values by trade, then by snapshot. Stacked runs have the seed as a first axis."""

    probabilities: Floats
    won: Bools
    chances: Floats
    weights: Floats
    learning_rate: Floats
    edge_probability: Floats
    change_probability: Floats


def stack(runs: Sequence[Run]) -> Run:
    return Run._make(np.array(values) for values in zip(*runs, strict=True))


def play(job: tuple[Setup, int]) -> Run:
    """Replay one seed's trades. Each label is known before the next trade."""
    setup, seed = job
    if setup.small_edge is None:
        features, won, chances = generate(seed, setup.edge, setup.trades)
        cost_r = np.zeros(setup.trades)
    else:
        features, cost_r, r, expected_r = small_edge_trades(seed, setup.small_edge, setup.trades)
        won, chances = r > 0, BASE_RATE * (1 + expected_r)
    features = np.where([name in setup.hidden for name in NAMES], 0.0, features)
    r = np.where(won, WIN_R, -1.0)
    labels = r.copy() if setup.learns_r else won.astype(float)
    if setup.policy == "frozen":
        labels[_FROZEN_AFTER:] = np.nan
    sieve, snapshots = Retraining(setup) if setup.policy in _RETRAINING else setup.new_filter(), []

    def take_snapshot(_: int) -> None:
        if sieve.labels % SNAPSHOT_EVERY == 0:
            beliefs = sieve.beliefs().values() or (np.nan, np.nan)
            snapshots.append((sieve.learner.weights, sieve.learner.learning_rate, *beliefs))

    times = np.arange(setup.trades)
    examples = Examples.of(
        features=features,
        break_even=BASE_RATE,
        entry_time=times,
        label=labels,
        known_time=times,
        r=r,
        cost_r=cost_r,
    )
    opinions, _ = replay(sieve, examples, on_label=take_snapshot)
    return Run(opinions.probability, won, chances, *map(np.array, zip(*snapshots, strict=True)))
