"""Stops that move and exits that fall due, by the `risk` settings, on real positions."""

from dataclasses import replace

import pytest

from bot.sim import constants as mt5
from tests.live.trades import (
    at,
    bid_at,
    both_sides,
    ending,
    moves,
    stops_sent,
    trade_bars,
)
from tests.world import BUY, EURUSD, SELL, feed, scripted

REJECTED = 10006
TRAIL = {"trail_atr": 1.2}
RISE = [(10, -2, 8), (20, 7, 18), (19, 12, 13)]  # which takes that stop to -2, then to 8


@pytest.fixture
def holding(make_world):
    """Start a bot, and take it to the open of the bar in which it has entered."""

    def make(side, path=RISE, risk=TRAIL, terms=None, **settings):
        market = feed(trade_bars(side, *path), **(terms or {}))
        world = make_world(market, risk=risk, **settings).start()
        world.next_signal()
        return world

    return make


@both_sides
def test_a_trailing_stop_follows_the_best_price_keeps_the_target_and_never_loosens(holding, side):
    world, stops = holding(side, [*RISE, (14, 5, 6)]), []
    for _ in RISE:
        world.next_bar()
        stops.append(world.position.stop)
        assert world.position.target == at(side, 25)
    world.next_bar()

    assert stops == [at(side, -2), at(side, 8), at(side, 8)]
    assert stops_sent(world) == stops[:2]
    assert moves(world) == [(stop, "trailing_stop") for stop in stops[:2]]
    assert ending(world) == (at(side, 8), "trailing_stop")
    assert world.events("labelled")[0]["label"] == pytest.approx(8 / 15, abs=1e-3)


@both_sides
def test_break_even_moves_the_stop_to_the_entry_once_the_trade_is_far_enough_ahead(holding, side):
    world = holding(side, [(9, -2, 8), (10, 5, 6), (20, 5, 6), (7, -3, 1)], {"break_even_atr": 1})
    world.next_bar()
    assert world.position.stop == at(side, -15)
    world.next_bar(2)
    assert (world.position.stop, world.position.target) == (at(side, 0), at(side, 25))
    world.next_bar()

    assert moves(world) == [(at(side, 0), "break_even")]
    assert ending(world) == (at(side, 0), "break_even")


@both_sides
def test_a_stop_that_would_be_past_the_price_closes_the_position_at_the_open(holding, side):
    world = holding(side, [(20, -2, 3)])
    world.next_bar()

    assert stops_sent(world) == []
    assert ending(world) == (at(side, 3), "trailing_stop")


@both_sides
def test_a_tighter_stop_set_by_hand_stays_until_the_trail_passes_it(holding, side):
    world = holding(side, [(5, -2, 4), (20, 3, 18)])
    world.position.stop = at(side, -4)
    world.next_bar()
    assert (world.position.stop, stops_sent(world)) == (at(side, -4), [])
    world.next_bar()

    assert moves(world) == [(at(side, -4), "hand"), (at(side, 8), "trailing_stop")]


@both_sides
@pytest.mark.parametrize("look", [1, 2, 3])
def test_a_tighter_stop_set_by_hand_just_before_the_bot_sends_stays(holding, side, look):
    """The third look at the positions is the last call before the request."""
    world, calls = holding(side), []

    def tighten(call):
        calls.append(call)
        if call == "positions_get" and calls.count(call) == look:
            world.position.stop = at(side, 5)

    world.faults.before_call = tighten
    world.next_bar()
    world.wait(10, polls=2)

    assert (world.position.stop, stops_sent(world)) == (at(side, 5), [])


@both_sides
@pytest.mark.parametrize("by_hand", [None, 5])
def test_a_removed_stop_comes_back_where_it_last_was_even_after_a_restart(holding, side, by_hand):
    world = holding(side)
    world.next_bar()
    if by_hand:
        world.position.stop = at(side, by_hand)
    world.wait(1)
    world.kill()
    world.position.stop = 0.0
    world.start()

    assert (world.position.stop, world.position.target) == (at(side, by_hand or -2), at(side, 25))
    assert stops_sent(world) == [at(side, -2), at(side, by_hand or -2)]


def test_a_trailed_stop_that_is_loosened_by_hand_is_moved_back(holding):
    world = holding(BUY)
    world.next_bar()
    world.position.stop = at(BUY, -30)
    world.wait(1, polls=2)

    assert world.position.stop == at(BUY, -2)


