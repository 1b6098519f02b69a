"""Stop moves, exits and a model of R, as `logs`, alerts and `status` put them.

The scripted buy enters at 1.1001 with its stop at 1.0986. Every bar's high is 1.10025 and its ATR
0.001, so a trail of 1.2 ATR moves the stop once, to 1.09905. For a sell it is 1.10105.
"""

import json

import pytest

from bot.cli.status import _lines
from bot.ops.alert_throttle import Throttle
from bot.ops.readable import readable
from tests.live.test_status import status
from tests.world import BUY, SELL, feed, scripted

TRAILING = {"target_atr": None, "trail_atr": 1.2, "max_bars": 3}


@pytest.fixture
def holding(make_world):
    def opened(side=BUY, risk=TRAILING, **settings):
        world = make_world(feed(scripted(sides=[side])), risk=risk, **settings).start()
        world.next_signal()
        return world

    return opened


def bars_pass(world, count):
    for _ in range(count):
        world.next_bar()
        world.wait(1, polls=2)


def status_text(world, running=True):
    return "\n".join(_lines(status(world, running)))


def test_the_log_tells_a_trailed_trade_from_signal_to_exit(holding):
    world = holding()
    bars_pass(world, 1)
    world.quote(1.09905)

    assert [readable(event).split(" buy ")[1] for event in world.events()] == [
        "signal, expects -0.067 R: taken",  # 10 points of spread in 150
        "opened: 0.33 lots at 1.1001, stop 1.0986, target none (#1002)",
        "stop moved to 1.09905: trailing stop (#1002)",
        "closed (trailing stop): -0.70 R, -34.65; label 1 learned",
    ]


def test_a_close_that_was_logged_with_no_reason_still_reads(world):
    world.next_signal()
    world.quote(world.position.stop)
    older = {key: value for key, value in world.event("labelled").items() if key != "exit_reason"}

    assert readable(older).endswith("closed: -1.00 R, -49.50; label 1 learned")


def test_alerts_tell_the_entry_and_the_exit_but_no_move(holding):
    world, throttle = holding(), Throttle(trades=True)
    bars_pass(world, 3)
    for event in [*world.events(), *world.logged()]:
        throttle.add(event)

    opened, closed = throttle.message(0).splitlines()
    assert world.events("stop_moved")
    assert "opened" in opened
    assert "closed (max bars)" in closed


@pytest.mark.parametrize(
    ("side", "first", "now"), [(BUY, 1.0986, 1.09905), (SELL, 1.1015, 1.10105)]
)
def test_status_gives_a_move_as_due_until_the_broker_has_it(holding, side, first, now):
    world = holding(side)
    world.faults.algo_trading = False
    bars_pass(world, 1)
    (held,) = status(world)["positions"]
    assert (held["stop"], held["stop_due"], held["stop_reason"]) == (first, now, None)
    assert f"DUE, not yet done: move its stop to {now} (trailing stop)" in status_text(world)

    world.faults.algo_trading = True
    world.wait(5, polls=2)
    (held,), text = status(world)["positions"], status_text(world)
    assert (held["stop"], held["first_stop"], held["stop_due"]) == (now, first, None)
    assert f"stop {now}, target none, first risked 49.50" in text
    assert f"its stop began at {first}; last move: trailing stop" in text
    assert "DUE" not in text


def test_status_gives_an_exit_as_due_and_then_among_the_latest(holding):
    world = holding()
    world.faults.algo_trading = False
    bars_pass(world, 3)
    assert "DUE, not yet done: close it (max bars)" in status_text(world)

    world.faults.algo_trading = True
    world.wait(5, polls=2)
    (market,), text = status(world)["markets"], status_text(world)
    assert [closed["exit_reason"] for closed in market["latest_exits"]] == ["max_bars"]
    assert "buy  -0.07 R, max bars (#1002)" in text  # the spread, over a stop of 15 spreads
    assert "1 closed, won 0.0%, -0.07 R each" in text
    assert "of the last 1, it expected a gain from no signal; they made -0.07 R each" in text
    assert "log-loss" not in text


@pytest.mark.parametrize("risk", [{"target_atr": 2.5, "trail_atr": 1.2}, TRAILING])
def test_status_gives_no_break_even_win_rate_where_results_vary_in_size(holding, risk):
    state = json.loads(json.dumps(status(holding(risk=risk)), allow_nan=False))

    assert state["markets"][0]["break_even"] is None


@pytest.mark.parametrize(("risk", "is_said"), [(TRAILING, True), ({}, False)])
def test_status_of_a_stopped_bot_says_if_exits_wait_for_it(holding, risk, is_said):
    world = holding(risk=risk)

    assert ("no stop is moved" in status_text(world, running=False)) == is_said
    assert "no stop is moved" not in status_text(world)


@pytest.mark.parametrize(
    ("gate", "words"),
    [
        ({}, "passes if the model expects at least +0.00 R"),
        ({"margin": 0.075}, "passes if the model expects at least +0.20 R"),  # 0.075 / 0.375
        ({"threshold": 0}, "the gate is off"),
    ],
)
def test_the_start_gives_the_gate_of_a_model_of_r_in_r(make_world, gate, words):
    (ready,) = make_world(risk=TRAILING, gate=gate).start().logged("market_ready")

    assert words in ready["message"]


@pytest.mark.parametrize(("risk", "is_said"), [(TRAILING, True), ({}, False)])
def test_the_last_line_of_a_run_says_if_exits_need_the_bot(holding, risk, is_said):
    world = holding(risk=risk)
    world.stop()

    assert ("no stop is moved" in world.logged("stopped")[0]["message"]) == is_said
