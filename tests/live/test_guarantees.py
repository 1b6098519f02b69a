"""The guarantees, one test each. `tests/faults` checks most of them under faults."""

from collections import defaultdict

import pytest

from bot.broker.read_only import ReadOnlyTerminal
from bot.cli.wiring import open_home
from bot.config.settings import Settings
from bot.errors import InputError, TerminalError
from bot.journal.records import OrderState
from bot.ops.home import Home, HomeKind
from bot.sim import constants as mt5
from tests.world import BUY, QUICK_CROSS, SELL, Killed, feed, generated, scripted


@pytest.mark.parametrize("reached_the_server", [False, True])
def test_a_signal_opens_at_most_one_position(world, reached_the_server):
    def die(*_):
        intents = world.journal.live_orders("1000001@Simulated")
        assert [order.state for order in intents] == [OrderState.SENT]
        raise Killed

    if reached_the_server:
        world.terminal.on_send = die
    else:
        world.faults.before_call = lambda call: call == "order_send" and die()
    with pytest.raises(Killed):
        world.next_signal()
    world.kill()
    world.faults.before_call = None
    world.start().wait(1, polls=70)

    assert len(world.positions) == len(world.events("opened")) == reached_the_server


def test_every_journalled_position_is_labelled_exactly_once(make_world):
    world = make_world(feed(generated()), risk={"max_positions": 3}).start()
    for _ in range(10):
        world.next_signal()
        world.kill()
        world.next_bar(40)
        world.start()

    by_deals = {e["position_id"]: e["profit"] for e in world.events("labelled") if e["taken"]}
    closed = {deal.position_id for deal in world.books.deals if deal.entry == mt5.DEAL_ENTRY_OUT}
    assert len(closed) >= 9
    assert by_deals == {each: sum(d.profit for d in world.books.deals_of(each)) for each in closed}
    assert len(world.events("labelled")) == len({e["signal_id"] for e in world.events("labelled")})


def test_every_position_has_its_stop_and_a_planned_loss_within_the_risk(make_world):
    market = feed(generated(), commission_per_lot=20, drops_entry_stops=True)
    world = make_world(market, costs={"commission_per_lot": 20}).start()
    for _ in range(15):
        world.next_signal()
        held = world.position
        loss = held.lots * (abs(held.price - held.stop) * 100_000 + 20)
        capital = world.books.balance + held.lots * 10
        assert held.target
        assert 0.004 * capital < loss <= 0.005 * capital
        world.books.close(held)


def test_every_position_has_its_stop_and_a_stop_never_moves_against_its_trade(make_world):
    risk = {"target_atr": None, "trail_atr": 2, "break_even_atr": 1, "max_positions": 3}
    world = make_world(feed(generated()), signal=QUICK_CROSS, risk=risk).start()
    stops = defaultdict(list)
    for bar in range(120):
        world.next_bar()
        if bar % 20 == 10:
            world.kill()
            for held in world.positions:
                held.stop = 0.0
            world.start()
        for held in world.positions:
            assert held.stop
            stops[held.id].append(held.side * held.stop)

    assert sum(len(set(path)) > 1 for path in stops.values()) > 10
    assert all(path == sorted(path) for path in stops.values())


def test_an_exit_that_falls_due_is_carried_out_or_said_to_have_failed(make_world):
    world = make_world(risk={"max_bars": 3}).start()
    world.next_signal()
    world.ask("pause")
    world.kill()
    world.next_bar(5)
    world.settings["risk"] = {}
    world.faults.algo_trading = False
    world.start()
    assert world.logged("close_failed")[0]["position_id"] == world.position.id
    world.faults.algo_trading = True
    world.wait(1, polls=2)

    assert (world.positions, world.event("labelled")["exit_reason"]) == ([], "max_bars")


def test_the_bot_never_touches_or_learns_from_a_position_not_its_own(world):
    foreign = [world.trade_by_hand(side, 0.1, magic=magic) for side, magic in ((BUY, 0), (SELL, 5))]
    world.next_signal()
    world.ask("flatten")
    assert world.positions == foreign
    for position in foreign:
        world.books.close(position)
    world.wait(1)

    assert world.event("labelled")["position_id"] == world.event("opened")["position_id"]


def test_a_decision_uses_only_what_was_known_before_it(make_world):
    bars, other_future = generated(), generated().copy()
    for price in ("open", "high", "low", "close"):
        other_future[price][1000:] = bars[price][1000:][::-1]
    stories = []
    for series in (bars, other_future):
        world = make_world(feed(series), gate={"min_labels": 0}).start()
        world.kill()
        world.next_bar(900)
        world.start().wait(1, polls=2)
        stories.append([e for e in world.events("signal") if e["bar_time"] < "2010-02-06"])
        assert world.sent == []

    assert "late" in {event["reason"] for event in stories[0]}
    assert stories[0] == stories[1]


