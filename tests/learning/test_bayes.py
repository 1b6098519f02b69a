import math

import pytest

from bot.learning.bayes import BayesLearner
from bot.learning.regression import BayesRegressor
from bot.research.evidence.world import generate
from bot.strategy.features import NEUTRAL

POOLS = pytest.mark.parametrize(
    ("new", "loss", "win"), [(BayesLearner, 0, 1), (BayesRegressor, -1.0, 5 / 3)]
)


def beliefs(learner, trades, loss, win):
    """Return the beliefs in an edge and in a change, each by the number of labels learned."""
    found = [(learner.edge_probability, learner.change_probability)]
    for row, won in zip(trades.features.tolist(), trades.won, strict=True):
        learner.learn(row, win if won else loss)
        found.append((learner.edge_probability, learner.change_probability))
    return zip(*found, strict=True)


def test_the_first_label_reweighs_the_pair_by_bayes_rule():
    learner = BayesLearner([0.0], base_rate=0.375)
    learner.learn([2.0], 1)
    none, some = (1 / (1 + (5 / 3) ** (1 + math.pi * v / 8) ** -0.5) for v in (0.03, 2.5))
    assert learner.edge_probability == pytest.approx(some / (none + some))


@POOLS
def test_it_comes_to_believe_in_an_edge_and_notices_the_shift(new, loss, win):
    edge, change = beliefs(new(NEUTRAL), generate(seed=0), loss, win)
    assert (edge[0], change[0], change[9]) == (0.5, 0, 0)
    assert edge[400] > 0.9
    assert max(change[100], change[800], change[1200]) < 0.2
    assert change[880] > 0.9


@POOLS
def test_it_comes_to_believe_in_no_edge_where_there_is_none(new, loss, win):
    edge, change = beliefs(new(NEUTRAL), generate(seed=0, edge=False), loss, win)
    assert sum(edge[200:]) / 1400 < 0.1
    assert sum(change[200:]) / 1400 < 0.1


def test_a_change_is_still_seen_once_every_older_hypothesis_has_gone():
    learner = BayesLearner([0.0])
    for sign, labels in ((1, 300), (-1, 95)):
        for count in range(labels):
            learner.learn([sign * (-1.0) ** count], count % 2)
    assert max(learner.state()["ages"]) <= 100
    assert learner.change_probability == pytest.approx(1)