def test_a_target_moved_by_hand_is_kept_as_the_stop_moves(holding):
    world = holding(BUY)
    world.position.target = at(BUY, 40)
    world.next_bar()

    assert (world.position.stop, world.position.target) == (at(BUY, -2), at(BUY, 40))


@both_sides
def test_a_frozen_change_is_reported_once_and_tried_until_it_works(holding, side):
    world = holding(side, [(23, -2, 22)], terms={"freeze_level": 50})
    world.next_bar()
    world.wait(5, polls=2)
    assert (world.position.stop, len(stops_sent(world))) == (at(side, -15), 3)
    (warning,) = world.logged("stop_not_moved")
    assert (warning["level"], warning["retcode"]) == ("warning", mt5.TRADE_RETCODE_FROZEN)
    world.quote(bid_at(side, 18))
    world.wait(5, polls=2)

    assert moves(world) == [(at(side, 11), "trailing_stop")]
    assert world.service.logs.troubles == []


@both_sides
@pytest.mark.parametrize("is_seen", [True, False], ids=["at_a_poll", "between_polls"])
def test_a_position_closes_if_the_price_reaches_a_stop_that_was_refused(holding, side, is_seen):
    world = holding(side, [(20, -2, 12)], terms={"spec": replace(EURUSD, stops_level=50)})
    world.next_bar()
    world.quote(bid_at(side, 8.1))
    assert world.position.stop == at(side, -15)
    assert world.logged("stop_not_moved")[0]["retcode"] == mt5.TRADE_RETCODE_INVALID_STOPS
    world.exchange.set_price("EURUSD", bid_at(side, 8))
    world.quote(bid_at(side, 8 if is_seen else 11))
    world.wait(1)

    assert ending(world) == (at(side, 8 if is_seen else 11), "trailing_stop")
    assert moves(world) == []


def test_a_refused_close_is_reported_and_tried_again(holding):
    world = holding(BUY, risk={"max_bars": 1})
    for _ in range(2):
        world.next_order(REJECTED, fills=0)
    world.next_bar()
    world.wait(5)
    (warning,) = world.logged("close_failed")
    assert (len(world.positions), warning["level"]) == (1, "warning")
    world.wait(5, polls=2)

    assert ending(world) == (at(BUY, 8), "max_bars")
    assert world.service.logs.troubles == []


@pytest.mark.parametrize("risk", [TRAIL, {"max_bars": 1}], ids=["move", "close"])
def test_what_is_due_while_the_market_is_shut_is_done_as_it_opens(holding, risk):
    world = holding(BUY, risk=risk)
    world.exchange.feeds["EURUSD"].listing.trading_from = world.exchange.now + 3600 + 300
    world.next_bar()
    world.wait(5, polls=59)
    assert world.position.stop == at(BUY, -15)
    assert len(world.sent) <= 1 + 6  # the entry, and about one try a minute
    world.wait(5, polls=3)

    assert [held.stop for held in world.positions] == [at(BUY, -2)] * (risk is TRAIL)


def test_with_algo_trading_off_a_due_exit_is_reported_and_done_once_it_is_on(holding):
    world = holding(BUY, risk=TRAIL | {"max_bars": 2})
    world.faults.algo_trading = False
    world.next_bar(2)
    assert len(world.sent) == len(world.logged("trading_disabled")) == 1
    assert "max bars" in world.logged("close_failed")[0]["message"]
    world.faults.algo_trading = True
    world.wait(1, polls=2)

    assert ending(world) == (at(BUY, 18), "max_bars")


@pytest.mark.parametrize("account", [{"netting": True}, {"fifo": True}], ids=["netting", "fifo"])
def test_stops_move_and_positions_close_on_other_kinds_of_account(holding, account):
    world = holding(SELL, risk=TRAIL | {"max_bars": 3}, account=account)
    world.next_bar(3)
    world.wait(1)

    assert [stop for stop, _ in moves(world)] == [at(SELL, -2), at(SELL, 8)]
    assert ending(world) == (at(SELL, 13), "max_bars")


def test_a_netted_position_that_somebody_has_joined_is_neither_moved_nor_closed(holding):
    world = holding(BUY, risk=TRAIL | {"max_bars": 1}, account={"netting": True})
    world.trade_by_hand(BUY, 0.1, stop=at(BUY, -20))
    world.next_bar(2)

    assert (world.position.stop, len(world.sent)) == (at(BUY, -20), 1)