def test_killed_at_any_instant_it_comes_back_equal_to_its_journal(make_world):
    world = make_world(
        feed(generated()), signal=QUICK_CROSS, service={"checkpoint_seconds": 90_000}
    ).start()
    for _ in range(8):
        world.next_bar(15)
        world.kill()
        world.start()

    replayed = world.model.market.new_filter()
    for label in world.journal.labels(world.model.start.model):
        signal = world.journal.signal(label.signal)
        replayed.learn(signal.candidate, label.label, label.r, signal.probability)
    assert world.model.labels > 15
    assert world.model.learner.state() == replayed.learner.state()


def test_orders_go_only_to_the_account_seen_at_first_start(make_world):
    world = make_world(feed(scripted(sides=[BUY, SELL, BUY]))).start()
    other = world.exchange.open_account(login=2)
    world.terminal.initialize(login=2)
    world.next_signal()
    with pytest.raises(InputError, match=r"has been using 1000001@Simulated.\n.*terminal.login: 2"):
        world.restart()
    assert world.sent == []
    world.restart(terminal={"login": 2})
    world.next_signal()

    assert (len(other.positions), world.positions) == (1, [])


def test_an_account_switched_after_the_decision_gets_no_order(world):
    other = world.exchange.open_account(login=2)

    def switch(call):
        if call == "order_calc_margin":
            world.terminal.books = other

    world.faults.before_call = switch
    world.next_signal()

    assert world.sent == []
    assert world.event("order_failed")["reason"].startswith("not sent")


@pytest.mark.parametrize("mode", [mt5.ACCOUNT_TRADE_MODE_REAL, mt5.ACCOUNT_TRADE_MODE_CONTEST])
def test_orders_go_only_to_a_demo_account_unless_allowed(make_world, mode):
    world = make_world(account={"trade_mode": mode})
    with pytest.raises(InputError, match="not a demo"):
        world.start()
    world.restart(terminal={"allow_real_account": True})
    world.next_signal()

    assert len(world.positions) == 1


@pytest.mark.parametrize("first", HomeKind)
@pytest.mark.parametrize("second", HomeKind)
def test_a_home_is_of_one_kind_and_refuses_the_others(tmp_path, first, second):
    home = Home(tmp_path)
    with home.claim(first):
        home.weights("model").write_text("learned", encoding="utf-8")

    if first is second:
        with home.claim(second):
            assert home.weights("model").exists() == (second is not HomeKind.DEMO)
    else:
        with pytest.raises(InputError, match=f"files of a {first} run"), home.claim(second):
            pass
        assert home.weights("model").read_text(encoding="utf-8") == "learned"


def test_a_simulated_journal_copied_into_a_live_home_is_refused(world):
    world.stop()
    settings = Settings.model_validate(world.settings)

    with (
        pytest.raises(InputError, match="simulated"),
        open_home(settings, world.exchange, HomeKind.LIVE),
    ):
        pass


def test_no_secret_reaches_a_log_or_an_error(make_world, monkeypatch):
    monkeypatch.setenv("MT5_PASSWORD", "hunter2")
    world = make_world(terminal={"login": 404})
    with pytest.raises(TerminalError, match="Authorization failed") as failure:
        world.start()
    world.restart(terminal={"login": 1_000_001})
    world.next_signal()
    world.stop()

    written = b"".join(path.read_bytes() for path in world.home.path.rglob("*.*"))
    assert b"opened" in written
    assert b"hunter2" not in written + str(failure.value).encode()


def test_a_dry_run_sends_no_request(make_world):
    real = {"trade_mode": mt5.ACCOUNT_TRADE_MODE_REAL}
    bars, risk = generated(60), {"trail_atr": 0.5, "max_bars": 2}
    world = make_world(feed(bars), account=real, is_dry=True, signal=QUICK_CROSS, risk=risk)
    calls = set()
    world.faults.algo_trading, world.faults.before_call = False, calls.add
    world.start().next_bar(50)

    assert world.events("stop_moved")
    assert "max_bars" in [event["exit_reason"] for event in world.events("labelled")]
    assert calls.isdisjoint({"order_send", "order_check"})
    assert len(world.books.deals) == 1  # its deposit
    for call in ("order_send", "order_check", "login"):
        assert not hasattr(ReadOnlyTerminal(world.terminal), call)
