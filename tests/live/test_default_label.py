"""A function with exits of its own gets a model of R, however that model comes to be."""

import json

import pytest
import yaml

from bot.ops.home import HomeKind
from tests.live.trades import own_signal, until_answered
from tests.processes import tradesieve
from tests.research.markets import saved
from tests.world import QUICK_CROSS, feed, generated

BARS = generated(100, before=600)
ENTRIES_ONLY = """
def entries(bars):
    return {"side": (bars.close > bars.high.shift(1)).astype(int)}
"""
WITH_AN_EXIT = ENTRIES_ONLY.replace("}", ', "exit_long": bars.close < bars.low.shift(1)}')


@pytest.fixture
def make_bot(make_world, tmp_path):
    def make(source=WITH_AN_EXIT, **settings):
        signal = own_signal(tmp_path, source)
        return make_world(feed(BARS), signal=signal, terminal={"simulated": True}, **settings)

    return make


def config_of(world):
    path = world.home.path.parent / "bot.yaml"
    path.write_text(yaml.safe_dump(json.loads(json.dumps(world.settings))), encoding="utf-8")
    return path


def assert_learns_r(world):
    """Run on, and see that each new label is its trade's result."""
    until_answered(world)
    before = len(world.events("labelled"))
    world.next_bar(25)
    labels = world.events("labelled")[before:]
    assert labels
    assert [each["label"] for each in labels] == pytest.approx([each["r"] for each in labels])
    assert "expected_r" in world.events("signal")[-1]
    assert not world.logged("weights_set_aside")


def test_in_a_new_home_and_after_a_restart(make_bot):
    world = make_bot().start()
    assert_learns_r(world)
    labels = world.model.labels
    world.restart()

    assert (until_answered(world).model.labels, world.model.start.number) == (labels, 1)
    assert_learns_r(world)


def test_after_a_reset_while_it_runs(make_bot):
    world = until_answered(make_bot().start())
    world.ask("reset", world.model.start.model)
    assert world.model.labels == 0
    world.restart()

    assert_learns_r(world)


def test_after_a_reset_while_it_is_down(make_bot):
    world = make_bot()
    with world.home.claim(HomeKind.SIMULATED):
        until_answered(world.start()).stop()
    assert tradesieve("reset", "--config", config_of(world)).returncode == 0

    assert until_answered(world.start()).model.labels == 0
    assert_learns_r(world)


def test_from_a_weights_file_with_no_journal(make_bot):
    world = until_answered(make_bot().start())
    labels = world.model.labels
    world.stop()
    for file in world.home.journal.parent.glob("journal.db*"):
        file.unlink()

    assert until_answered(world.start()).model.labels == labels > 10
    assert world.logged("model_adopted")
    assert_learns_r(world)


def test_from_a_trained_seed(make_bot, tmp_path):
    world = make_bot()
    file = saved(tmp_path, BARS[:500])
    trained = tradesieve("train", file, "--config", config_of(world))
    assert trained.returncode == 0, trained.stderr

    assert until_answered(world.start()).logged("seed_imported")
    assert_learns_r(world)


def test_the_health_of_a_model_of_r_is_told_in_r(make_world):
    world = make_world(feed(BARS), signal=QUICK_CROSS, risk={"max_bars": 3}).start()
    world.next_bar(95)

    message = world.logged("model_health")[0]["message"]
    assert " R" in message
    assert "log-loss" not in message


def test_a_function_that_only_enters_still_learns_the_chance_of_a_win(make_bot):
    world = until_answered(make_bot(ENTRIES_ONLY).start())

    assert {each.label for each in world.journal.labels(world.model.start.model)} == {0, 1}


@pytest.mark.parametrize("has_a_model", [False, True])
def test_the_profit_label_is_refused_with_the_fix(make_bot, has_a_model):
    world = make_bot()
    if has_a_model:
        until_answered(world.start()).stop()
    world.settings["label"] = {"kind": "profit"}
    until_answered(world.start()).next_bar(10)

    (refusal,) = world.logged("function_refused")
    assert "with the column exit_long" in refusal["message"]
    assert "Delete the label setting" in refusal["message"]
    assert world.service.is_stuck
    assert world.models == []