def test_on_a_fifo_account_an_exit_waits_for_an_older_position_and_says_so(make_world):
    world = make_world(risk={"max_bars": 1}, account={"fifo": True}).start()
    older = world.trade_by_hand(BUY, 0.1)
    world.next_signal()
    world.next_bar()
    assert len(world.positions) == 2
    assert world.logged("close_failed")[0]["retcode"] == mt5.TRADE_RETCODE_FIFO_CLOSE
    world.books.close(older)
    world.wait(5, polls=2)

    assert ending(world) == (1.1, "max_bars")


def test_flat_hours_close_a_position_at_the_open_of_the_bar_that_reaches_into_them(holding):
    world = holding(BUY, risk={"flat_hours": ["Mon 04:30-06:00"]})  # it entered at 02:00
    world.next_bar()
    assert world.positions
    world.next_bar()

    assert ending(world) == (at(BUY, 18), "flat_hours")


# A reversal


@pytest.fixture
def before_a_reversal(make_world):
    def make(**account):
        market = feed(scripted(sides=[BUY, SELL]))
        world = make_world(market, risk={"close_on_opposite": True}, account=account).start()
        world.next_signal()
        world.to_the_bar_of_the_next_cross()
        return world

    return make


def assert_reversed(world):
    assert (world.position.side, world.reasons) == (SELL, ["accepted", "accepted"])
    assert ending(world) == (1.0995, "opposite_signal")


@pytest.mark.parametrize("account", [{}, {"netting": True}, {"fifo": True}], ids=str)
def test_an_opposite_signal_closes_and_enters_in_the_same_poll(before_a_reversal, account):
    world = before_a_reversal(**account)
    world.next_bar()

    assert_reversed(world)


@pytest.mark.parametrize("netting", [False, True])
@pytest.mark.parametrize("slow", ["fill", "deals", "refusal"])
def test_a_reversal_waits_for_a_close_that_is_slow_to_show(before_a_reversal, slow, netting):
    world = before_a_reversal(netting=netting)
    if slow == "fill":
        world.next_order(mt5.TRADE_RETCODE_PLACED, after=3)
    elif slow == "deals":
        world.faults.history_delay = 3
    else:
        world.next_order(REJECTED, fills=0)
    world.next_bar()
    world.wait(1, polls=8)

    assert_reversed(world)


@pytest.mark.parametrize("minutes", [1, 5])
def test_a_reversal_is_traded_when_the_market_opens_late(before_a_reversal, minutes):
    world = before_a_reversal()
    world.exchange.feeds["EURUSD"].listing.trading_from = world.exchange.now + 3600 + 60 * minutes
    world.next_bar()
    world.wait(2, polls=30 * minutes + 6)

    assert_reversed(world)


# Whatever state the bot is in


@both_sides
@pytest.mark.parametrize(
    ("risk", "reason"), [(TRAIL, "trailing_stop"), ({"max_bars": 2}, "max_bars")]
)
def test_what_fell_due_while_down_is_done_before_any_catching_up(holding, side, risk, reason):
    world = holding(side, [*RISE, (14, 5, 16)], risk)
    world.kill()
    world.next_bar(9)
    before = len(world.logged())
    world.start().wait(1)

    assert ending(world) == (at(side, 16), reason)
    story = [line["event"] for line in world.logged()[before:]]
    assert story.index("position_closed") < story.index("bar_closed")


@both_sides
def test_a_would_be_stop_that_was_passed_earlier_in_this_bar_closes_at_start_up(holding, side):
    world = holding(side)
    world.kill()
    world.next_bar(2)
    world.quote(bid_at(side, 7))
    world.quote(bid_at(side, 15))
    world.start().wait(1)

    assert ending(world) == (at(side, 15), "trailing_stop")


@both_sides
def test_a_stop_that_should_have_moved_while_down_is_moved_once(holding, side):
    world = holding(side)
    world.kill()
    world.next_bar(3)
    world.start()

    assert moves(world) == [(at(side, 8), "trailing_stop")]


