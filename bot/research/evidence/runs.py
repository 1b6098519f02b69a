"""One filter taken through one seed's trades, each scored before its label is learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bot.learning.bayes import BayesLearner
from bot.learning.gate import Gate
from bot.learning.learner import Learner
from bot.learning.online_filter import OnlineFilter
from bot.learning.regression import BayesRegressor, SgdRegressor
from bot.learning.sgd import SgdLearner
from bot.market.bars import Floats
from bot.market.columns import Bools
from bot.research.evidence.world import TRADES, generate
from bot.research.replay import Examples, replay
from bot.strategy.features import NAMES, NEUTRAL

LEARNERS = ("sgd", "bayes")
POLICIES = ("online", "frozen", "periodic", "rolling")
SNAPSHOT_EVERY = 10
WIN_R = 2.5 / 1.5  # the default bracket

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

    def new_learner(self) -> Learner:
        if self.learner == "bayes":
            return BayesRegressor(NEUTRAL) if self.learns_r else BayesLearner(NEUTRAL)
        return (SgdRegressor if self.learns_r else SgdLearner)(len(NAMES), **dict(self.sgd_options))


class Retraining:
    """A learner that only collects labels, and is trained on them afresh every so often."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._learner = setup, setup.new_learner()
        self._past: list[tuple[Sequence[float], float]] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._learner, name)

    def learn(self, features: Sequence[float], label: float) -> None:
        (every, window), passes = _RETRAINING[self._setup.policy], _PASSES[self._setup.learner]
        self._past.append((features, label))
        if len(self._past) % every or len(self._past) == self._setup.trades:
            return
        if passes == 1 and len(self._past) <= window:
            lessons = self._past[-every:]  # starting afresh would only repeat the last retraining
        else:
            self._learner, lessons = self._setup.new_learner(), self._past[-window:] * passes
        for lesson in lessons:
            self._learner.learn(*lesson)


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
    features, won, chances = generate(seed, setup.edge, setup.trades)
    features = np.where([name in setup.hidden for name in NAMES], 0.0, features)
    labels = np.where(won, WIN_R, -1.0) if setup.learns_r else won.astype(float)
    if setup.policy == "frozen":
        labels[_FROZEN_AFTER:] = np.nan
    new_learner = partial(Retraining, setup) if setup.policy in _RETRAINING else setup.new_learner
    sieve, snapshots = OnlineFilter(new_learner, Gate(threshold=0)), []

    def take_snapshot(_: int) -> None:
        if sieve.labels % SNAPSHOT_EVERY == 0:
            beliefs = sieve.beliefs().values() or (np.nan, np.nan)
            snapshots.append((sieve.learner.weights, sieve.learner.learning_rate, *beliefs))

    times = np.arange(setup.trades)
    examples = Examples(features, np.zeros(setup.trades), times, labels, known_time=times)
    opinions, _ = replay(sieve, examples, on_label=take_snapshot)
    return Run(opinions.probability, won, chances, *map(np.array, zip(*snapshots, strict=True)))
