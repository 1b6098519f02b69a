"""Models of the `bayes` that wrote weights files of format 1 carry over to today's.

`older-bayes.json` holds its states after the first 600 of `TRADES`, with feature 1 scaled.
"""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from bot.journal.journal import Journal
from bot.learning.bayes import BayesLearner, BracketLearner
from bot.learning.older_bayes import converted
from bot.research.evidence.world import generate
from bot.strategy.features import NEUTRAL
from tests.formats.homes import ask, run_bot, stored_home
from tests.world import read_log

STATES = json.loads((Path(__file__).parent / "older-bayes.json").read_bytes())
TRADES = generate(seed=3)
ROWS = TRADES.features * [1, 500, 1, 1, 1, 1] + [0, 6e4, 0, 0, 0, 0]
NEUTRALS = [NEUTRAL[0], None, *NEUTRAL[2:]]
NEW = {"profit": lambda: BracketLearner(6, 0.375), "r_multiple": lambda: BayesLearner(6)}
MODEL = "EURUSD_D1_v1-ce1121e9"
FACTS = "SELECT id, probability, threshold, reason, features FROM signals ORDER BY id"


def logged(home, event):
    return [line for line in read_log(home.bot_log) if line["event"] == event]


@pytest.mark.parametrize("label", NEW)
def test_converted_weights_know_what_their_labels_would_have_taught(label):
    carried, taught = NEW[label](), NEW[label]()
    carried.restore(converted(STATES[label], NEW[label](), NEUTRALS, base_rate=0.375))
    for row, won in zip(ROWS[:600].tolist(), TRADES.won, strict=False):
        taught.learn(row, 5 / 3 if won else -1.0)
    ours, theirs = (np.array([*map(x.expected_r, ROWS[600:800])]) for x in (carried, taught))

    assert theirs.std() > 0.5
    assert np.abs(ours - theirs).mean() < 0.08
    assert carried.edge_probability > 0.99


@pytest.mark.parametrize("key", ["shares", "ages", "means", "covariances", "scale_means"])
def test_a_damaged_older_state_is_refused(key):
    with pytest.raises(ValueError, match=key):
        converted(STATES["profit"] | {key: [np.nan]}, NEW["profit"](), NEUTRALS, 0.375)


@pytest.mark.parametrize("schema", [2, 3])
def test_a_model_is_rebuilt_once_from_its_labels_and_the_old_weights_are_kept(tmp_path, schema):
    home = stored_home(schema, tmp_path / "home")
    old, facts = home.weights(MODEL).read_bytes(), ask(home.journal, FACTS)
    for _ in range(2):
        run_bot(home, polls=3)

    assert home.weights(f"{MODEL}.before-upgrade").read_bytes() == old
    assert [each["model"] for each in logged(home, "model_relearned")].count(MODEL) == 1
    assert {*ask(home.journal, FACTS)} >= {*facts}
    with closing(Journal(home.journal)) as journal:
        learner = BracketLearner(6, 0.375)
        for label in journal.labels(MODEL):
            signal = journal.signal(label.signal)
            features = [*signal.features.values()]
            learner.learn(features, label.r + signal.cost_r, signal.overlap)
    assert json.loads(home.weights(MODEL).read_bytes())["state"] == learner.state()


def test_old_signals_get_the_costs_and_overlap_that_a_new_bot_records(tmp_path):
    """Homes 3 and 4 traded the same bars."""
    old, new = stored_home(3, tmp_path / "old"), stored_home(4, tmp_path / "new")
    run_bot(old, polls=2)
    sql = "SELECT id, break_even, cost_r, overlap FROM signals WHERE symbol != 'GBPUSD' ORDER BY id"
    found = {name: told for name, *told in ask(old.journal, sql)}
    recorded = {name: told for name, *told in ask(new.journal, sql)}

    assert any(overlap for *_, overlap in recorded.values())
    for name, told in recorded.items():
        assert found[name] == pytest.approx(told), name


def test_a_weights_file_with_no_journal_is_converted_and_kept(tmp_path):
    home = stored_home(3, tmp_path / "home")
    old = home.weights(MODEL).read_bytes()
    home.journal.unlink()
    run_bot(home, polls=3)

    assert home.weights(f"{MODEL}.before-upgrade").read_bytes() == old
    assert [each["model"] for each in logged(home, "weights_converted")].count(MODEL) == 1
    assert logged(home, "weights_set_aside") == []
    saved = json.loads(home.weights(MODEL).read_bytes())
    assert (saved["format"], saved["labels"]) == (2, json.loads(old)["labels"])