def test_an_exit_comes_before_a_new_model_is_pretrained(holding):
    world = holding(BUY, risk={"max_bars": 2})
    world.kill()
    world.next_bar(3)
    before = len(world.logged())
    world.settings["risk"] = {"stop_atr": 3}
    world.start().wait(1)

    story = [line["event"] for line in world.logged()[before:]]
    assert story.index("position_closed") < story.index("pretrained")


def pause(world):
    world.ask("pause")


def halt(world):
    world.restart(limits={"daily_loss_percent": 2, "drawdown_percent": None})
    lost = world.trade_by_hand(BUY, 1.0)
    world.books.close(lost, price=1.09)
    world.wait(1)
    assert world.logged("halted")


def fill_the_disk(world):
    world.journal.query("PRAGMA query_only = ON")


def damage_the_journal(world):
    world.journal.damaged("a page is torn")


def change_the_risk(world):
    world.restart(risk={"trail_atr": 0.5, "max_bars": 50})


def take_the_market_out(world):
    world.restart(markets=[{"symbol": "EURUSD", "timeframe": "H4"}], risk={})


@pytest.mark.parametrize(
    "upset", [pause, halt, fill_the_disk, damage_the_journal, change_the_risk, take_the_market_out]
)
def test_a_trade_ends_by_the_rules_it_began_with_whatever_happens(holding, upset):
    world = holding(BUY, risk=TRAIL | {"max_bars": 3})
    position = world.position.id
    upset(world)
    world.next_bar(2)
    assert stops_sent(world) == [at(BUY, -2), at(BUY, 8)]
    world.next_bar()

    assert (world.positions, world.books.deals_of(position)[-1].price) == ([], at(BUY, 13))


def test_an_exit_on_a_full_disk_is_logged_with_its_reason_once_there_is_room(holding):
    world = holding(BUY, risk={"max_bars": 1})
    fill_the_disk(world)
    world.next_bar()
    world.journal.query("PRAGMA query_only = OFF")
    world.wait(1)

    assert ending(world) == (at(BUY, 8), "max_bars")


def test_settings_that_cannot_be_read_hold_up_no_other_markets_exit(make_world):
    bars = trade_bars(BUY, *RISE)
    feeds = feed(bars), feed(bars, replace(EURUSD, name="GBPUSD"))
    world = make_world(*feeds, risk={"max_bars": 1}).start()
    world.next_signal()
    world.restart()
    world.stop()
    world.launch()
    world.journal.query("UPDATE starts SET market = '{}' WHERE model LIKE 'GBPUSD%'")
    world.next_bar()
    world.wait(1)

    assert world.position.symbol == "GBPUSD"
    assert world.logged("journal_damaged")


@pytest.mark.parametrize("reaches_the_server", [False, True])
def test_a_kill_as_a_stop_is_moved_leaves_one_request_and_one_event(holding, reaches_the_server):
    world = holding(BUY)
    world.kill_at_a_request(world.next_bar, reaches_the_server)
    world.start().wait(1)

    assert stops_sent(world) == [at(BUY, -2)]
    assert moves(world) == [(at(BUY, -2), "trailing_stop")]


def test_a_stop_that_was_moved_and_then_hit_unseen_still_has_its_event(holding):
    world = holding(BUY)
    world.kill_at_a_request(world.next_bar, reaches_the_server=True)
    world.quote(at(BUY, -2))
    world.start().wait(1)

    assert moves(world) == [(at(BUY, -2), "trailing_stop")]
    assert ending(world) == (at(BUY, -2), "trailing_stop")


@pytest.mark.parametrize("reaches_the_server", [False, True])
def test_a_kill_as_a_position_is_closed_keeps_its_reason(holding, reaches_the_server):
    world = holding(BUY, risk={"max_bars": 1})
    world.kill_at_a_request(world.next_bar, reaches_the_server)
    world.start().wait(1)

    assert len(world.sent) == 2
    assert ending(world) == (at(BUY, 8), "max_bars")


def test_bars_that_arrive_late_still_count_towards_an_exit(make_world):
    world = make_world(risk={"max_bars": 150}).start()
    world.next_signal()
    world.kill()
    world.next_bar(149)
    world.faults.bars_downloaded = 20
    world.start().wait(30, polls=4)
    world.faults.bars_downloaded = None
    world.next_bar()
    world.wait(1, polls=2)

    assert ending(world) == (1.1, "max_bars")


