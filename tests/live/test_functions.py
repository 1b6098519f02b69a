"""The service with a user's code: checked first, failing alone, and changed under its feet."""

import json
import pickle
from dataclasses import replace

import pytest

from bot.config.settings import Settings
from bot.live import runner
from bot.live.functions import lookahead_check
from bot.live.models.model import Model
from bot.live.state.status import bot_status
from bot.report.activity import Report
from bot.report.snapshot import read_snapshot
from bot.sim.generated import MONDAY_2010
from bot.strategy import lookahead
from tests.report.pages import markup
from tests.strategy.users import CROSS, written
from tests.world import EURUSD, feed, generated

BARS = generated(400, before=1200)
EARLY, LATE = MONDAY_2010 + 20 * 3600, BARS["time"][1310]


@pytest.fixture
def make_bot(make_world, tmp_path):
    """EURUSD follows the user's file; GBPUSD, on the same bars, the built-in cross."""

    def make(source=CROSS, **settings):
        own = {
            "signal": {"kind": "python", "function": written(tmp_path, source)},
            "features": {
                "extra": [{"function": written(tmp_path, source, "level"), "mirror": False}]
            },
        }
        markets = [
            {"symbol": "EURUSD", "timeframe": "H1", **own},
            {"symbol": "GBPUSD", "timeframe": "H1"},
        ]
        feeds = feed(BARS), feed(BARS, replace(EURUSD, name="GBPUSD"))
        return settled(make_world(*feeds, markets=markets, **settings).start())

    return make


def settled(world):
    while not own_runner(world).lookahead.is_refused and not own_model(world):
        world.wait(0)
    return world


def own_runner(world):
    return next(iter(world.service.runners.values()))


def own_model(world):
    return getattr(own_runner(world), "model", None)


def bars_of(world, event, symbol):
    return [e["bar_time"] for e in world.events(event) if e["symbol"] == symbol]


def until_a_position(world):
    while not bars_of(world, "opened", "EURUSD"):
        world.next_bar()
    return world.events("opened")[0]["signal_id"]


def test_a_model_with_a_scaler_equals_the_replay_of_its_journal(make_bot):
    world = make_bot()
    world.next_bar(150)
    world.restart()
    settled(world).next_bar(150)
    model = own_model(world)
    saved = model.checkpoint(simulated=True).state

    assert saved == Model(world.journal, model.start, 0).learner.state()
    assert saved["scale_count"] == model.labels > 20
    assert 900 < saved["scale_means"][-1] < 1300
    assert bars_of(world, "signal", "EURUSD") == bars_of(world, "signal", "GBPUSD") != []
    assert len(world.logged("functions_checked")) == 1
    assert "edge_probability" in model.filter.beliefs()


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("entries", "raise ValueError(bars.time.max())"),
        ("entries", "raise SystemExit"),
        ("entries", "return bars.close * np.nan"),
        ("entries", "return [1]"),
        ("level", "return bars.close * np.nan"),
        ("level", "1 / 0"),
    ],
)
def test_a_failure_costs_only_its_own_signals_and_warns_once(make_bot, name, fault):
    source = f"""{CROSS}
sound = {name}
def {name}(bars):
    if {BARS["time"][1240]} < bars.time.max() < {LATE}:
        {fault}
    return sound(bars)
"""
    world = make_bot(source)
    world.next_bar(280)
    ours, theirs = (bars_of(world, "signal", symbol) for symbol in ("EURUSD", "GBPUSD"))
    skipped = {event["bar_time"] for event in world.logged("bar_skipped")}

    assert ours == [time for time in theirs if time not in skipped] != theirs
    assert set(bars_of(world, "labelled", "EURUSD")) >= set(ours[:-2]) != set()
    assert [e["level"] for e in world.logged("function_failed")] == ["warning"]
    assert len(world.logged("function_failed_over")) == 1


