"""What `status` makes of a journal."""

from dataclasses import replace
from statistics import fmean

import pytest

from bot.config.settings import Settings
from bot.live.state.status import bot_status
from bot.market.timeframes import DAY, HOUR, Timeframe
from bot.sim.generated import MONDAY_2010, Edge, generate, weekday_times
from tests.world import BUY, SELL, feed, generated, scripted


def status(world, running=True, **edits):
    settings = Settings.model_validate(world.settings | edits)
    return bot_status(world.journal, settings, running, world.exchange.utc())


@pytest.fixture
def shared(make_world):
    """A bot whose journal others may read, which is when it leaves its pulse there."""

    def started(*feeds, **options):
        world = make_world(*feeds, **options).start()
        world.journal.is_shared = True
        world.wait(5)
        return world

    return started


def test_it_shows_the_position_the_limits_and_why_signals_were_skipped(shared):
    world = shared(feed(scripted(sides=[BUY, SELL])), limits={})
    world.next_signal()
    world.next_signal()
    state = status(world)

    (market,) = state["markets"]
    assert (state["healthy"], state["notes"]) == (True, [])
    assert (market["open_positions"], market["positions"][0]["lots"]) == (1, 0.33)
    assert market["recent_signals"] == {"accepted": 1, "max_positions": 1}
    assert market["last_bar"] == world.events("signal")[-1]["bar_time"]
    assert state["limits"]["daily_loss_percent"] == pytest.approx(33 * 0.6 / 100)


def test_it_counts_labels_and_sets_the_win_rate_beside_break_even(shared):
    world = shared(feed(generated(before=3000)))
    world.next_bar(300)

    (market,) = status(world)["markets"]
    results = [event["profit"] > 0 for event in world.events("labelled") if event["taken"]]
    assert (market["labels"], market["trades"]) == (world.model.labels, len(results))
    assert market["win_rate"] == sum(results) / len(results)
    assert market["break_even"] == pytest.approx(0.375)
    assert market["health"]["separation"] == world.model.filter.health().separation


@pytest.mark.parametrize(
    ("threshold", "note"), [(0.99, "almost nothing"), (0.01, "almost everything")]
)
def test_it_points_out_a_gate_that_is_shut_or_wide_open(shared, threshold, note):
    world = shared(feed(generated(before=3000)), gate={"threshold": threshold})

    assert note in status(world)["markets"][0]["gate_note"]


def test_it_tells_of_todays_gate_and_not_of_the_one_that_scored_the_signals(make_world):
    world = make_world(feed(generated(before=3000)), gate={"threshold": 0.99}).start()
    world.stop()
    world.settings["gate"] = {"threshold": 0}
    (market,) = status(world.start())["markets"]

    assert (market["gate_pass_rate"], market["gate_note"]) == (1, None)
    assert "takes every signal" in market["expectation"]


def test_with_no_edge_it_and_start_up_say_why_the_bot_will_be_quiet(shared):
    bars = generate(weekday_times(Timeframe.H1, 12_000, 10), seed=1, edge=Edge(0))
    world = shared(feed(bars), gate={}, costs={"spread_points": 20, "commission_per_lot": 0})
    (market,), (ready,) = status(world)["markets"], world.logged("market_ready")
    atrs = [signal.atr for signal in world.journal.signals(market["model"], last=200)]

    assert market["cost_r"] == pytest.approx(fmean(0.0002 / (1.5 * atr) for atr in atrs), rel=0.1)
    for said, text in ((market, market["expectation"]), (ready, ready["message"])):
        assert said["expected_r"] == pytest.approx(-said["cost_r"], abs=0.03)
        assert f"and to cost {said['cost_r']:.3f} R, so it will rarely trade" in text
        assert "demo account, set gate.threshold: 0" in text


def test_after_an_edit_it_says_so_and_still_shows_what_is_running(shared):
    state = status(shared(), markets=[{"symbol": "GBPUSD", "timeframe": "H1"}])

    assert "has changed since the start" in state["notes"][0]
    assert (state["healthy"], state["markets"][0]["symbol"]) == (True, "EURUSD")


def test_a_closed_market_is_not_stuck(shared):
    world = shared()
    world.wait(HOUR, polls=6 * 24)

    assert not world.exchange.feeds["EURUSD"].is_open
    assert status(world)["healthy"]


def test_a_bot_that_has_stopped_polling_is_stuck(shared):
    world = shared()
    world.exchange.wait(40)

    assert not status(world)["healthy"]


def lose_bars(world):
    world.terminal.lose_broker()
    world.terminal.regain_broker(bars_after=2 * HOUR)
    world.exchange.wait(HOUR)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda w: w.terminal.lose_broker(),
        lambda w: w.faults.failing.add("positions_get"),
        lose_bars,
    ],
)
def test_a_failure_is_stuck_only_once_it_lasts(shared, spoil):
    world = shared()
    spoil(world)
    world.wait(5, polls=2)
    assert status(world)["healthy"]
    world.wait(5, polls=20)
    assert status(world)["problems"]
    world.terminal.regain_broker()
    world.faults.failing.clear()
    world.wait(HOUR, polls=2)

    assert status(world)["healthy"]


def test_a_move_to_a_broker_with_other_symbol_names_is_healthy(shared):
    world = shared()
    world.next_signal()
    world.stop()
    market = world.exchange.feeds["EURUSD.a"] = world.exchange.feeds.pop("EURUSD")
    market.listing.spec = replace(market.listing.spec, name="EURUSD.a")
    world.exchange.accounts.clear()
    world.exchange.open_account(login=2)
    world.restart(terminal={"login": 2}, markets=[{"symbol": "EURUSD.a", "timeframe": "H1"}])
    world.wait(60, polls=3)

    assert (world.service.is_stuck, world.logged("waiting")) == (False, [])


@pytest.mark.parametrize("last_quote", [{"time": MONDAY_2010 + 5 * DAY + 60}, {"bid": 0.0}])
def test_an_odd_last_quote_does_not_make_a_closed_market_stuck(shared, last_quote):
    world = shared()
    world.wait(5.5 * DAY)
    odd = replace(world.terminal._quote("EURUSD"), **last_quote)
    world.terminal._quote = lambda name: odd
    world.wait(20, polls=10)

    assert status(world)["healthy"]