@both_sides
def test_a_refused_stop_that_was_passed_while_down_closes_though_it_can_now_be_set(holding, side):
    world = holding(side, [(10, -2, 8), (9, -5, 8), (9, 7, 8)])
    world.next_order(REJECTED, fills=0)
    world.next_bar()
    world.kill()
    world.next_bar()

    world.start()

    assert ending(world) == (at(side, 8), "trailing_stop")


def test_a_close_that_the_server_only_claims_is_reported(holding):
    world = holding(BUY, risk={"max_bars": 1})
    for _ in range(3):
        world.next_order(mt5.TRADE_RETCODE_DONE, fills=0)
    world.next_bar()
    world.wait(5, polls=2)

    (failure,) = world.logged("close_failed")
    assert "the server says it has, but it has not" in failure["message"]
    assert len(world.logged("position_closed")) == 1
    world.wait(5)
    assert not world.positions


def test_a_due_position_that_lost_its_stop_overnight_closes_as_the_market_opens(holding):
    world = holding(BUY, risk={"max_bars": 1})
    world.exchange.next_bar()
    world.position.stop = 0.0
    world.exchange.feeds["EURUSD"].listing.trading_from = world.exchange.now + 60

    world.wait(0)
    world.wait(65)
    world.wait(1)

    assert not world.positions
    assert [line["retcode"] for line in world.logged("close_failed")] == [10018]


def test_break_even_is_the_fill_though_the_position_was_reopened_before_it_was_seen(make_world):
    bars = trade_bars(BUY, (12, -2, 8), (9, 5, 6))
    world = make_world(feed(bars), risk={"break_even_atr": 1}).start()
    world.kill_at_a_request(world.next_signal, reaches_the_server=True)
    world.next_bar()
    world.books.roll_over(world.position)

    world.start()

    assert world.position.stop == at(BUY, 0)


@both_sides
def test_a_later_stop_set_by_hand_hides_no_would_be_stop_that_was_passed(holding, side):
    world = holding(side, [(10, -2, 8), (9, -5, 8), (9, 7, 8), (9, 7, 8)])
    world.kill()
    world.next_bar(2)
    world.position.stop = at(side, 5)
    world.launch()
    world.wait(0)  # it sees the stop, and has yet to trust the bars
    world.next_bar()
    world.wait(1)

    assert ending(world) == (at(side, 8), "trailing_stop")


def test_an_exit_does_not_wait_for_a_quote_that_the_bot_believes(holding):
    world = holding(BUY, risk={"max_bars": 1})
    world.terminal.misstamp_quote("EURUSD", 5 * 3600, 2 * 3600)
    world.next_bar()

    assert "stamped ahead" in world.logged("waiting")[0]["message"]
    assert world.positions == []


@pytest.mark.parametrize("is_killed_again", [False, True])
def test_a_stop_move_that_is_first_seen_at_a_start_hides_no_earlier_exit(
    holding, monkeypatch, is_killed_again
):
    world = holding(BUY, [(10, -2, 8), (9, -5, 8), (9, 7, 8), (9, 7, 8), (9, 7, 8)])
    world.next_order(REJECTED, fills=0)
    world.next_bar()
    world.kill()
    world.next_bar()  # the price passes the stop that was refused
    world.kill_at_a_request(world.start, reaches_the_server=True)
    world.next_bar()
    if is_killed_again:  # once the move is in the journal, but before it has looked at the bars
        with monkeypatch.context() as patch:
            patch.setattr("bot.live.exits.watcher.ExitWatcher.review", lambda *_: [])
            world.start().kill()
        world.next_bar()
    world.start().wait(1, polls=2)

    assert ending(world) == (at(BUY, 8), "trailing_stop")


@both_sides
@pytest.mark.parametrize(
    "call", ["symbol_info", "symbol_info_tick", "copy_rates_from_pos", "positions_get"]
)
def test_a_call_that_fails_as_a_bar_opens_loses_no_stop_move_and_no_exit(holding, side, call):
    trailed, due = holding(side), holding(side, risk=TRAIL | {"max_bars": 1})
    for world in (trailed, due):
        world.wait(1)
        world.faults.failing.add(call)
        world.next_bar()
        world.faults.failing.clear()
        world.wait(10, polls=2)

    assert trailed.position.stop == at(side, -2)
    assert ending(due) == (at(side, 8), "max_bars")
