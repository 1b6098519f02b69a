"""One learner taken through one seed's trades, each scored before its label is learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.learning.bayes import BayesLearner, HypothesisPool
from bot.learning.learner import Learner
from bot.learning.regression import BayesRegressor, SgdRegressor
from bot.learning.sgd import SgdLearner
from bot.market.bars import Floats
from bot.research.evidence.world import TRADES, Trades, generate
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


class Run(NamedTuple):
    """Values by trade, then by snapshot. Stacked runs have the seed as a first axis."""

    probabilities: Floats
    won: NDArray[np.bool_]
    chances: Floats
    weights: Floats
    learning_rate: Floats
    edge_probability: Floats
    change_probability: Floats


def stack(runs: Sequence[Run]) -> Run:
    return Run._make(np.array(values) for values in zip(*runs, strict=True))


def play(job: tuple[Setup, int]) -> Run:
    setup, seed = job
    features, won, chances = Trades._make(v[: setup.trades] for v in generate(seed, setup.edge))
    rows = np.where([name in setup.hidden for name in NAMES], 0.0, features).tolist()
    labels = np.where(won, WIN_R, -1.0) if setup.learns_r else won.astype(float)
    history = list(zip(rows, labels.tolist(), strict=True))
    learner, probabilities, snapshots = setup.new_learner(), [], []
    for count, (row, label) in enumerate(history, start=1):
        probabilities.append(learner.predict(row))
        if setup.policy in _RETRAINING:
            every, _ = _RETRAINING[setup.policy]
            if count % every == 0 and count < setup.trades:
                learner = _retrained(setup, learner, history[:count])
        elif setup.policy == "online" or count <= _FROZEN_AFTER:
            learner.learn(row, label)
        if count % SNAPSHOT_EVERY == 0:
            snapshots.append((learner.weights, learner.learning_rate, *_beliefs(learner)))
    by_snapshot = (np.array(values) for values in zip(*snapshots, strict=True))
    return Run(np.array(probabilities), won, chances, *by_snapshot)


def _retrained(setup: Setup, learner: Learner, past: list[tuple[list[float], float]]) -> Learner:
    (every, window), passes = _RETRAINING[setup.policy], _PASSES[setup.learner]
    if passes == 1 and len(past) <= window:
        lessons = past[-every:]  # starting afresh would only repeat the last retraining first
    else:
        learner, lessons = setup.new_learner(), past[-window:] * passes
    for row, label in lessons:
        learner.learn(row, label)
    return learner


def _beliefs(learner: Learner) -> tuple[float, float]:
    if isinstance(learner, HypothesisPool):
        return learner.edge_probability, learner.change_probability
    return np.nan, np.nan
