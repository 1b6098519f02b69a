"""`tradesieve.Filter`, as a bot of the user's own would drive it."""

import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest

from tradesieve import Filter, InputError

GOOD, BAD = {"edge": 1.0, "noise": 0.0}, {"edge": -1.0, "noise": 0.0}


def taught(count=400, scale=1.0, offset=0.0, cost_r=0.0, **options):
    """Before costs, a trade makes 0.5 R for each unit of `edge`, give or take 1 R."""
    sieve = Filter(["edge", "noise"], **options)
    for edge, noise, luck in np.random.RandomState(0).normal(size=(count, 3)):
        features = {"noise": noise, "edge": edge * scale + offset}
        sieve.learn(features, r=0.5 * edge + luck - cost_r, cost_r=cost_r)
    return sieve


def test_it_learns_what_each_signal_is_worth():
    good, bad = map(taught(1000).score, (GOOD, BAD))

    assert good == (True, pytest.approx(0.5, abs=0.1), "accepted")
    assert bad == (False, pytest.approx(-0.5, abs=0.1), "below_threshold")


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e12, 0), (10, 40_000)])
def test_units_make_no_difference(scale, offset):
    opinion = taught(scale=scale, offset=offset).score(GOOD | {"edge": scale + offset})

    assert opinion.expected_r == pytest.approx(taught().score(GOOD).expected_r)


def test_a_signal_bears_its_own_cost_and_not_those_of_earlier_trades():
    before_costs, sieve = taught().score(GOOD).expected_r, taught(cost_r=0.8)

    assert sieve.score(GOOD, cost_r=0.1)[:2] == (True, pytest.approx(before_costs - 0.1))
    assert sieve.score(GOOD, cost_r=3.0)[:2] == (False, pytest.approx(before_costs - 3.0))


def test_it_keeps_nothing_while_it_warms_up_or_below_its_margin():
    assert taught(99).score(GOOD).reason == "warming_up"
    assert taught(100).score(GOOD).keep
    assert taught(100, margin=1).score(GOOD).reason == "below_threshold"


def test_a_row_of_a_dataframe_serves_as_features():
    sieve = taught(100)

    assert sieve.score(pd.Series(GOOD)) == sieve.score({"edge": np.True_, "noise": np.int8(0)})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": GOOD | {"edge": math.nan}}, "'edge' is nan"),
        ({"features": GOOD | {"edge": 1e200}}, r"'edge' is 1e\+200"),
        ({"features": GOOD | {"noise": "1"}}, "'noise' is '1'"),
        ({"features": GOOD | {"noise": pd.NA}}, "'noise' is <NA>"),
        ({"features": {"edge": 1, "nois": 0}}, "'noise' is missing, 'nois' is unknown"),
        ({"features": [1.0, 0.0]}, "Give a mapping"),
        ({"r": None}, "r is None"),
        ({"cost_r": math.inf}, "cost_r is inf"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(change, message):
    sieve = taught(20)
    before = pickle.dumps(sieve)
    with pytest.raises(InputError, match=message):
        sieve.learn(**{"features": GOOD, "r": 1.0} | change)
    if "r" not in change:
        with pytest.raises(ValueError, match=message):
            sieve.score(**{"features": GOOD} | change)

    assert pickle.dumps(sieve) == before


@pytest.mark.parametrize("names", [[], "edge", ["a", "a"], [1]])
def test_features_need_a_name_each(names):
    with pytest.raises(InputError, match="name once"):
        Filter(names)


def test_a_loaded_filter_is_the_same_and_goes_on_the_same(tmp_path):
    sieve = taught(55, cost_r=0.1, min_labels=60, margin=0.1)
    sieve.save(tmp_path / "filter.json")
    loaded = Filter.load(str(tmp_path / "filter.json"))

    for r in range(-5, 5):
        assert loaded.score(GOOD) == sieve.score(GOOD)
        for each in (sieve, loaded):
            each.learn(BAD, r)
    assert (loaded.features, loaded.labels) == (("edge", "noise"), 65)
    assert [path.name for path in tmp_path.iterdir()] == ["filter.json"]


def test_a_save_that_fails_leaves_the_old_file(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    taught(5).save(path := tmp_path / "filter.json")
    monkeypatch.setattr("os.replace", full)
    with pytest.raises(InputError, match="No space"):
        taught(9).save(path)

    assert Filter.load(path).labels == 5


def test_format_1_loads_and_any_other_file_is_refused(tmp_path):
    path, options = tmp_path / "filter.json", {"min_labels": 1, "margin": 0.0}
    saved = {"tradesieve_filter": 1, "features": ["a"], "options": options}
    text = json.dumps(saved | {"results": [[[2.5], 1.0, 0.1]]})
    with pytest.raises(InputError, match="cannot be read"):
        Filter.load(path)
    path.write_text(text, encoding="utf-8")
    assert Filter.load(path).score({"a": 0}).keep

    for damaged in ("", "[]", text[:-9], text.replace("2.5", "NaN"), text.replace("2.5", "2, 5")):
        path.write_text(damaged, encoding="utf-8")
        with pytest.raises(InputError, match="damaged"):
            Filter.load(path)
    path.write_text('{"tradesieve_filter": 3}', encoding="utf-8")
    with pytest.raises(InputError, match="needs a newer"):
        Filter.load(path)


@pytest.mark.parametrize("seed", range(3))
def test_a_strategy_that_lives_on_rare_big_wins_is_kept(seed):
    random, sieve = np.random.RandomState(seed), Filter(["noise"])
    results, opinions = np.where(random.rand(2000) < 0.09, 15, -1), []
    for r, noise in zip(results, random.normal(size=2000), strict=True):
        opinions.append(sieve.score({"noise": noise}))
        sieve.learn({"noise": noise}, r=r)

    assert np.mean([o.expected_r for o in opinions[500:]]) == pytest.approx(results.mean(), abs=0.2)
    assert np.mean([o.keep for o in opinions[500:]]) > 0.8


def test_overlapping_results_count_for_less_and_still_do_once_loaded(tmp_path):
    alone, together = Filter(["a"]), Filter(["a"])
    for _ in range(20):
        alone.learn({"a": 0}, r=1.0)
        together.learn({"a": 0}, r=1.0, overlap=19)
    together.save(path := tmp_path / "filter.json")

    assert 0 < together.score({"a": 0}).expected_r < alone.score({"a": 0}).expected_r / 5
    assert Filter.load(path).score({"a": 0}) == together.score({"a": 0})
    with pytest.raises(InputError, match="overlap"):
        alone.learn({"a": 0}, r=1.0, overlap=-1)


@pytest.mark.filterwarnings("error")
def test_single_precision_numbers_are_checked_like_any_other():
    sieve = Filter(["a"])
    sieve.learn({"a": np.float32(2)}, r=np.float32(1))

    with pytest.raises(InputError, match="finite"):
        sieve.learn({"a": np.float32("inf")}, r=1)


def test_saving_replaces_no_other_file(tmp_path):
    (bars := tmp_path / "EURUSD.csv").write_text("time,open", encoding="utf-8")

    for path in (bars, tmp_path):
        with pytest.raises(InputError, match="not a saved Filter"):
            Filter(["a"]).save(path)
    assert bars.read_text(encoding="utf-8") == "time,open"
