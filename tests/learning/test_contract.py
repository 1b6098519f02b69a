"""What every learner promises."""

import json
import math
import pickle
from copy import deepcopy

import numpy as np
import pytest

from bot.learning.bayes import BayesLearner, BracketLearner
from bot.learning.learner import Regressor
from bot.learning.payoff import Payoff
from bot.learning.regression import SgdRegressor
from bot.learning.scaling import with_scaling
from bot.learning.sgd import SgdLearner
from bot.research.evidence.world import generate
from bot.strategy.features import NEUTRAL

LEARNERS = {
    "sgd": lambda: SgdLearner(6),
    "sgd_with_decay": lambda: SgdLearner(6, decay=0.001),
    "bayes": lambda: BracketLearner(6, 0.375),
    "sgd_of_r": lambda: SgdRegressor(6),
    "bayes_of_r": lambda: BayesLearner(6),
    "scaled_sgd": lambda: with_scaling(SgdLearner(6), [1, 4]),
    "scaled_sgd_of_r": lambda: with_scaling(SgdRegressor(6), [1, 4]),
}
TRADES = generate(seed=1)
ROWS, WON = TRADES.features.tolist(), TRADES.won.tolist()
NOT_FINITE = [math.nan, math.inf, -math.inf]


@pytest.fixture(params=LEARNERS)
def new(request):
    return LEARNERS[request.param]


@pytest.fixture
def learner(new):
    return teach(new(), ROWS[:137], WON[:137])


def teach(learner, rows, results):
    win, loss = (5 / 3, -1.0) if isinstance(learner, Regressor | BayesLearner) else (1, 0)
    for row, won in zip(rows, results, strict=True):
        learner.learn(row, win if won else loss)
    return learner


def predict(learner, row):
    if isinstance(learner, BayesLearner):
        return Payoff().probability(learner.expected_r(row), break_even=0.375)
    return learner.predict(row)


def saved(learner):
    return json.loads(json.dumps(learner.state(), allow_nan=False))


def assert_whole(learner, new):
    copy = new()
    copy.restore(saved(learner))
    assert 0 <= predict(copy, ROWS[0]) == predict(learner, ROWS[0]) <= 1
    assert 0 < learner.learning_rate < math.inf


def test_predicting_changes_nothing(learner, new):
    for row in ROWS[:50]:
        predict(learner, row)
    teach(learner, ROWS[137:160], WON[137:160])
    assert learner.state() == teach(new(), ROWS[:160], WON[:160]).state()


def test_an_old_prediction_has_no_part_in_a_later_update(learner, new):
    asked = new()
    predict(asked, ROWS[0])
    asked.restore(saved(learner))
    for each in (asked, learner):
        teach(each, [ROWS[0]], [True])
    predict(asked, ROWS[0])
    for each in (asked, learner):
        teach(each, [ROWS[0]] * 2, [True, False])
    assert asked.state() == learner.state()


@pytest.mark.parametrize("saved_after", [0, 9, 10, 137])
def test_a_restored_learner_goes_on_exactly_as_the_saved_one(new, saved_after):
    original = teach(new(), ROWS[:saved_after], WON[:saved_after])
    copy = teach(new(), ROWS[-25:], WON[-25:])
    copy.restore(saved(original))
    for row, won in zip(ROWS[200:300], WON[200:300], strict=True):
        assert predict(copy, row) == predict(original, row)
        teach(copy, [row], [won])
        teach(original, [row], [won])
    assert (copy.state(), copy.learning_rate) == (original.state(), original.learning_rate)


@pytest.mark.parametrize("copied", [deepcopy, lambda learner: pickle.loads(pickle.dumps(learner))])
def test_a_copy_goes_on_exactly_as_the_original(learner, copied):
    copy = copied(learner)
    for each in (copy, learner):
        teach(each, ROWS[200:230], WON[200:230])
    assert (copy.state(), predict(copy, ROWS[0])) == (learner.state(), predict(learner, ROWS[0]))


def test_what_a_learner_hands_out_is_a_copy(learner):
    state, before = learner.state(), saved(learner)
    learner.weights[0] = 99.0
    assert learner.state() == before
    teach(learner, ROWS[:5], WON[:5])
    assert state == before


@pytest.mark.parametrize("row", [*([0.0] * 5 + [bad] for bad in NOT_FINITE), [0.0] * 5, [0.0] * 7])
def test_bad_features_are_refused_and_leave_the_model_whole(learner, row):
    before = saved(learner)
    with pytest.raises(ValueError, match="6 finite features"):
        predict(learner, row)
    with pytest.raises(ValueError, match="6 finite features"):
        learner.learn(row, 1)
    assert learner.state() == before


@pytest.mark.parametrize("label", NOT_FINITE)
def test_a_bad_label_is_refused_and_leaves_the_model_whole(learner, label):
    before = saved(learner)
    with pytest.raises(ValueError, match=f"not {label}"):
        learner.learn(ROWS[0], label)
    assert learner.state() == before


@pytest.mark.parametrize("damage", [math.nan, math.inf, None, "text", [1.0], {}])
def test_a_damaged_state_is_refused_and_leaves_the_model_whole(learner, new, damage):
    before, other = saved(learner), saved(teach(new(), ROWS[-25:], WON[-25:]))
    for key in other:
        with pytest.raises(ValueError, match=key):
            learner.restore(other | {key: damage})
        assert learner.state() == before


@pytest.mark.parametrize("size", [1e3, 1e8, 1.7e308])
def test_wild_features_leave_a_model_that_saves_and_loads(learner, new, size):
    rows = np.random.RandomState(0).choice([-size, 0.0, size], (200, 6)).tolist()
    assert_whole(teach(learner, rows, WON[:200]), new)


@pytest.mark.parametrize("won", [False, True])
def test_an_unbroken_streak_is_learned_and_can_be_unlearned(new, won):
    learner = teach(new(), ROWS[:500], [won] * 500)
    assert predict(learner, NEUTRAL) == pytest.approx(int(won), abs=0.05)
    teach(learner, ROWS[:500], [not won] * 500)
    assert predict(learner, NEUTRAL) == pytest.approx(1 - won, abs=0.05)


def test_it_finds_the_features_that_matter(new):
    weights = teach(new(), ROWS[:800], WON[:800]).weights
    assert set(np.argsort(weights)[-2:]) == {1, 4}


@pytest.mark.slow
def test_centuries_of_updates_stay_finite(new):
    learner, updates = new(), 0
    for seed in range(125):
        trades = generate(seed, edge=seed % 100 < 50)
        teach(learner, trades.features.tolist(), trades.won.tolist())
        updates += len(trades.won)
        assert_whole(learner, new)
    assert updates == 200_000
    assert learner.weights[1] < 0 < learner.weights[4]  # it still follows the latest regime
