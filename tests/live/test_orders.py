"""An order is filled, partly filled, refused or unknown, and each has one right response."""

from dataclasses import replace

import pytest

from bot.sim import constants as mt5
from tests.world import BUY, SELL, feed, scripted


@pytest.fixture
def two_crosses(make_world):
    return make_world(feed(scripted(sides=[BUY, SELL])), risk={"max_positions": 2})


def test_an_order_carries_its_bracket_and_risks_half_a_percent(world):
    world.next_signal()

    opened = world.event("opened")
    assert (opened["price"], opened["stop"], opened["target"]) == (1.1001, 1.0986, 1.1026)
    assert (opened["lots"], opened["side"]) == (0.33, "buy")
    assert opened["bar_time"] == "2010-01-04T01:00:00"


def test_a_partial_fill_is_kept_and_not_topped_up(world):
    world.next_order(mt5.TRADE_RETCODE_DONE_PARTIAL, fills=1 / 3)
    world.next_signal()
    world.quote(world.position.stop)

    assert (len(world.sent), world.event("opened")["lots"]) == (1, 0.11)
    assert world.event("labelled")["r"] == pytest.approx(-1)


def test_a_requote_is_sent_again_on_a_fresh_price(make_world):
    world = make_world(feed(scripted(), execution=mt5.SYMBOL_TRADE_EXECUTION_INSTANT)).start()
    world.faults.before_call = lambda call: (
        call == "order_send" and world.exchange.set_price("EURUSD", 1.1002)
    )
    world.next_signal()

    assert [(r.price, r.sl) for r in world.sent] == [(1.1001, 1.0986), (1.1003, 1.0988)]
    assert [event["event"] for event in world.events()] == ["signal", "order_failed", "opened"]


@pytest.mark.parametrize(("retcode", "sends"), [(10004, 3), (10024, 3), (10006, 1), (10019, 1)])
def test_a_refused_order_ends_as_a_shadow_trade(world, retcode, sends):
    for _ in range(5):
        world.next_order(retcode, fills=0)
    world.exchange.feeds["EURUSD"].bars["high"][405] = 1.2
    world.next_signal()
    world.wait(1, polls=30)
    world.next_bar(5)

    assert len(world.sent) == len(world.events("order_failed")) == sends
    assert (world.event("labelled")["source"], world.event("labelled")["taken"]) == (
        "shadow",
        False,
    )


def test_an_unknown_order_blocks_its_symbol_until_it_is_settled(two_crosses):
    world = two_crosses.start()
    world.next_order(mt5.TRADE_RETCODE_PLACED, after=10**6)
    world.next_signal()
    world.next_signal()

    assert (len(world.sent), world.reasons) == (1, ["accepted", "order_unsettled"])


def test_an_order_that_left_no_trace_is_given_up_and_never_sent_again(two_crosses):
    world = two_crosses.start()
    world.next_order(mt5.TRADE_RETCODE_TIMEOUT, fills=0)
    world.next_signal()
    world.wait(60, polls=9)
    assert world.events("order_failed") == []
    world.wait(60, polls=2)
    world.next_signal()

    assert world.event("order_failed")["retcode"] == 10012
    assert [request.type for request in world.sent] == [mt5.ORDER_TYPE_BUY, mt5.ORDER_TYPE_SELL]


@pytest.mark.parametrize("outage", ["positions_get", "history_deals_get", "account_info"])
def test_time_spent_unable_to_look_does_not_count_towards_giving_up(world, outage):
    world.next_order(mt5.TRADE_RETCODE_TIMEOUT, fills=0)
    world.next_signal()
    world.faults.failing.add(outage)
    world.wait(600, polls=3)
    world.faults.failing.clear()
    world.wait(1, polls=5)

    assert world.events("order_failed") == []


def test_an_unknown_order_that_closed_unseen_is_found_in_the_deals(world):
    world.next_order(None, after=3)
    world.next_signal()
    world.kill()
    world.wait(5)
    world.quote(world.position.stop)
    world.start()

    assert [event["event"] for event in world.events()] == ["signal", "opened", "labelled"]