@pytest.mark.parametrize("now", [CROSS.replace("26", "30"), "def entries(:", None])
def test_a_position_is_labelled_after_its_code_is_changed_broken_or_deleted(
    make_bot, tmp_path, now
):
    world = make_bot()
    signal, old = until_a_position(world), own_model(world).start.model
    written(tmp_path, now) if now else (tmp_path / "mine.py").unlink()
    world.restart()
    settled(world).next_bar(100)

    (label,) = [e for e in world.events("labelled") if e["signal_id"] == signal]
    assert label["source"] == "deals"
    assert world.journal.signals(old)[-1].id == signal
    assert bool(own_model(world)) != bool(world.logged("function_refused"))
    assert bool(own_model(world)) == ("30" in (now or ""))
    assert "level" in markup(Report(read_snapshot_of(world)).html())


def read_snapshot_of(world):
    world.stop()
    return read_snapshot(world.home)


def test_a_restarted_worker_runs_the_code_that_was_read_at_start(tmp_path):
    signal = {"kind": "python", "function": written(tmp_path, CROSS + "# never yet run")}
    settings = Settings(signal=signal, markets=[{"symbol": "EURUSD", "timeframe": "H1"}])
    written(tmp_path, "def entries(bars): return bars.close * 0")

    assert pickle.loads(pickle.dumps(settings)).markets[0].strategy.find_signals(BARS)


def test_a_function_that_looks_ahead_never_trades_and_the_bot_says_so(make_bot):
    world = make_bot(CROSS.replace("bars.close * 1000", "bars.close.shift(-1)"))
    world.next_bar(100)

    (refusal,) = world.logged("function_refused")
    assert "mine.py:level is refused: it looks ahead" in refusal["message"]
    assert {event["symbol"] for event in world.events()} == {"GBPUSD"}
    assert world.service.is_stuck


def test_the_check_leaves_the_other_markets_their_polls(make_world, tmp_path, monkeypatch):
    monkeypatch.setattr(lookahead_check, "SECONDS_PER_POLL", -1)
    monkeypatch.setattr(lookahead, "CUTS", 100)  # a trial a poll
    own = {"signal": {"kind": "python", "function": written(tmp_path, CROSS)}}
    markets = [
        {"symbol": "EURUSD", "timeframe": "H4", **own},
        {"symbol": "EURUSD", "timeframe": "H1"},
    ]
    world = make_world(feed(generated(400, before=4000)), markets=markets).start()
    world.next_bar(100)

    assert {event["timeframe"] for event in world.events("opened")} == {"H1"}
    assert not world.logged("function_refused") + world.logged("functions_checked")
    assert own_model(settled(world)).labels


def test_a_market_waits_for_enough_bars_to_check_on(make_world, tmp_path, monkeypatch):
    monkeypatch.setattr(lookahead, "CUTS", 500)
    signal = {"kind": "python", "function": written(tmp_path, CROSS)}
    world = make_world(feed(generated(400, before=790)), signal=signal).start()
    assert "the 801 bars" in world.logged("function_refused")[0]["message"]

    world.next_bar(40)
    assert own_model(settled(world)).labels
    assert not world.service.is_stuck


def test_a_slow_catch_up_is_spread_over_polls_and_misses_nothing(make_bot, monkeypatch):
    world = make_bot()
    world.stop()
    world.next_bar(100)
    monkeypatch.setattr(runner, "SECONDS_PER_POLL", -1)
    world.start()
    assert own_model(settled(world)).last_bar < EARLY

    world.wait(0, polls=100)
    for event in ("signal", "labelled"):
        assert bars_of(world, event, "EURUSD") == bars_of(world, event, "GBPUSD") != []


def test_status_names_a_file_that_is_gone(make_bot, tmp_path):
    world = make_bot()
    (tmp_path / "mine.py").unlink()
    status = bot_status(world.journal, Settings.model_validate(world.settings), False, 0)

    assert "mine.py cannot be read" in json.dumps(status["notes"])
