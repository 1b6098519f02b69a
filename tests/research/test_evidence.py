import json
import math
import re
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from bot.learning.online_filter import Candidate
from bot.research.evidence import figures, published, study
from bot.research.evidence.runs import POLICIES, Setup, play
from bot.research.evidence.world import generate
from tests.processes import tradesieve

DOC = Path(__file__).parents[2] / "docs" / "evidence.md"


def evidence(*arguments, cwd=None):
    """Run the command on one core. The slow tests use a pool."""
    with patch("bot.research.parallel._cores", return_value=1):
        return tradesieve("evidence", *arguments, cwd=cwd)


def test_the_true_chances_are_the_win_rates():
    _, won, chances = map(np.concatenate, zip(*map(generate, range(100)), strict=True))
    for low in (0.0, 0.2, 0.4, 0.6, 0.8):
        inside = (chances >= low) & (chances < low + 0.2)
        assert won[inside].mean() == pytest.approx(chances[inside].mean(), abs=0.01)


@pytest.mark.parametrize("policy", POLICIES)
def test_a_trade_is_scored_before_its_label_is_learned(policy, monkeypatch):
    setup, (features, won, chances) = Setup("sgd", 450, policy=policy), generate(0, count=450)
    plain = play((setup, 0)).probabilities
    flipped = features, won ^ (np.arange(450) >= 399), chances
    monkeypatch.setattr("bot.research.evidence.runs.generate", lambda *_: flipped)
    assert np.flatnonzero(plain != play((setup, 0)).probabilities)[0] == 400


@pytest.mark.parametrize(("policy", "first"), [("periodic", 0), ("rolling", 200)])
def test_retraining_bayes_is_one_pass_over_its_window(policy, first):
    setup, (features, won, _) = Setup("bayes", 610, policy=policy), generate(0)
    signals = [Candidate(row, break_even=0.375) for row in features.tolist()]
    fresh = setup.new_filter()
    for trade in range(first, 600):
        fresh.learn(signals[trade], won[trade], 2.5 / 1.5 if won[trade] else -1.0, probability=0.5)
    assert play((setup, 0)).probabilities[605] == fresh.score(signals[605]).probability


def test_both_kinds_of_error_agree_on_a_mean():
    values = np.random.RandomState(0).normal(0, 2, 400)
    assert figures.mean(values).error == pytest.approx(0.1, rel=0.1)
    assert figures.bootstrap(np.mean, values).error == pytest.approx(0.1, rel=0.2)


def test_a_seed_gives_the_same_figures_on_every_machine():
    done = evidence("--seeds", "2", "--only", "Regret, no-edge", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0, "")
    assert list(result["experiments"]) == ["regret", "no_edge"]
    assert result["sgd"]["auc"] is None
    measured = [
        figure
        for each in (result["sgd"], result["bayes"])
        for figure in (each["separation"]["900"], each["regret"], each["regret_no_edge"])
    ]
    assert measured == pytest.approx(
        [0.052876, 0.035218, 0.013215, 0.147007, 0.019465, 0.000511], abs=2e-6
    )


def test_every_experiment_runs_on_one_seed_and_reaches_the_page(tmp_path):
    done = evidence("--seeds", "1", "--out", "new/évidence.html", cwd=tmp_path)
    page = (tmp_path / "new" / "évidence.html").read_text(encoding="utf-8")
    assert (done.returncode, len(done.stderr.splitlines())) == (0, 1)
    for experiment in study.EXPERIMENTS.values():
        assert f"{experiment.title} (1 seed)" in done.stdout
        assert f"{experiment.title} (1 seed)" in page
    assert "nan" not in done.stdout
    assert study.CAVEAT in page
    assert page.count(" data-chart=") == 9


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--seeds", "0"], "1 or more"),
        (["--only", "regim"], "Choose from curve"),
        (["--only", ""], "Choose from curve"),
        (["--out", "."], "ends in .html"),
        (["--out", "bot.yaml"], "ends in .html"),
        (["--out", "bot.yaml/page.html"], "not a folder"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(arguments, cause, tmp_path):
    (tmp_path / "bot.yaml").write_text("kept", encoding="utf-8")
    done = evidence(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert len(done.stderr.splitlines()) <= 2
    assert (tmp_path / "bot.yaml").read_text(encoding="utf-8") == "kept"


def test_the_help_and_the_manual_name_every_experiment():
    shown, manual = evidence("--help").stdout, DOC.read_text(encoding="utf-8")
    for name in study.EXPERIMENTS:
        assert name in shown
        assert f"`{name}`" in manual


@pytest.fixture(scope="module")
def full_run():
    """The article's experiments on its own learner, and those that the manual quotes on both."""

    def with_sgd_alone(experiment):
        variants = {name: setups[:1] for name, setups in experiment.variants.items()}
        return replace(experiment, variants=variants)

    sampled = [replace(each, seeds=30) for each in study.choose(["no_edge", "alarm"])]
    article = map(with_sgd_alone, published.EXPERIMENTS)
    return study.run_experiments([*article, study.EXPERIMENTS["regret"], *sampled])


@pytest.mark.slow
def test_sgd_reproduces_the_article_to_within_sampling_noise(full_run):
    gaps = study.gaps(full_run)
    assert len(gaps) == 80
    for table, row, gap in gaps:
        noise = math.sqrt(2) * row.sgd.error  # the article's figure is as uncertain as ours
        assert abs(gap) <= max(0.02, 2 * noise), (table.title, row)


@pytest.mark.slow
def test_bayes_learns_faster_and_is_not_fooled_by_noise(full_run):
    result = study.as_json(full_run)
    assert result["bayes"]["regret"] <= 0.6 * result["sgd"]["regret"]
    assert result["bayes"]["separation"]["900"] >= 0.09
    assert result["bayes"]["regret_no_edge"] < 0.003


@pytest.mark.slow
def test_the_manual_shows_the_figures_of_a_full_run(full_run):
    """Those of `regret` match to the digit. The rest are held to a sample of their seeds."""
    manual = (DOC.parent / "measurements.md").read_text(encoding="utf-8")
    shown = re.findall(r"\| (\S+ ±\S+) \| (\S+ ±\S+) \|", manual)
    regret, no_edge, alarm = (
        {row.name: row for table in full_run[name].tables for row in table.rows}
        for name in ("regret", "no_edge", "alarm")
    )
    exact = ["separation at 100", "separation at 800", "separation at 900", "regret"]
    assert shown[:4] == [tuple(regret[name].cells()[-2:]) for name in exact]
    alarms = ["no edge", "inverted, within 200", "frozen, within 800"]
    for cells, row in zip(shown[4:], [no_edge["regret"], *map(alarm.get, alarms)], strict=True):
        for cell, measured in zip(cells, (row.sgd, row.bayes), strict=True):
            value, error = map(float, cell.split(" ±"))
            assert abs(measured.value - value) <= 3 * math.hypot(measured.error, error), row
