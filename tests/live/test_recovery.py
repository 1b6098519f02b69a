"""Whatever happened to a position, the terminal or the host, the bot picks up where it was."""

import shutil
import sqlite3
from dataclasses import replace

import pytest

from bot.errors import InputError, TerminalError
from bot.market.timeframes import DAY, HOUR, Timeframe
from bot.sim import constants as mt5
from bot.sim.generated import MONDAY_2010
from bot.sim.structs import TradeDeal, make
from tests.world import BUY, EURUSD, SELL, feed, generated, scripted


def by_hand(world):
    world.books.close(world.position, price=1.1011)


def in_parts(world):
    world.books.close(world.position, lots=0.13, price=1.1031)
    world.wait(1)
    world.books.close(world.position, price=1.0998)


def by_stop_out(world):
    world.books.leverage = 1
    world.quote(1.0991)


def by_an_opposite_position(world):
    ours = world.position
    world.exchange.set_price("EURUSD", 1.1011)
    world.books.close_by(ours, world.trade_by_hand(SELL, ours.lots))


def after_a_rollover(world):
    world.quote(1.1021)
    world.books.roll_over(world.position)
    world.wait(1)
    world.books.close(world.position, price=1.1011)


@pytest.mark.parametrize("is_down", [False, True])
@pytest.mark.parametrize(
    ("close", "profit", "reason"),
    [
        (by_hand, 33 - 3.3, "hand"),
        (in_parts, 39 - 6 - 3.3, "hand"),
        (by_stop_out, -33 - 3.3, "stop_out"),
        (by_an_opposite_position, 33 - 1.65, "opposite"),
        (after_a_rollover, 33 - 3.3, "hand"),
    ],
)
def test_a_position_is_labelled_once_from_all_its_deals(make_world, close, profit, reason, is_down):
    market = feed(scripted(), commission_per_lot=10)
    world = make_world(market, costs={"commission_per_lot": 0}).start()  # so 0.33 lots
    world.next_signal()
    if is_down:
        world.kill()
    close(world)
    world.next_bar(30)
    world.restart()

    labelled = world.event("labelled")
    assert (labelled["profit"], labelled["exit_reason"]) == (pytest.approx(profit), reason)


def test_swap_counts_in_the_label(make_world):
    world = make_world(feed(scripted(), replace(EURUSD, swap_long=-30))).start()
    world.next_signal()
    world.wait(3 * DAY)  # the nights of Monday, Tuesday and, three times, Wednesday
    by_hand(world)
    world.wait(1)

    assert (world.event("labelled")["profit"], world.event("labelled")["label"]) == (33 - 49.5, 0)


def test_a_label_waits_for_late_deals(world):
    world.next_signal()
    world.faults.history_delay = 100
    world.books.close(world.position, lots=0.1, price=1.11)
    world.wait(60)
    world.books.close(world.position, price=1.09)
    world.wait(10, polls=9)
    assert world.events("labelled") == []
    world.wait(10)

    assert world.event("labelled")["profit"] == pytest.approx(99 - 232.3)


def test_half_a_rollover_is_not_a_close(world):
    world.next_signal()
    world.books.close(world.position, reason=mt5.DEAL_REASON_ROLLOVER)
    world.wait(1, polls=3)

    assert world.events("labelled") == []


@pytest.mark.parametrize(("side", "lots"), [(BUY, 0.1), (SELL, 1.0)])
def test_a_position_that_a_foreign_trade_joins_is_let_go_and_shadowed(make_world, side, lots):
    bars = scripted()
    bars["low"][410] = 1.098
    world = make_world(feed(bars), account={"netting": True}).start()
    world.next_signal()
    world.faults.history_delay = 20
    world.trade_by_hand(side, lots)  # which also erases the stop
    world.wait(5, polls=10)
    world.next_bar(10)

    assert (len(world.sent), world.position.stop) == (1, 0)
    assert (world.event("labelled")["source"], world.event("labelled")["r"]) == ("shadow", -1)


def test_a_position_whose_deal_the_broker_cancels_stops_blocking_the_market(make_world):
    world = make_world(feed(scripted(sides=[BUY, SELL]))).start()
    world.next_signal()
    deals = world.books.deals_of(world.books.positions.popitem()[0])
    deals[0] = make(TradeDeal, **deals[0]._asdict() | {"type": mt5.DEAL_TYPE_BUY_CANCELED})
    world.next_signal()

    assert (len(world.logged("position_void")), world.reasons) == (1, ["accepted", "accepted"])


def test_missed_bars_teach_the_model_just_what_it_would_have_seen(make_world):
    options = {
        "gate": {"threshold": 1},
        "signal": {"fast": 5, "slow": 12},
        "model": {"kind": "sgd"},
    }
    unbroken = make_world(feed(generated()), **options).start()
    unbroken.next_bar(540)
    broken = make_world(feed(generated()), **options).start()
    broken.next_bar(20)
    broken.kill()
    broken.next_bar(520)  # more than one poll takes
    broken.start().wait(1, polls=3)

    def decisions(world):
        return [(e["event"], e["signal_id"], e["probability"]) for e in world.events()]

    assert len(decisions(unbroken)) > 60
    assert decisions(broken) == decisions(unbroken)
    assert len(broken.logged("bar_closed")) == len(unbroken.logged("bar_closed"))


