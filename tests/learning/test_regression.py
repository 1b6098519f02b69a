import numpy as np
import pytest

from bot.learning.bayes import BayesLearner
from bot.learning.payoff import Payoff
from bot.learning.regression import SgdRegressor, implied_probability


@pytest.fixture(params=["sgd", "bayes"])
def regressor(request):
    return SgdRegressor(2) if request.param == "sgd" else BayesLearner(2)


def test_it_starts_at_break_even(regressor):
    assert regressor.expected_r([1.0, 2.0]) == 0


def test_it_learns_the_size_of_results_not_only_their_sign(regressor):
    random = np.random.RandomState(0)
    for row in random.normal(size=(2000, 2)).tolist():
        regressor.learn(row, 0.2 + 0.5 * row[0] + random.normal(0, 0.5))
    assert regressor.weights == pytest.approx([0.5, 0], abs=0.1)
    assert regressor.expected_r([2.0, 0.0]) == pytest.approx(1.2, abs=0.2)


def test_frequent_small_wins_do_not_hide_a_losing_mean(regressor):
    for count in range(1000):
        regressor.learn([0.0, 0.0], 0.1 if count % 4 else -1.0)
    assert regressor.expected_r([0.0, 0.0]) == pytest.approx(-0.175, abs=0.02)


@pytest.mark.parametrize("base_rate", [0.001, 0.375, 0.999])
@pytest.mark.parametrize("expected_r", [-50, -1e-6, 0, 1e-6, 50])
def test_the_probability_reaches_break_even_just_when_expected_r_reaches_0(base_rate, expected_r):
    probability = Payoff(base_rate).probability(expected_r, break_even=base_rate)
    assert probability == pytest.approx(implied_probability(expected_r, base_rate))
    assert 0 < probability < 1
    assert (probability >= base_rate) == (expected_r >= 0)


def test_the_probability_is_the_win_rate_of_a_plain_bracket():
    assert implied_probability(0.6 * 2.5 / 1.5 - 0.4, base_rate=0.375) == pytest.approx(0.6)


def test_a_wild_result_leaves_a_model_that_loads(regressor):
    regressor.learn([1.0, 1.0], -1e300)
    regressor.restore(regressor.state())
    assert -100 <= regressor.expected_r([1.0, 1.0]) < 0


def test_a_gradient_step_never_overshoots():
    regressor = SgdRegressor(1, learning_rate=1.0)
    regressor.learn([50.0], 2.0)
    assert regressor.expected_r([50.0]) == pytest.approx(2.0)
