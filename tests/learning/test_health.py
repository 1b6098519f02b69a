import math

import numpy as np
import pytest

from bot.learning import metrics
from bot.learning.health import MEMORY, alarms, model_health


def guesses(seed, shape):
    random = np.random.RandomState(seed)
    given = random.uniform(0.1, 0.9, shape)
    return given, random.random_sample(shape) < given


def test_scores_cover_the_last_hundred_labels():
    health = model_health([0.9] * 50 + [0.8, 0.2, 0.2, 0.2] * 25, [0] * 50 + [1, 0, 0, 0] * 25)
    assert (health.labels, health.win_rate, health.alarm) == (100, 0.25, False)
    assert (health.separation, health.mean_probability) == pytest.approx((0.6, 0.35))
    assert (health.calibration_error, health.log_loss) == pytest.approx((0.2, -math.log(0.8)))
    assert health.base_rate_log_loss == pytest.approx(0.5623351)


def test_what_the_labels_cannot_give_is_none():
    assert model_health([], []).log_loss is None
    assert model_health([0.4] * 300, [1] * 300).separation is None


@pytest.mark.parametrize(
    ("given", "labels"), [([0.5], []), ([0.5], [1.7]), ([math.nan], [1]), ([1.1], [1])]
)
def test_bad_pairs_are_refused(given, labels):
    with pytest.raises(ValueError, match="expected"):
        model_health(given, labels)


def test_a_restart_that_loads_only_the_recent_labels_changes_nothing():
    given, won = guesses(0, 2400)
    given[1000:1300] = 1 - given[1000:1300]
    whole, began = alarms(given, won), 0
    for count in range(1, 2401):
        recent = slice(max(count - MEMORY, 0), count)
        health = model_health(given[recent], won[recent])
        assert health.alarm == whole[count - 1]
        began += health.alarm_began
    assert began == 1
    assert 1000 < whole.argmax() < 1150
    assert not whole[-1]


def test_a_good_model_raises_no_alarm_and_its_mirror_always_does():
    given, won = guesses(1, (100, 400))
    assert not alarms(given, won).any()
    assert alarms(1 - given, won)[:, -1].all()


@pytest.mark.parametrize("win_rate", [0.05, 0.36, 0.8])
def test_luck_seldom_raises_the_alarm(win_rate):
    given, _ = guesses(2, (500, 1600))
    won = np.random.RandomState(3).random_sample(given.shape) < win_rate
    assert alarms(given, won).any(axis=1).mean() <= 0.02


def test_following_the_win_rate_is_not_taken_for_being_wrong():
    won = np.random.RandomState(4).random_sample((500, 1600)) < 0.36
    given = np.roll(metrics.rolling_sum(won, 50) / 50, 1, axis=1)
    assert np.nanmean(metrics.rolling_separation(given, won, 100)[:, -1]) < 0
    assert alarms(given, won).any(axis=1).mean() <= 0.02


def test_a_constant_answer_raises_no_alarm():
    _, won = guesses(5, (50, 1600))
    assert not alarms(np.full(won.shape, 0.37), won).any()


@pytest.mark.slow
def test_scores_match_scikit_learn():
    reference = pytest.importorskip("sklearn.metrics")
    given, won = guesses(6, 500)
    given = given.round(1)
    assert metrics.brier(given, won) == pytest.approx(reference.brier_score_loss(won, given))
    assert metrics.auc(given, won) == pytest.approx(reference.roc_auc_score(won, given))
    assert metrics.log_loss(given, won) == pytest.approx(reference.log_loss(won, given))


def test_rolling_separation_is_the_separation_of_each_window():
    given, won = guesses(7, 300)
    rolling = metrics.rolling_separation(given, won, 100)
    assert math.isnan(rolling[0])
    for end in (30, 100, 101, 300):
        window = slice(max(end - 100, 0), end)
        assert rolling[end - 1] == pytest.approx(metrics.separation(given[window], won[window]))


def test_every_probability_falls_in_one_bin():
    bins = metrics.reliability([0.0, 0.3, 0.95, 1.0], [0, 1, 0, 1])
    assert [(b.low, b.count, b.won) for b in bins] == [(0, 1, 0), (0.3, 1, 1), (0.9, 2, 0.5)]