def test_a_signal_on_fridays_last_bar_is_traded_as_the_week_opens(make_world):
    bars = scripted()
    bars["time"][402:] += 2 * DAY
    world = make_world(feed(bars)).start()
    world.next_bar()
    world.wait(HOUR, polls=48)
    assert world.events() == []
    world.wait(HOUR)

    assert world.reasons == ["accepted"]


def test_nothing_opens_on_a_quote_that_has_not_been_seen_to_move(world):
    world.to_the_bar_of_the_next_cross()
    world.stop()
    world.next_bar()
    world.launch()
    world.wait(0, polls=5)
    assert world.events() == []
    world.wait(1)

    assert world.reasons == ["accepted"]


@pytest.mark.parametrize("shift", [HOUR, -HOUR, -40 * DAY])
def test_signal_age_follows_the_server_through_a_change_of_its_clock(world, shift):
    world.exchange.utc_offset += shift
    world.wait(20, polls=3)
    world.next_signal()

    assert world.reasons == ["accepted"]


@pytest.mark.parametrize("shift", [HOUR, -HOUR])
def test_the_weeks_first_signal_is_not_late_when_the_clocks_have_changed(make_world, shift):
    bars = scripted()
    bars["time"][402:] += 2 * DAY
    world = make_world(feed(bars)).start()
    world.next_bar()
    world.wait(DAY)
    world.exchange.utc_offset += shift
    world.next_bar()
    world.wait(1, polls=12)

    assert world.reasons == ["accepted"]


def test_a_long_jump_of_the_servers_clock_is_believed_once_it_has_lasted_ten_minutes(world):
    clock = world.service.session.clock
    world.terminal.misstamp_quote("EURUSD", 40 * DAY, lasts=DAY)
    world.wait(60, polls=10)
    assert clock.now == world.exchange.now
    world.wait(60)

    assert clock.now == world.exchange.now + 40 * DAY


def test_a_host_that_slept_takes_the_servers_time_at_once(world):
    """Monotonic time stood still for five hours, while the host's date and the server went on."""
    world.exchange.utc_offset += 5 * HOUR
    world.exchange.host_clock_error += 5 * HOUR
    world.exchange.wait(5 * HOUR)
    world.wait(1)

    assert world.service.session.clock.now == world.exchange.now


def test_a_quote_delivered_late_does_not_make_an_old_signal_young(world):
    world.to_the_bar_of_the_next_cross()
    world.exchange.wait(HOUR + 1)
    world.terminal.lose_broker()
    world.exchange.wait(1800)
    world.terminal.terminal_info = lambda: make(
        world.terminal.TerminalInfo, connected=True, trade_allowed=True, maxbars=10**5
    )
    world.wait(1)

    assert (world.sent, world.reasons) == ([], ["late"])


@pytest.mark.parametrize(("bars_after", "reason"), [(20, "accepted"), (600, "late")])
def test_stale_bars_after_a_reconnect_are_waited_for(world, bars_after, reason):
    world.terminal.lose_broker()
    world.next_signal()
    world.terminal.regain_broker(bars_after)
    world.wait(5, polls=130)

    assert world.reasons == [reason]
    troubles = ["connection"] + ["EURUSD H1"] * (reason == "late")
    assert [event["subject"] for event in world.logged("waiting")] == troubles
    assert [event["subject"] for event in world.logged("waiting_over")] == troubles


def test_the_bot_links_up_again_after_a_terminal_restart(world):
    world.faults.running = False
    world.terminal.restart()
    world.wait(1, polls=20)
    world.faults.running = True
    world.wait(1, polls=10)
    world.next_signal()

    assert world.reasons == ["accepted"]


def test_a_missing_terminal_is_an_error_at_the_start_but_not_after_a_restart(make_world):
    world = make_world()
    world.faults.running = False
    with pytest.raises(TerminalError, match=r"not found.*\nStart MetaTrader 5"):
        world.launch()
    world.launch(restarted=True)
    world.wait(1)
    world.faults.running = True
    world.wait(5, polls=3)

    assert len(world.logged("market_ready")) == 1


def test_a_symbol_that_the_broker_names_otherwise_is_an_error_with_its_name(make_world):
    market = feed(scripted(), replace(EURUSD, name="EURUSD.a"))
    world = make_world(market, markets=[{"symbol": "EURUSD", "timeframe": "H1"}])

    with pytest.raises(InputError, match=r"no symbol EURUSD\.\nDid you mean EURUSD\.a\?"):
        world.start()


def test_a_lost_state_folder_costs_neither_the_model_nor_a_second_order(make_world):
    world = make_world(feed(generated(before=3000)), risk={"max_positions": 5}).start()
    world.next_signal()
    learned, position = world.model.learner.state(), replace(world.position)
    world.stop()
    shutil.rmtree(world.home.journal.parent)
    world.home.journal.parent.mkdir()
    world.start()

    assert world.model.learner.state() == learned
    assert (len(world.logged("pretrained")), len(world.logged("unknown_position"))) == (1, 1)
    assert (len(world.sent), world.positions) == (1, [position])


