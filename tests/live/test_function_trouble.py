"""F38: a function that fails or never returns makes its market unhealthy, and harms no other."""

import multiprocessing
from dataclasses import replace

import pytest

from bot.live.functions import processes
from bot.ops.home import Home
from tests.live.test_functions import BARS, bars_of, own_model, settled, until_a_position
from tests.processes import count, running, stop, tradesieve, until
from tests.strategy.users import CROSS, written
from tests.world import EURUSD, feed

SLEEPS = "__import__('time').sleep(3600)"
SPINS = "sum(range(10**18))"  # without ever letting another thread run
CRASHES = "__import__('os')._exit(1)"


def faulty(folder, fault, name="entries", when="True"):
    """Return a file in which `name` has the fault for as long as the file `broken` exists."""
    return f"""{CROSS}
import os
sound = {name}
def {name}(bars):
    if os.path.exists({str(folder / "broken")!r}) and {when}:
        {fault}
    return sound(bars)
"""


@pytest.fixture
def make_bot(make_world, tmp_path):
    """EURUSD follows the user's file; GBPUSD, on the same bars, the built-in cross or `other`."""

    def make(source, other=None, **settings):
        signal = {"kind": "python", "function": written(tmp_path, source)}
        extra = [{"function": written(tmp_path, source, "level"), "mirror": False}]
        markets = [
            {"symbol": "EURUSD", "timeframe": "H1", "signal": signal, "features": {"extra": extra}},
            {"symbol": "GBPUSD", "timeframe": "H1", "signal": other},
        ]
        feeds = feed(BARS), feed(BARS, replace(EURUSD, name="GBPUSD"))
        return settled(make_world(*feeds, markets=markets, **settings).start())

    return make


def poll_until(world, condition):
    until(lambda: world.wait(0) or condition())


@pytest.mark.parametrize(
    ("name", "fault"), [("entries", "1 / 0"), ("level", "1 / 0"), ("level", CRASHES)]
)
def test_a_failing_function_is_unhealthy_until_it_works_again(make_bot, tmp_path, name, fault):
    world = make_bot(faulty(tmp_path, fault, name))
    assert not world.service.is_stuck

    (tmp_path / "broken").touch()
    world.next_signal()
    for _ in range(2):
        assert world.service.is_stuck
        world.next_bar()
    assert f"EURUSD H1: {tmp_path.as_posix()}/mine.py:{name}" in world.service.logs.troubles[0]

    (tmp_path / "broken").unlink()
    world.next_bar()
    assert not world.service.is_stuck


def test_a_nan_now_and_then_is_healthy_but_three_in_a_row_are_not(make_bot, tmp_path):
    world, stuck = make_bot(faulty(tmp_path, "return bars.close * float('nan')")), []
    for is_nan in (True, True, False, True, True, True, False):
        (tmp_path / "broken").touch() if is_nan else (tmp_path / "broken").unlink()
        world.next_bar()
        stuck.append(world.service.is_stuck)

    assert stuck == [False, False, False, False, False, True, False]


@pytest.mark.parametrize(
    ("at_import", "when"),
    [(SPINS, "False"), ("", "len(bars) < 500"), ("", "len(bars) == 700")],
    ids=["import", "check", "pre-training"],
)
def test_a_function_that_hangs_before_its_first_bar_is_refused(make_bot, tmp_path, at_import, when):
    (tmp_path / "broken").touch()
    source = faulty(tmp_path, SLEEPS, when=when) + at_import
    world = make_bot(source, service={"hang_seconds": 1}, model={"pretrain_bars": 700})
    world.next_signal()

    assert "did not return within 1 s" in world.logged("function_refused")[0]["message"]
    assert {event["symbol"] for event in world.events("opened")} == {"GBPUSD"}
    assert world.service.is_stuck


def test_a_hung_function_is_stopped_and_later_gets_another_try(make_bot, tmp_path):
    world = make_bot(faulty(tmp_path, SPINS), service={"hang_seconds": 1})
    (tmp_path / "broken").touch()
    world.next_bar()
    assert "did not return within 1 s" in world.logged("function_failed")[0]["message"]
    assert world.service.is_stuck

    (tmp_path / "broken").unlink()
    world.next_signal()
    assert bars_of(world, "opened", "EURUSD") == bars_of(world, "opened", "GBPUSD") != []
    assert not world.service.is_stuck


def test_while_it_hangs_positions_are_cared_for_and_its_file_serves_other_markets(
    make_bot, tmp_path, monkeypatch
):
    others = set(multiprocessing.active_children())
    same_file = {"kind": "python", "function": f"{tmp_path / 'mine.py'}:sound"}
    world = make_bot(faulty(tmp_path, SLEEPS), same_file)
    poll_until(world, lambda: len(world.models) == 2)
    until_a_position(world)
    monkeypatch.setattr(processes, "LONGEST_WAIT_SECONDS", -1)  # as if the clock ran on
    world.restart()
    (tmp_path / "broken").touch()
    world.next_bar()
    newest = world.exchange.feeds["GBPUSD"].index - 1
    world.wait(21)

    other = world.models[1]
    poll_until(world, lambda: other.last_bar == BARS["time"][newest])
    assert own_model(world).last_bar < other.last_bar
    assert [event["subject"] for event in world.logged("function_slow")] == ["EURUSD H1"]
    assert world.service.is_stuck
    assert len(world.positions) == 2
    world.ask("flatten")
    assert world.positions == []
    world.stop()
    assert set(multiprocessing.active_children()) <= others


def test_answers_that_come_at_later_polls_give_the_same_model_and_signals(
    make_bot, tmp_path, monkeypatch
):
    prompt = make_bot(CROSS)
    prompt.next_signal()
    monkeypatch.setattr(processes, "LONGEST_WAIT_SECONDS", -1)
    (tmp_path / "broken").touch()
    slow = make_bot(
        faulty(
            tmp_path,
            "__import__('time').sleep(0.1)",
            when="not 300 < len(bars) < 500 or len(bars) == 312",
        )
    )
    slow.next_signal()
    poll_until(slow, lambda: bars_of(slow, "signal", "EURUSD"))

    assert bars_of(slow, "signal", "EURUSD") == bars_of(prompt, "signal", "EURUSD")
    assert own_model(slow).weights == own_model(prompt).weights
    assert not slow.service.is_stuck


@pytest.mark.slow
def test_run_goes_on_beside_a_hung_function_fails_its_check_and_stops_cleanly(tmp_path):
    written(tmp_path, SLEEPS)
    config, home = tmp_path / "bot.yaml", Home(tmp_path)
    config.write_text(
        """
terminal: {simulated: true}
markets:
  - {symbol: EURUSD, timeframe: H1, signal: {kind: python, function: mine.py:entries}}
  - {symbol: GBPUSD, timeframe: H1}
model: {pretrain_bars: 0}
service: {poll_seconds: 0.1}
""",
        encoding="utf-8",
    )
    with running(config) as bot:
        until(lambda: count(home.bot_log, "function_slow"))
        assert count(home.bot_log, "bar_closed") > 20
        until(lambda: "EURUSD H1 is waiting" in tradesieve("status", "-c", config).stdout)
        assert tradesieve("status", "--check", "-c", config).returncode == 1
        assert stop(bot) == ""

    assert (bot.returncode, count(home.bot_log, "stopped")) == (0, 1)
