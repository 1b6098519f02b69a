"""Scaling from past values. The learners' contract covers saving, restoring and bad input."""

import numpy as np
import pytest

from bot.learning.scaling import with_scaling
from bot.learning.sgd import SgdLearner

ROWS = np.random.RandomState(1).standard_normal((400, 2))


def taught(rows, inner):
    learner, given = with_scaling(inner, [1]), []
    for row, won in zip(rows.tolist(), ROWS.sum(axis=1) > 0, strict=True):
        given.append(learner.predict(row))
        learner.learn(row, int(won))
    return learner, given


@pytest.mark.parametrize(("unit", "origin"), [(1e4, 6e4), (1e-9, 0)])
def test_a_features_units_change_no_prediction(unit, origin):
    learner, given = taught(ROWS * [1, unit] + [0, origin], SgdLearner(2))

    assert given == pytest.approx(taught(ROWS, SgdLearner(2))[1])
    assert min(learner.weights) > 1


def test_the_scale_is_that_of_the_values_learned():
    state = taught(ROWS, SgdLearner(2))[0].state()

    assert state["scale_means"] == pytest.approx([ROWS[:, 1].mean()])
    assert state["scale_variances"] == pytest.approx([ROWS[:, 1].var()])


def test_one_wild_value_does_not_silence_a_feature():
    rows = ROWS.copy()
    rows[50, 1] = 1e30

    assert taught(rows, SgdLearner(2))[0].weights[1] > 1


def test_a_constant_feature_gets_no_weight():
    assert taught(ROWS * [1, 1e-15] + [0, 1.1], SgdLearner(2))[0].weights[1] == 0
