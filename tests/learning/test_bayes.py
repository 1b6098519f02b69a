"""What is particular to the default learner. `tradesieve evidence` has the full runs."""

import numpy as np
import pytest

from bot.learning.bayes import LADDER, BayesLearner, BracketLearner
from bot.research.evidence.world import generate, small_edge_trades

POOLS = pytest.mark.parametrize(
    "new", [lambda: BracketLearner(6, 0.375), lambda: BayesLearner(6)], ids=["bracket", "r"]
)


def answers(learner, rows, results, overlap=0):
    """Return what it expected of each row, before learning that row's result."""
    given = []
    for row, r in zip(np.asarray(rows).tolist(), np.asarray(results).tolist(), strict=True):
        given.append(learner.expected_r(row))
        learner.learn(row, r, overlap)
    return np.array(given)


def beliefs(learner, trades):
    """Return the beliefs in an edge and in a change, each by the number of labels learned."""
    found = [(learner.edge_probability, learner.change_probability)]
    for row, won in zip(trades.features.tolist(), trades.won, strict=True):
        learner.learn(row, 5 / 3 if won else -1.0)
        found.append((learner.edge_probability, learner.change_probability))
    return zip(*found, strict=True)


@pytest.mark.parametrize(("overlap", "weight"), [(0, 1.0), (2, 0.2)])
def test_a_hypothesis_is_the_exact_posterior_of_weighted_linear_regression(overlap, weight):
    random, learner = np.random.RandomState(0), BayesLearner(2)
    rows, results = random.normal(size=(9, 2)), random.uniform(-1, 1, 9)
    answers(learner, rows, results, overlap)
    x = np.array([[0.0, 0.0, 1.0]] * 9)  # a feature is 0 until it has four values
    for n in range(3, 9):
        x[n, :2] = (rows[n] - rows[: n + 1].mean(axis=0)) / rows[: n + 1].std(axis=0)
    ridge = np.diag(np.array([LADDER[-1].feature] * 2 + [LADDER[-1].mean]) ** -2)
    exact = np.linalg.solve(weight * x.T @ x + ridge, weight * x.T @ results)
    assert learner.state()["means"][len(LADDER) - 1] == pytest.approx(exact)


@POOLS
def test_it_comes_to_believe_in_an_edge_and_notices_the_shift(new):
    edge, change = beliefs(new(), generate(seed=0))
    assert (edge[0], change[0], change[9]) == (pytest.approx(0.2), 0, 0)
    assert edge[400] > 0.9
    assert max(change[100], change[800], change[1200]) < 0.2
    assert change[880] > 0.9


@POOLS
def test_it_does_not_come_to_believe_in_an_edge_where_there_is_none(new):
    edge, change = beliefs(new(), generate(seed=0, edge=False))
    assert max(edge[200:]) < 0.9
    assert edge[-1] < 0.5
    assert sum(change[200:]) / 1400 < 0.1


@POOLS
@pytest.mark.parametrize(("edge", "least"), [(0.0, -9), (0.2, 75)])
def test_it_earns_from_a_small_edge_and_loses_little_without_one(new, edge, least):
    """Taking every signal would make -76 R."""
    earned = []
    for seed in range(6):
        features, cost_r, r, truth = small_edge_trades(seed, edge)
        earned.append((truth * (answers(new(), features, r + cost_r) >= cost_r))[100:].sum())
    assert np.mean(earned) > least


@POOLS
def test_the_features_units_change_no_answer(new):
    features, _, r, _ = small_edge_trades(1, edge=0.3, count=300)
    standard = (features - features.mean(axis=0)) / features.std(axis=0)
    assert answers(new(), features, r) == pytest.approx(answers(new(), standard, r), abs=1e-9)


def test_results_half_as_large_show_an_edge_half_as_large_just_as_soon():
    features, _, r, _ = small_edge_trades(2, edge=0.3, count=1000)
    whole, half = (answers(BayesLearner(6), features, r * size)[300:] for size in (1, 0.5))
    assert whole.std() > 0.05
    assert half == pytest.approx(whole / 2, abs=0.02)


@pytest.mark.parametrize("mean", [0.0, 0.25])
def test_a_long_right_tail_counts_in_the_mean_and_no_more(mean):
    """All of the profit is in the 3% of trades that make about 15 R."""
    random, expected = np.random.RandomState(0), []
    for _ in range(4):
        results = random.permutation([14.55] * 60 + [-0.45] * 1940) + mean
        expected.append(answers(BayesLearner(2), random.normal(size=(2000, 2)), results)[1000:])
    assert np.mean(expected) == pytest.approx(mean, abs=0.06)


@POOLS
def test_one_wild_win_changes_few_decisions(new):
    features, _, r, _ = small_edge_trades(3, edge=0.25, count=1500)
    calm = answers(new(), features, r)
    r[1000] = 80.0
    assert np.mean((answers(new(), features, r) > 0)[1000:] != (calm > 0)[1000:]) < 0.08


@pytest.mark.parametrize(("loss", "every"), [(-15, 100), (-30, 200)])
def test_rare_large_losses_count_in_full(loss, every):
    """The wins of 0.1 R between two losses do not pay for one."""
    features, r = np.random.RandomState(0).normal(size=(2000, 6)), np.full(2000, 0.1)
    r[every - 1 :: every] = loss
    assert answers(BayesLearner(6), features, r)[1000:].mean() < 0


@POOLS
@pytest.mark.parametrize("place", [0, 2])
def test_a_wild_value_among_the_first_does_not_blind_a_feature(new, place):
    features, _, r, _ = small_edge_trades(3, edge=0.25, count=800)
    calm = answers(new(), features, r)
    features[place] = 1e12
    assert np.corrcoef(answers(new(), features, r)[400:], calm[400:])[0, 1] > 0.95


@POOLS
def test_five_copies_of_each_trade_at_a_fifth_teach_what_one_does(new):
    features, _, r, _ = small_edge_trades(4, edge=0.15, count=400)
    once, fifths, fooled = new(), new(), new()
    answers(once, features, r)
    answers(fifths, features.repeat(5, axis=0), r.repeat(5), overlap=2)
    answers(fooled, features.repeat(5, axis=0), r.repeat(5))
    near, far = (np.linalg.norm(np.subtract(x.weights, once.weights)) for x in (fifths, fooled))
    assert near < far / 4