@pytest.mark.parametrize("netting", [False, True])
def test_stops_that_the_server_drops_are_set_in_the_same_poll(make_world, netting):
    world = make_world(feed(scripted(), drops_entry_stops=True), account={"netting": netting})
    world.start().next_signal()

    assert (world.position.stop, world.position.target) == (1.0986, 1.1026)


def test_a_removed_stop_comes_back_and_a_moved_target_stays(world):
    world.next_signal()
    world.position.stop, world.position.target = 0.0, 1.2
    world.wait(1)

    assert (world.position.stop, world.position.target) == (1.0986, 1.2)


def test_a_position_already_past_its_missing_stop_is_closed(world):
    world.next_signal()
    world.position.stop = 0.0
    world.quote(1.0980)
    world.wait(1)

    assert world.positions == []
    assert world.event("labelled")["exit_reason"] == "bot"


def test_a_position_whose_stop_never_takes_is_closed(world):
    world.next_signal()
    world.position.stop = 0.0
    for _ in range(3):
        world.next_order(mt5.TRADE_RETCODE_TIMEOUT, fills=0)
    world.wait(1, polls=20)

    assert world.positions == []
    assert len(world.sent) == 1 + 3 + 1


def test_commission_seen_on_the_account_is_part_of_the_risk(make_world):
    world = make_world(feed(scripted(), commission_per_lot=50))
    world.books.close(world.trade_by_hand(BUY, 0.1))
    world.start().next_signal()

    assert world.position.lots == 0.24  # 49.97 at risk, over 150 + 50 a lot
    assert world.event("signal")["reason"] == "accepted"


def test_the_stop_is_still_tried_while_the_close_is_refused(world):
    world.next_signal()
    world.position.stop = 0.0
    for retcode in (10024, 10024, 10024, mt5.TRADE_RETCODE_FIFO_CLOSE):
        world.next_order(retcode, fills=0)
    world.wait(1, polls=30)

    assert world.position.stop == 1.0986


def test_an_unknown_order_is_found_though_quotes_are_stamped_ahead_of_deals(world):
    quote = world.terminal._quote
    world.terminal._quote = lambda name: replace(quote(name), time=quote(name).time + 3)
    world.next_order(mt5.TRADE_RETCODE_TIMEOUT, bare=True)
    world.next_signal()

    assert world.event("opened")["position_id"] == world.position.id


def test_an_unknown_order_that_joined_a_foreign_position_does_not_claim_it(make_world):
    world = make_world(feed(scripted(), drops_entry_stops=True), account={"netting": True}).start()
    world.next_order(mt5.TRADE_RETCODE_TIMEOUT, fills=0.5, after=3, bare=True)
    world.next_signal()
    world.trade_by_hand(BUY, 0.1)
    world.wait(1, polls=10)

    assert (len(world.sent), len(world.logged("position_void"))) == (1, 1)


def test_a_frozen_position_is_flattened_once_it_thaws(make_world):
    world = make_world(feed(scripted(), freeze_level=30)).start()
    world.next_signal()
    world.quote(world.position.stop + 0.0002)
    world.ask("flatten")
    world.wait(1, polls=20)
    assert (len(world.positions), world.logged("close_failed")[0]["retcode"]) == (1, 10029)
    world.quote(1.1)
    world.wait(1, polls=6)

    assert (world.positions, len(world.logged("flattened"))) == ([], 1)


def test_a_stop_removed_from_a_frozen_position_comes_back_once_it_thaws(make_world):
    world = make_world(feed(scripted(), freeze_level=30)).start()
    world.next_signal()
    world.quote(world.position.target - 0.0002)
    world.position.stop = 0.0
    world.wait(1, polls=30)
    assert world.position.stop == 0
    world.quote(1.1)
    world.wait(1, polls=6)

    assert world.position.stop == 1.0986


def test_on_a_fifo_account_flatten_waits_for_an_older_foreign_position(make_world):
    world = make_world(account={"fifo": True}).start()
    foreign = world.trade_by_hand(BUY, 0.1)
    world.next_signal()
    world.ask("flatten")
    assert (len(world.positions), world.logged("close_failed")[0]["retcode"]) == (2, 10045)
    world.books.close(foreign)
    world.wait(1, polls=6)

    assert (world.positions, world.event("labelled")["exit_reason"]) == ([], "bot")


