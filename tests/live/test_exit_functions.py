"""Exits that a strategy's function decides, while its file changes, breaks or goes."""

import shutil

import pytest

from bot.live.backups import back_up, restore
from tests.live.test_function_trouble import CRASHES, SLEEPS, poll_until
from tests.live.trades import (
    ENTRY_BAR,
    SIGNAL_BAR,
    at,
    both_sides,
    ending,
    moves,
    own_signal,
    trade_bars,
    until_answered,
)
from tests.strategy.users import written
from tests.world import BUY, feed

RISE = [(10, -2, 8), (20, 7, 18), (19, 12, 13), (16, 13, 15)]
EXIT_PRICE = at(BUY, 13)  # the open after the bar that says to leave

# A bar's volume is its cue: 101 buys, 99 sells and 102 leaves.
HELPER = "LEAVE = 102\n"
STRATEGY = """
import os
from cues import LEAVE

def check(name):
    if os.path.exists(os.path.join(os.path.dirname(__file__), name)):
        FAULT

def entries(bars):
    check("broken")
    cue = bars.tick_volume
    return {
        "side": (cue == 101).astype(int) - (cue == 99),
        "trail_long": bars.low - 0.0002,
        "trail_short": bars.high + 0.0003,
        "exit_long": cue == LEAVE,
        "exit_short": cue == LEAVE,
    }

def level(bars):
    check("broken-feature")
    return bars.close
"""


@pytest.fixture
def holding(make_world, tmp_path):
    def make(side=BUY, fault="1 / 0", **settings):
        bars = trade_bars(side, *RISE)
        bars["tick_volume"][[SIGNAL_BAR, ENTRY_BAR + 2]] = 100 + side, 102
        written(tmp_path, HELPER, file="cues.py")
        signal = own_signal(tmp_path, STRATEGY.replace("FAULT", fault))
        world = until_answered(make_world(feed(bars), signal=signal, **settings).start())
        world.next_bar(2)
        assert world.position.side is side
        return world

    return make


@both_sides
def test_a_function_trails_the_stop_and_closes_the_position(holding, side):
    world = holding(side)
    world.next_bar(3)

    assert moves(world) == [(at(side, -4), "trailing_stop"), (at(side, 5), "trailing_stop")]
    assert ending(world) == (at(side, 13), "rule")


CHANGES = {
    "edited": lambda folder: written(folder, STRATEGY.replace("== LEAVE", "== 7")),
    "broken": lambda folder: written(folder, "def entries(:"),
    "deleted": lambda folder: (folder / "mine.py").unlink(),
    "module_edited": lambda folder: written(folder, "LEAVE = 100\n", file="cues.py"),
    "module_broken": lambda folder: written(folder, "1 / 0\n", file="cues.py"),
    "module_deleted": lambda folder: (folder / "cues.py").unlink(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_trade_ends_by_the_source_it_began_with(holding, tmp_path, change):
    world = holding()
    CHANGES[change](tmp_path)
    world.restart()
    until_answered(world).next_bar(2)
    assert world.position.stop == at(BUY, 5)
    world.next_bar()

    assert ending(world) == (EXIT_PRICE, "rule")


def test_a_file_edited_under_the_running_bot_changes_no_exit(holding, tmp_path):
    world = holding()
    CHANGES["module_edited"](tmp_path)
    world.next_bar(3)

    assert ending(world) == (EXIT_PRICE, "rule")


def test_a_rule_that_fell_due_while_down_is_carried_out_at_start_up(holding, tmp_path):
    world = holding()
    world.kill()
    CHANGES["deleted"](tmp_path)
    world.next_bar(8)
    until_answered(world.start()).wait(1)

    assert ending(world) == (at(BUY, 15), "rule")


def test_the_source_survives_backup_and_restore_and_goes_once_its_trades_end(holding, tmp_path):
    world = holding(service={"checkpoint_seconds": 60})
    model = world.model.start.model
    world.stop()
    back_up(world.home, tmp_path / "backup")
    shutil.rmtree(world.home.journal.parent)
    world.home.journal.parent.mkdir()
    restore(world.home, tmp_path / "backup", simulated=True)
    for file in ("mine.py", "cues.py"):
        (tmp_path / file).unlink()
    world.settings["signal"] = {}
    until_answered(world.start()).next_bar(2)
    assert [file.name for file in world.journal.sources(model)] == ["", "cues"]
    world.next_bar(2)

    assert ending(world) == (EXIT_PRICE, "rule")
    assert world.journal.sources(model) == []


@pytest.mark.parametrize("fault", ["1 / 0", CRASHES, SLEEPS], ids=["raises", "crashes", "hangs"])
def test_a_function_that_fails_has_its_position_closed_with_a_warning(holding, tmp_path, fault):
    world = holding(fault=fault)
    if fault == SLEEPS:
        world.service._processes._limit = 0.3  # the settings allow no limit so short
    (tmp_path / "broken").touch()
    world.next_bar()
    poll_until(world, lambda: world.events("labelled"))

    assert ending(world) == (at(BUY, 8), "rule_failed")
    (warning,) = world.logged("exit_rule_failed")
    assert warning["level"] == "warning"
    assert "mine.py:entries" in warning["message"]


@pytest.mark.parametrize("fault", ["1 / 0", CRASHES], ids=["raises", "crashes"])
def test_a_failing_feature_closes_nothing(holding, tmp_path, fault):
    extra = {"function": f"{tmp_path / 'mine.py'}:level", "mirror": False, "warm_up": 30}
    world = holding(fault=fault, features={"extra": [extra]})
    world.exchange.feeds["EURUSD"].bars["tick_volume"][ENTRY_BAR] = 101  # which calls the feature
    (tmp_path / "broken-feature").touch()
    world.next_bar(3)

    assert world.logged("function_failed")
    assert ending(world) == (EXIT_PRICE, "rule")


def test_an_exit_is_not_lost_while_the_terminal_lacks_the_bars_to_work_it_out(holding):
    world = holding()
    world.kill()
    world.next_bar(3)
    world.faults.bars_downloaded = 100
    world.start().wait(30, polls=4)
    assert "an exit may come late" in world.logged("bars_missing")[0]["message"]
    world.faults.bars_downloaded = None
    world.wait(1, polls=3)

    assert ending(world) == (EXIT_PRICE, "rule")
