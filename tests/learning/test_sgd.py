import numpy as np
import pytest

from bot.learning.regression import SgdRegressor
from bot.learning.sgd import SgdLearner
from bot.research.evidence.world import generate


def test_two_steps_match_the_arithmetic():
    learner = SgdLearner(2, learning_rate=0.1, l2=0.5)
    learner.learn([1.0, -2.0], 1)  # p = 0.5, so w = (0.05, -0.1) and b = 0.05
    p = 0.512497396484210  # 1 / (1 + e^-0.05), as 2 * 0.05 - 0.1 + 0.05 = 0.05
    assert learner.predict([2.0, 1.0]) == pytest.approx(p, abs=1e-14)
    learner.learn([2.0, 1.0], 0)
    # 0.05 + 0.1 * (-2p - 0.025), -0.1 + 0.1 * (-p + 0.05), and 0.05 - 0.1p with no L2
    assert learner.weights == pytest.approx([-0.054999479296842, -0.146249739648421], abs=1e-14)
    assert learner.state()["bias"] == pytest.approx(-0.001249739648421, abs=1e-14)


def test_the_rate_decays_to_its_floor_and_stays():
    learner, rates = SgdLearner(1, decay=0.001, decay_floor=0.01), []
    for _ in range(2000):
        learner.learn([0.0], 1)
        rates.append(learner.learning_rate)
    assert rates[999] == pytest.approx(0.0183848, abs=1e-7)
    assert rates[1700:] == [0.01] * 300


@pytest.mark.parametrize("label", [0.5, -1, 2])
def test_a_label_is_a_win_or_a_loss(label):
    with pytest.raises(ValueError, match="0 or 1"):
        SgdLearner(1).learn([1.0], label)


def fitted_by_scikit_learn(name, features, labels, **options):
    model = getattr(pytest.importorskip("sklearn.linear_model"), name)
    fixed = {"learning_rate": "constant", "shuffle": False, "max_iter": 1, "tol": None}
    fitted = model(**fixed, **options).fit(features, labels)
    return np.append(fitted.coef_, fitted.intercept_)


def fitted_by_us(learner, features, labels):
    for row, label in zip(features.tolist(), labels.tolist(), strict=True):
        learner.learn(row, label)
    return [*learner.weights, learner.state()["bias"]]


@pytest.mark.slow
@pytest.mark.parametrize(("rate", "l2"), [(0.05, 0.0005), (0.3, 0.0), (0.01, 0.05)])
def test_1600_steps_match_scikit_learn(rate, l2):
    features, won, _ = generate(seed=0)
    theirs = fitted_by_scikit_learn(
        "SGDClassifier", features, won, loss="log_loss", eta0=rate, alpha=l2
    )
    assert fitted_by_us(SgdLearner(6, rate, l2), features, won) == pytest.approx(theirs, abs=1e-10)


@pytest.mark.slow
def test_1600_regression_steps_match_scikit_learn():
    features, won, _ = generate(seed=0)
    results = np.where(won, 5 / 3, -1.0)
    rate = 0.05 * 0.375 * 0.625
    theirs = fitted_by_scikit_learn("SGDRegressor", features, results, eta0=rate, alpha=0.0005)
    assert fitted_by_us(SgdRegressor(6), features, results) == pytest.approx(theirs, abs=1e-10)