def test_on_a_fifo_account_a_refused_hedge_is_not_sent_again(make_world):
    world = make_world(account={"fifo": True}).start()
    world.trade_by_hand(SELL, 0.1)
    world.next_signal()
    world.wait(1, polls=10)

    assert (len(world.sent), world.event("order_failed")["retcode"]) == (1, 10046)


def stall_once_the_intent_is_written(world, seconds, bid):
    def stall(call):
        if world.journal.live_orders("1000001@Simulated"):
            world.faults.before_call = None
            world.exchange.wait(seconds)
            world.exchange.set_price("EURUSD", bid)

    world.faults.before_call = stall


def test_an_order_held_up_by_the_host_is_priced_again(world):
    stall_once_the_intent_is_written(world, 20, bid=1.1010)
    world.next_signal()

    held = world.position
    assert (len(world.sent), held.price, held.stop, held.lots) == (1, 1.1011, 1.0996, 0.33)


def test_an_order_held_up_past_the_age_limit_is_not_sent(world):
    stall_once_the_intent_is_written(world, 90, bid=1.1)
    world.next_signal()

    assert world.sent == []
    assert "90 s old" in world.event("order_failed")["reason"]


@pytest.mark.parametrize("meddle", ["join", "switch"])
def test_a_close_is_not_sent_for_a_position_that_changed_in_a_stall(make_world, meddle):
    world = make_world(account={"netting": True}).start()
    world.next_signal()

    def while_the_close_is_built(call):
        if call == "symbol_info":
            world.faults.before_call = None
            if meddle == "join":
                world.trade_by_hand(BUY, 1.0)
            else:
                world.terminal.books = world.exchange.open_account(login=2)

    world.faults.before_call = while_the_close_is_built
    world.ask("flatten")
    world.wait(10)

    assert len(world.sent) == 1
    assert world.logged("position_void" if meddle == "join" else "waiting")


def test_a_small_fill_rounded_to_the_cent_does_not_lower_the_commission(make_world):
    market = feed(scripted(sides=[BUY, SELL]), commission_per_lot=6.9)
    world = make_world(market, account={"balance": 1_000_000}).start()
    world.books.close(world.trade_by_hand(BUY, 10.0))
    world.next_order(mt5.TRADE_RETCODE_DONE_PARTIAL, fills=0.0001)
    world.next_signal()
    world.books.close(world.position)  # 0.06 for 0.01 lots
    world.next_signal()

    assert world.position.lots == 31.86  # 5,000 at risk, over 150 + 6.9 a lot


def test_a_failure_right_after_an_order_loses_no_bar(world):
    world.terminal.on_send = lambda *_: world.faults.failing.add("positions_get")
    world.next_signal()
    world.faults.failing.clear()
    world.wait(1)

    assert world.logged("bar_closed")[-1]["bar_time"] == world.event("opened")["bar_time"]


def test_a_journal_that_cannot_record_a_fill_still_lets_it_get_its_stop(make_world):
    world = make_world(feed(scripted(), drops_entry_stops=True)).start()
    world.next_order(after=3)
    world.next_signal()
    world.journal.query("PRAGMA query_only = ON")
    world.wait(5)

    assert (world.position.stop, world.events("opened")) == (1.0986, [])
    assert world.logged("storage_failed")


def test_a_missing_stop_does_not_wait_for_a_stalled_disk(make_world):
    world = make_world(feed(scripted(), drops_entry_stops=True)).start()
    update, stops_while_stalled = world.journal.update_order, []

    def stalling(order):
        if order.state == "open":
            stops_while_stalled.append(world.position.stop)
        update(order)

    world.journal.update_order = stalling
    world.next_signal()

    assert stops_while_stalled == [1.0986]


def test_damage_met_in_the_search_for_one_order_costs_no_other_its_stop(two_crosses):
    world = two_crosses.start()
    world.next_signal()
    first = world.position

    def unreadable(*_):
        raise world.journal.damaged("an index is garbled")

    world.journal.knows_position = unreadable
    world.next_signal()
    first.stop = 0.0
    world.wait(1)

    assert (len(world.positions), first.stop) == (2, 1.0986)
