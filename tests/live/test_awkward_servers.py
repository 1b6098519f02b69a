"""Servers that reject an order they accepted, will not hold a stop, or give no usable quote."""

from dataclasses import replace

import pytest

from bot.market.timeframes import DAY
from bot.sim import constants as mt5
from tests.live.test_doctor import complaints, examine
from tests.world import BUY, SELL, feed, scripted


def warnings(world):
    return [event["event"] for event in world.logged() if event["level"] == "warning"]


@pytest.mark.parametrize("retcode", [10009, 10008])
@pytest.mark.parametrize(("state", "word"), [(5, "rejected"), (2, "cancelled"), (6, "expired")])
def test_f29_an_order_accepted_and_then_rejected_fails_at_once(make_world, retcode, state, word):
    world = make_world(feed(scripted(sides=[BUY, SELL]))).start()
    world.next_order(retcode, ends=state, after=2)
    world.next_signal()
    world.wait(1, polls=3)
    assert word in world.event("order_failed")["reason"]
    world.next_signal()

    assert (world.position.side, len(world.sent), warnings(world)) == (SELL, 2, [])


@pytest.mark.parametrize(("after", "warned"), [(3, []), (100, ["order_unknown"])])
def test_f29_a_placed_order_is_worth_a_warning_only_if_it_hangs(world, after, warned):
    world.next_order(mt5.TRADE_RETCODE_PLACED, after=after)
    world.next_signal()
    world.wait(5, polls=25)

    assert (world.event("opened")["position_id"], warnings(world)) == (world.position.id, warned)


@pytest.mark.parametrize("check_is_lax", [False, True])
def test_f30_a_server_that_refuses_stops_on_entry_gets_them_at_once_after(make_world, check_is_lax):
    market = feed(scripted(sides=[BUY, SELL]), refuses_entry_stops=True)
    world = make_world(market, risk={"max_positions": 2}).start()
    world.faults.lax_order_check = check_is_lax
    world.next_signal()
    assert (world.position.stop, world.position.target) == (1.0986, 1.1026)
    world.next_signal()

    assert [(p.lots, p.stop) for p in world.positions] == [(0.33, 1.0986), (0.33, 1.1010)]
    assert len(world.events("order_failed")) == 2  # it finds that out once


def test_f30_a_position_whose_stop_is_refused_afterwards_too_is_closed(make_world):
    world = make_world(feed(scripted(), refuses_entry_stops=True)).start()
    world.next_order()
    world.next_order(mt5.TRADE_RETCODE_INVALID_STOPS, fills=0)
    world.next_signal()
    world.wait(1)

    assert (world.positions, world.event("labelled")["exit_reason"]) == ([], "bot")


def test_f30_one_refusal_of_the_stops_does_not_send_an_order_without(world):
    world.next_order(mt5.TRADE_RETCODE_INVALID_STOPS, fills=0)
    world.next_signal()

    assert [request.sl for request in world.sent] == [1.0986, 1.0986]


@pytest.mark.parametrize(("level", "stop_atr", "lax"), [(200, 1.5, False), (30, 0.3, True)])
def test_f30_stops_inside_a_hidden_limit_are_never_left_off(make_world, level, stop_atr, lax):
    world = make_world(risk={"stop_atr": stop_atr, "percent": 0.1}).start()
    world.faults.lax_order_check = lax
    listing = world.exchange.feeds["EURUSD"].listing
    published = world.terminal.symbol_info("EURUSD")
    world.terminal.symbol_info = lambda _: published
    listing.spec = replace(listing.spec, stops_level=level)
    world.next_signal()
    world.wait(1, polls=10)

    assert (world.positions, [bool(request.sl) for request in world.sent]) == ([], [True] * 3)


def test_f30_stops_that_vanish_each_night_are_put_back(make_world):
    world = make_world(feed(scripted(), order_gtc_mode=1)).start()
    world.next_signal()
    world.exchange.wait(DAY)
    assert world.position.stop == 0
    world.wait(1)

    assert (world.position.stop, world.position.target) == (1.0986, 1.1026)


@pytest.mark.parametrize(("bid", "stop", "left"), [(1.0980, 1.09769, 1), (1.1030, 1.0986, 0)])
def test_f30_a_bare_position_that_fifo_keeps_open_gets_a_stop(make_world, bid, stop, left):
    """Past its stop, it gets one three spreads away. Past its target, it closes once it can."""
    world = make_world(account={"fifo": True}).start()
    older = world.trade_by_hand(BUY, 0.01)
    world.next_signal()
    ours = world.positions[-1]
    ours.stop = ours.target = 0.0
    world.quote(bid)
    assert ours.stop == stop
    world.books.close(older)
    world.wait(1, polls=6)

    assert [held.target for held in world.positions] == [1.1026] * left


@pytest.mark.parametrize(("mode", "failures"), [(0, 0), (1, 1), (2, 0)])
def test_f30_doctor_fails_a_symbol_whose_stops_vanish(make_world, mode, failures):
    found = complaints(examine(make_world(feed(scripted(), order_gtc_mode=mode))))

    assert ["FAIL EURUSD H1: the server removes stops" in c for c in found] == [True] * failures


@pytest.mark.parametrize("check_is_lax", [False, True])
def test_f30_doctor_passes_a_server_that_refuses_stops_on_entry(make_world, check_is_lax):
    world = make_world(feed(scripted(), refuses_entry_stops=True))
    world.faults.lax_order_check = check_is_lax
    (complaint,) = set(complaints(examine(world, trial=True)))

    assert complaint.startswith("warn EURUSD H1: the server takes no stop")
    assert world.positions == []


def test_f31_doctor_waits_for_a_new_symbols_first_quote(make_world):
    world = make_world()
    world.faults.first_quote_delay = 8

    assert complaints(examine(world)) == []


def test_f31_doctor_and_the_log_name_a_symbol_that_has_only_bars(make_world):
    world = make_world(feed(scripted(), has_quotes=False))
    (complaint,) = complaints(examine(world))
    world.start()

    assert complaint.startswith("FAIL EURUSD H1: The terminal has no bid and ask for EURUSD")
    assert "continuous future" in world.logged("waiting")[0]["message"]


def test_f31_a_crossed_quote_is_skipped(world):
    world.to_the_bar_of_the_next_cross()
    world.exchange.next_bar()
    world.quote(1.1002, ask=1.1000)

    assert (world.reasons, world.sent) == (["crossed_quote"], [])


@pytest.mark.parametrize("key", ["daily_loss_percent", "drawdown_percent"])
def test_f26_doctor_fails_a_risk_that_never_fits_under_a_limit(make_world, key):
    (complaint,) = complaints(examine(make_world(limits={key: 0.4})))

    assert f"never fits under limits.{key}" in complaint