def test_a_lost_home_does_not_trade_a_cross_again_whose_position_has_closed(world):
    world.next_signal()
    world.quote(world.position.target)
    world.kill()
    for path in (world.home.journal, world.home.bot_log, world.home.trade_log):
        path.unlink()
    world.start()

    assert (len(world.sent), world.reasons[-1]) == (1, "unknown_position")


def test_with_a_full_disk_nothing_is_sent_and_nothing_is_lost(make_world):
    world = make_world(feed(scripted(sides=[BUY, SELL])), risk={"max_positions": 2}).start()
    world.next_signal()
    world.journal.query("PRAGMA query_only = ON")
    world.position.stop = 0.0
    world.wait(1)
    assert world.position.stop == 1.0986
    world.quote(world.position.target)
    world.next_signal()
    world.wait(100)
    world.journal.query("PRAGMA query_only = OFF")
    world.wait(1)

    assert (world.positions, world.reasons) == ([], ["accepted", "late"])
    assert world.event("labelled")["label"] == 1
    assert world.logged("storage_failed")


def test_trade_events_wait_in_the_journal_while_their_log_cannot_be_written(world):
    world.home.trade_log.mkdir()
    world.next_signal()
    world.home.trade_log.rmdir()
    world.wait(1)

    assert [event["event"] for event in world.events()] == ["signal", "opened"]


def test_a_journal_from_a_newer_release_is_refused(world):
    world.stop()
    journal = sqlite3.connect(world.home.journal)
    journal.execute("PRAGMA user_version = 99")
    journal.close()

    with pytest.raises(InputError, match="newer tradesieve"):
        world.start()


def test_markets_on_two_timeframes_of_one_symbol_keep_their_own_models(make_world):
    bars = generated(2000, before=1600, timeframe=Timeframe.M15)
    markets = [{"symbol": "EURUSD", "timeframe": name} for name in ("M15", "h1")]
    world = make_world(feed(bars, timeframe=Timeframe.M15), markets=markets).start()
    world.next_bar(600)

    assert {event["timeframe"] for event in world.events("opened")} == {"M15", "H1"}
    assert len(list(world.home.weights("").parent.glob("EURUSD_*.json"))) == 2
    assert world.exchange.now > MONDAY_2010 + 7 * DAY


@pytest.mark.parametrize(
    ("hedge_is_older", "ours_first"), [(True, True), (True, False), (False, False)]
)
def test_a_close_by_that_books_anothers_profit_is_not_learned(
    make_world, hedge_is_older, ours_first
):
    bars = scripted()
    bars["low"][410] = 1.098
    world = make_world(feed(bars)).start()
    older = world.trade_by_hand(SELL, 0.33) if hedge_is_older else None
    world.next_signal()
    ours, hedge = world.positions[-1], older or world.trade_by_hand(SELL, 0.33)
    hedge.price = 1.11
    world.books.close_by(*((ours, hedge) if ours_first else (hedge, ours)))
    world.next_bar(10)

    assert (world.event("labelled")["source"], world.event("labelled")["r"]) == ("shadow", -1)


def test_an_exit_stamped_before_its_entry_by_a_clock_change_still_closes(world):
    world.next_signal()
    deals = world.books.deals_of(world.position.id)
    by_hand(world)
    deals[1] = make(TradeDeal, **deals[1]._asdict() | {"time": deals[0].time - 1800})
    world.wait(1)

    assert world.event("labelled")["profit"] == 33


def fill_nothing(world):
    world.next_order(fills=0)
    world.next_signal()


def lose_the_entry_deal(world):
    world.next_signal()
    world.books.deals_of(world.position.id).clear()
    by_hand(world)


@pytest.mark.parametrize("mystery", [fill_nothing, lose_the_entry_deal])
def test_what_the_broker_never_explains_does_not_block_the_market_for_ever(make_world, mystery):
    world = make_world(feed(scripted(sides=[BUY, SELL]))).start()
    mystery(world)
    world.next_signal()

    assert (len(world.logged("order_unknown")), world.reasons) == (1, ["accepted", "accepted"])


@pytest.mark.parametrize("seconds", [30, 300])
def test_a_download_that_stalls_after_a_restart_is_waited_for_or_reported(make_world, seconds):
    world = make_world(feed(generated())).start()
    world.kill()
    world.next_bar(240)
    world.faults.bars_downloaded = 100
    world.start().wait(10, polls=seconds // 10)
    world.faults.bars_downloaded = None
    world.wait(1, polls=3)

    assert (len(world.reasons) > 3, len(world.logged("bars_missing"))) == (
        seconds < 60,
        seconds > 60,
    )


def test_positions_left_on_an_old_account_are_reported_and_block_nothing(make_world):
    world = make_world(feed(scripted(sides=[BUY, SELL]))).start()
    world.next_signal()
    world.exchange.open_account(login=2)
    world.restart(terminal={"login": 2})
    world.next_signal()

    assert (len(world.logged("account_left")), world.reasons) == (1, ["accepted", "accepted"])
