"""Following an Expert Advisor. The ATR is 0.001, the spread 0.0001, and a bid of 1.1 the price."""

import pytest

from bot.config.settings import Settings
from bot.errors import InputError, StorageError
from bot.sim import constants as mt5
from bot.sim.structs import TradeDeal, make
from tests.expert_advisor import FOLLOWS, PROGRAM, ExpertAdvisor
from tests.world import BUY, HISTORY, MAGIC, SELL, feed, scripted

TWO_PROGRAMS = [
    {"symbol": "EURUSD", "timeframe": "H1", "signal": FOLLOWS | {"magic": magic}}
    for magic in (PROGRAM, 99)
]


@pytest.fixture
def follow(make_world):
    def start(listing=None, bars=None, **settings):
        settings = {"signal": FOLLOWS, "risk": {"max_positions": 3}} | settings
        world = make_world(
            feed(scripted() if bars is None else bars, **(listing or {})), **settings
        )
        world.next_bar(3)
        world.wait(600)
        world.start()
        world.wait(1)
        return world, ExpertAdvisor(world.books)

    return start


def copies(world):
    return [held for held in world.positions if held.magic == MAGIC]


def entered(world, program, *args, **levels):
    original = program.open(*args, **levels)
    world.wait(1)
    return original, copies(world)[-1]


def label(world):
    world.next_bar()
    return world.event("labelled")


def test_an_entry_is_copied_at_the_next_poll_with_its_levels_and_the_bots_size(follow):
    world, program = follow()
    original, copy = entered(world, program, stop=1.0981, target=1.1041)

    # 0.5% of 10,000 is 50, and a lot loses 200 from the ask of 1.1001 to the stop.
    assert (copy.side, copy.lots, copy.stop, copy.target) == (BUY, 0.24, 1.0981, 1.1041)
    assert world.event("signal")["program_position"] == original.id
    world.wait(1, polls=3)
    assert len(world.sent) == 1


def test_a_program_with_no_stop_is_copied_with_one_of_stop_atr_and_no_target(follow):
    world, program = follow()
    _, copy = entered(world, program, SELL)

    assert (copy.stop, copy.target) == (1.1015, 0.0)


@pytest.mark.parametrize(("stop", "wanted"), [(1.099, 1.099), (1.097, 1.0986)])
def test_a_stop_that_is_set_after_the_copy_opened_is_taken_only_if_tighter(follow, stop, wanted):
    world, program = follow()
    original, copy = entered(world, program)
    program.modify(original, stop, 1.105)
    world.wait(1, polls=2)

    assert (copy.lots, copy.stop, copy.target) == (0.33, wanted, 1.105)  # 150 a lot, of 50
    assert not world.logged("not_following")


def test_the_copy_closes_with_the_program_and_is_labelled_from_its_own_deals(follow):
    world, program = follow({"slippage_points": 2})
    original, _ = entered(world, program, stop=1.0981)
    world.quote(1.1011, 1.1012)
    program.close(original)
    world.wait(1)

    assert world.positions == []
    found = label(world)
    assert (found["source"], found["exit_reason"]) == ("deals", "program_closed")
    assert found["r"] == pytest.approx((100 - 4) / 200)


def test_several_entries_in_one_bar_are_each_copied_once_across_a_kill(follow):
    world, program = follow()
    program.open(), program.open(), program.open(SELL)
    world.kill_at_a_request(lambda: world.wait(1), reaches_the_server=True)
    world.start()
    world.wait(1, polls=3)

    assert [held.side for held in copies(world)] == [BUY, BUY, SELL]


@pytest.mark.parametrize("is_down", [False, True])
def test_a_part_close_is_followed_in_proportion(follow, is_down):
    world, program = follow()
    original, copy = entered(world, program, lots=0.04, stop=1.0981)
    if is_down:
        world.kill()
    program.close(original, 0.01)
    world.start() if is_down else world.wait(1)

    assert copy.lots == 0.18


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_part_close_that_fills_late_is_not_sent_twice(follow, is_killed):
    world, program = follow()
    original, copy = entered(world, program, lots=0.04, stop=1.0981)
    world.next_order(retcode=None, after=90)
    program.close(original, 0.01)
    world.wait(1)
    if is_killed:
        world.kill()
        world.start()
    world.wait(10, polls=80)

    assert copy.lots == 0.18


def test_a_close_while_the_bot_is_down_is_followed_at_its_start_even_if_paused_and_replaced(follow):
    world, program = follow()
    original, _ = entered(world, program)
    world.ask("pause")
    world.kill()
    world.next_bar(2)
    program.close(original)
    world.settings["signal"] = {"kind": "ema_cross"}
    world.start()

    assert world.positions == []
    world.wait(1, polls=3)
    assert label(world)["exit_reason"] == "program_closed"


def test_a_close_is_followed_although_the_deal_history_lags(follow):
    world, program = follow()
    original, _ = entered(world, program)
    world.faults.history_delay = 3000
    program.close(original)
    world.wait(1, polls=4)

    assert world.positions == []


def test_a_stop_is_followed_only_where_it_tightens_and_a_target_anywhere(follow):
    world, program = follow()
    original, copy = entered(world, program, stop=1.0981, target=1.1041)
    for stop, target, wanted in [(1.099, 1.105, 1.099), (1.097, 0.0, 1.099), (0.0, 1.103, 1.099)]:
        program.modify(original, stop, target)
        world.wait(1)
        assert (copy.stop, copy.target) == (wanted, target)

    assert not world.logged("not_following")
    assert all(request.position in (0, copy.ticket) for request in world.sent)


@pytest.mark.parametrize("is_traded", [True, False])
def test_a_program_that_sits_through_a_dip_teaches_a_loss(follow, is_traded):
    bars = scripted()
    bars["low"][HISTORY + 4] = 1.098
    world, program = follow(bars=bars, gate={"threshold": 0 if is_traded else "break_even"})
    original = program.open()
    world.wait(1)
    world.next_bar(2)
    world.quote(1.1021, 1.1022)
    program.close(original)

    assert label(world)["r"] == pytest.approx(-1)
    (alone,) = world.journal.program_positions(world.model.market.model_id)
    assert (alone.profit, alone.r) == (2.0, pytest.approx(200 / 150))


def test_a_refused_entry_is_labelled_with_its_part_closes_and_the_copys_costs(follow):
    costs = {"commission_per_lot": 7, "slippage_points": 3}
    world, program = follow(gate={"threshold": "break_even"}, costs=costs)
    original = program.open(lots=0.04, stop=1.0981)
    world.quote(1.1005, 1.1006)
    program.close(original, 0.01)
    world.quote(1.1001, 1.1002)
    program.close(original)

    assert label(world)["r"] == pytest.approx((40 / 4 - 7 - 6) / 200)
    assert (world.reasons, world.sent) == (["warming_up"], [])


def test_an_entry_made_while_the_bot_was_down_is_learned_with_its_first_stop(follow):
    world, program = follow()
    world.stop()
    original = program.open(stop=1.0981)
    world.next_bar()
    program.modify(original, stop=1.099)
    world.start()
    world.wait(1)
    world.quote(1.1003, 1.1004)
    program.close(original)

    assert label(world)["r"] == pytest.approx(20 / 200)
    assert (world.reasons, world.sent) == (["late"], [])


@pytest.mark.parametrize(("bid", "reason"), [(1.1001, "accepted"), (1.1002, "price_ran")])
def test_an_entry_is_not_followed_once_the_price_has_run_a_tenth_of_the_stop(follow, bid, reason):
    world, program = follow()
    program.open()
    world.quote(bid, bid + 0.0001)

    assert world.reasons == [reason]


def test_an_entry_with_too_few_bars_before_it_is_left_out_with_their_count(follow):
    world, program = follow(markets=[{"symbol": "EURUSD", "timeframe": "H4"}])
    program.open()
    world.wait(1)

    (line,) = world.logged("entry_skipped")
    assert "as only 100 bars came before it" in line["message"]  # of the 400 hours of history


def test_an_entry_in_the_last_second_of_a_bar_is_followed_in_the_next(follow):
    world, program = follow()
    world.exchange.wait(3599 - world.exchange.now % 3600)
    entered(world, program)

    assert world.event("signal")["bar_time"].endswith("T02:00:00")


def test_adding_to_a_loser_stops_the_following_until_the_user_resumes(follow):
    world, program = follow()
    first, _ = entered(world, program)
    world.quote(1.0996, 1.0997)
    second = program.open()
    world.wait(1)
    (alert,) = world.logged("not_following")
    assert (alert["level"], "to a losing buy" in alert["message"]) == ("warning", True)

    world.restart()
    program.close(first), program.close(second)
    program.close(program.open(SELL))
    world.wait(1, polls=2)
    assert world.positions == []
    world.ask("resume")
    entered(world, program)
    assert world.reasons == ["accepted", "not_following", "not_following", "accepted"]


@pytest.mark.parametrize("touch", ["close", "part", "stop", "looser stop", "target"])
def test_a_program_that_touches_a_copy_is_not_followed(follow, touch):
    world, program = follow()
    _, copy = entered(world, program)
    {
        "close": lambda: program.close(copy),
        "part": lambda: program.close(copy, 0.01),
        "stop": lambda: program.modify(copy, stop=1.099),
        "looser stop": lambda: program.modify(copy, stop=1.09),
        "target": lambda: program.modify(copy, target=1.11),
    }[touch]()
    world.wait(1)
    program.open(SELL)
    world.wait(1, polls=2)

    assert world.reasons == ["accepted", "not_following"]
    assert f"#{copy.id}" in world.logged("not_following")[0]["message"]
    assert copy.stop >= 1.0986
    world.ask("resume")
    entered(world, program, SELL)
    assert world.reasons[-1] == "accepted"


def test_of_two_programs_on_a_symbol_only_the_one_whose_copy_was_closed_is_stopped(follow):
    other = {"symbol": "EURUSD", "timeframe": "H2", "signal": FOLLOWS | {"magic": 99}}
    world, program = follow(markets=[other, {"symbol": "EURUSD", "timeframe": "H1"}])
    _, copy = entered(world, program)
    program.close(copy)
    world.wait(1)
    program.open(SELL)
    world.wait(1)

    (alert,) = world.logged("not_following")
    assert "magic number 1234" in alert["message"]
    assert world.reasons == ["accepted", "not_following"]


@pytest.mark.parametrize(("magic", "is_followed"), [(PROGRAM, False), (99, True)])
def test_a_copy_closed_after_a_change_of_settings_counts_against_its_own_program(
    follow, magic, is_followed
):
    world, program = follow()
    _, copy = entered(world, program)
    world.next_bar()
    world.restart(signal=FOLLOWS | {"magic": magic}, risk={"stop_atr": 2})
    program.close(copy)
    world.wait(1)
    ExpertAdvisor(world.books, magic=magic).open(SELL)
    world.wait(1)

    assert world.reasons == ["accepted", "accepted" if is_followed else "not_following"]


def test_a_copy_closed_by_hand_and_other_programs_trades_change_nothing(follow):
    world, program = follow()
    _, copy = entered(world, program)
    world.books.close(copy)
    ExpertAdvisor(world.books, magic=PROGRAM + 1).open()
    world.trade_by_hand(SELL, 0.01)
    world.wait(1, polls=2)

    assert (world.reasons, world.logged("not_following")) == (["accepted"], [])


def test_flatten_leaves_the_programs_position(follow):
    world, program = follow()
    original, _ = entered(world, program)
    world.ask("flatten")
    world.wait(1, polls=2)

    assert world.positions == [original]
    assert world.logged("flattened")
    assert label(world)["exit_reason"] == "bot"


def test_a_copy_that_reaches_a_stop_tightened_by_the_program_says_so(follow):
    world, program = follow()
    original, _ = entered(world, program, stop=1.0981)
    program.modify(original, stop=1.099)
    world.wait(1)
    world.exchange.set_price("EURUSD", 1.099)
    world.wait(1, polls=2)

    assert label(world)["exit_reason"] == "program_stop"


def test_an_entry_that_was_left_out_is_not_looked_at_again_after_a_restart(follow):
    world, program = follow()
    program.close(program.open(stop=1.10008))
    world.wait(1)
    world.next_bar()
    world.restart()
    world.wait(1)

    assert (len(world.logged("entry_skipped")), world.events()) == (1, [])


@pytest.mark.parametrize(
    ("kind", "reason"), [("netting", "netting account.*would merge"), ("fifo", "oldest position")]
)
def test_a_netting_or_fifo_account_is_refused_with_the_reason(make_world, kind, reason):
    world = make_world(account={kind: True}, signal=FOLLOWS)

    with pytest.raises(InputError, match=reason):
        world.start()


def test_a_dry_run_follows_the_real_accounts_program_on_paper(follow):
    world, program = follow(is_dry=True)
    original = program.open(lots=0.02, stop=1.0981)
    world.wait(1, polls=2)
    (copy,) = world.paper.positions.values()
    program.close(original, 0.01)
    world.wait(1)
    assert [held.lots for held in world.paper.positions.values()] == [0.12]

    program.close(original)
    world.wait(1)
    assert (world.paper.positions, world.sent, copy.stop) == ({}, [], 1.0981)


def test_the_model_starts_from_the_accounts_history_and_finishes_an_open_trade(make_world):
    world = make_world(signal=FOLLOWS)
    program = ExpertAdvisor(world.books)
    for _ in range(3):
        world.next_bar()
        program.close(program.open(stop=1.09))
    original = program.open()
    world.next_bar(2)
    world.start()
    world.wait(1)
    assert (world.model.labels, world.events()) == (3, [])

    program.close(original)
    world.next_bar()
    assert world.model.labels == 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"signal": {"kind": "expert"}}, "needs the Expert Advisor's magic number"),
        ({"service": {"magic": PROGRAM}}, "both have the magic number.*Check signal.magic"),
        ({"markets": TWO_PROGRAMS}, "give each program its own timeframe"),
        ({"risk": {"trail_atr": 2}}, "cannot also use risk.trail_atr"),
        ({"markets": [{"symbol": "A", "timeframe": t} for t in ("H1", "M5")]}, "twice"),
    ],
)
def test_settings_that_cannot_follow_a_program_are_refused(settings, message):
    usual = {"signal": FOLLOWS, "markets": [{"symbol": "EURUSD", "timeframe": "H1"}]}

    with pytest.raises(ValueError, match=message):
        Settings.model_validate(usual | settings)


# When things go wrong


def before_call(world, name, action, skipping=0):
    """Do something in mid-poll, once, just before a call to the terminal."""
    calls = iter([None] * skipping + [action])
    world.faults.before_call = lambda call: call == name and (next(calls, None) or bool)()


def switch_account(world):
    world.terminal.books = world.exchange.open_account(login=2)


def test_a_part_close_that_the_server_only_claims_is_reported_and_repeated(follow):
    world, program = follow()
    original, copy = entered(world, program, lots=0.04, stop=1.0981)
    world.next_order(fills=0)
    program.close(original, 0.01)
    world.wait(5, polls=2)
    assert world.logged("part_not_closed")[0]["position_id"] == copy.id

    world.wait(600)
    assert copy.lots == 0.18


def test_a_part_close_that_fills_in_pieces_is_not_topped_up(follow):
    world, program = follow()
    original, copy = entered(world, program, lots=0.04, stop=1.0981)
    world.next_order(10008, fills=0.5)
    program.close(original, 0.01)
    world.wait(1, polls=20)

    assert copy.lots == 0.21


def test_a_part_close_waits_for_a_full_disk_so_that_a_restart_cannot_double_it(follow, monkeypatch):
    def fail(*_):
        raise StorageError("The disk is full.")

    world, program = follow()
    original, copy = entered(world, program, lots=0.04, stop=1.0981)
    world.next_order(retcode=None, after=30)
    program.close(original, 0.01)
    for write in ("set_instructions", "update_order"):
        monkeypatch.setattr(world.journal, write, fail)
    world.wait(1)
    world.kill()
    world.start()
    world.wait(10, polls=80)

    assert copy.lots == 0.18
    assert "journal" in world.logged("part_not_closed")[0]["message"]


def test_two_entries_that_are_both_refused_at_first_are_both_tried_again(follow):
    world, program = follow()
    world.next_order(10024, fills=0), world.next_order(10024, fills=0)
    program.open(), program.open(SELL)
    world.wait(3, polls=3)

    assert [held.side for held in copies(world)] == [BUY, SELL]


@pytest.mark.parametrize("reason", ["not_following", "late"])
def test_a_refused_copy_is_not_tried_again_once_it_could_not_be_made_afresh(follow, reason):
    world, program = follow()
    _, first = entered(world, program)
    world.next_order(10024, fills=0)
    second = program.open(SELL, lots=0.02)
    world.wait(1)
    program.close(second if reason == "late" else first, 0.01)
    world.wait(3, polls=3)

    assert copies(world) == [first]
    assert world.logged("retry_dropped")[0]["reason"] == reason


@pytest.mark.parametrize("closed", [0.01, 0.02])
def test_an_entry_is_not_copied_if_only_the_list_shows_that_some_of_it_has_closed(follow, closed):
    world, program = follow()
    original = program.open(lots=0.02)
    world.exchange.wait(4)
    program.close(original, closed)
    world.faults.history_delay = 3
    world.wait(1, polls=4)

    assert (world.reasons, world.sent) == (["late"], [])


def test_entering_again_after_a_loss_is_no_adding_to_it_though_the_history_lags(follow):
    world, program = follow(risk={"max_positions": 1})
    first, _ = entered(world, program)
    world.quote(1.0996, 1.0997)
    world.wait(30)
    world.faults.history_delay = 4
    program.close(first), program.open()
    world.wait(1, polls=9)

    assert world.reasons == ["accepted", "accepted"]


@pytest.mark.parametrize("looks", range(3))
def test_a_program_that_reverses_in_mid_poll_is_copied_although_one_copy_is_the_limit(
    follow, looks
):
    def reverse():
        program.close(original)
        program.open(SELL)

    world, program = follow(risk={"max_positions": 1})
    original, _ = entered(world, program)
    before_call(world, "positions_get", reverse, skipping=looks)
    world.wait(1, polls=2)

    assert world.reasons == ["accepted", "accepted"]
    assert [held.side for held in copies(world)] == [SELL]


@pytest.mark.parametrize("trouble", ["the call fails", "the account switches", "a misdated quote"])
def test_an_old_entry_gets_its_first_stop_whatever_goes_wrong_as_it_is_read(follow, trouble):
    world, program = follow(gate={"threshold": "break_even"})
    world.stop()
    original = program.open(stop=1.0981)
    program.modify(original, stop=1.099)
    world.wait(100)
    if trouble == "the call fails":
        world.faults.failing.add("history_orders_get")
    elif trouble == "a misdated quote":
        world.terminal.misstamp_quote("EURUSD", by=-600)
    world.launch()
    if trouble == "the account switches":
        world.service.step()
        before_call(world, "history_orders_get", lambda: switch_account(world))
    world.wait(0, polls=3)
    world.terminal.books, world.faults.failing = world.books, set()
    world.wait(1, polls=3)

    assert world.journal.signal(world.event("signal")["signal_id"]).plan.stop_level == 1.0981


def test_a_copy_is_not_closed_by_the_list_of_another_account(follow):
    world, program = follow()
    _, copy = entered(world, program)
    for _ in range(2):
        before_call(world, "positions_get", lambda: switch_account(world), skipping=1)
        world.wait(5)
        world.terminal.books = world.books
    world.wait(1, polls=2)

    assert copies(world) == [copy]


def test_a_copy_outlasts_a_rollover_that_takes_the_original_off_the_list(follow):
    world, program = follow()
    original, copy = entered(world, program)
    world.wait(100)
    world.faults.position_delay = 60
    world.books.roll_over(original)
    world.wait(10, polls=8)

    assert copies(world) == [copy]


def test_copies_follow_the_list_while_the_history_cannot_be_read(follow):
    world, program = follow()
    (first, _), (second, copy) = entered(world, program), entered(world, program)
    world.faults.failing.add("history_deals_get")
    program.close(first), program.modify(second, stop=1.099)
    world.wait(1, polls=5)

    assert (copies(world), copy.stop) == ([copy], 1.099)


def test_a_stop_that_follows_the_price_up_in_mid_poll_is_not_taken_as_passed(follow):
    def rise():
        world.exchange.set_price("EURUSD", 1.102)
        program.modify(original, stop=1.101)

    world, program = follow()
    original, copy = entered(world, program)
    before_call(world, "positions_get", rise)
    world.wait(1, polls=2)

    assert (copies(world), copy.stop) == ([copy], 1.101)


def test_a_touch_counts_although_the_bot_has_just_undone_it(follow):
    world, program = follow()
    original, copy = entered(world, program)
    program.modify(original, stop=1.099)
    world.wait(1)
    program.modify(copy, stop=1.09)
    world.wait(1)

    assert (copy.stop, len(world.logged("not_following"))) == (1.099, 1)


def test_a_touch_counts_on_a_copy_that_is_due_to_close(follow):
    world, program = follow()
    original, copy = entered(world, program)
    world.faults.algo_trading = False
    program.close(original), program.modify(copy, stop=1.099)
    world.wait(1)

    assert world.logged("not_following")


@pytest.mark.parametrize("level", [{"stop": 1.099}, {"target": 1.105}])
def test_a_touch_counts_on_a_copy_that_closes_in_the_same_poll(follow, level):
    world, program = follow()
    _, copy = entered(world, program)
    program.modify(copy, **level)
    world.ask("flatten")
    world.wait(1)

    assert (copies(world), len(world.logged("not_following"))) == ([], 1)


def test_a_program_that_trails_every_position_to_one_level_has_touched_the_copy(follow):
    world, program = follow()
    for position in entered(world, program, stop=1.0981):
        program.modify(position, stop=1.099)
    world.wait(1)

    assert world.logged("not_following")


def test_a_bar_that_ends_in_mid_poll_is_not_judged_by_what_the_program_held_before(follow):
    def close_and_stall():
        program.close(original)
        world.exchange.next_bar()

    bars = scripted()
    bars["low"][HISTORY + 4] = 1.097
    world, program = follow(bars=bars, gate={"threshold": "break_even"})
    original = program.open(stop=1.0981)
    world.wait(1)
    world.exchange.next_bar()
    before_call(world, "copy_rates_from_pos", close_and_stall, skipping=1)
    world.wait(1, polls=3)

    assert world.event("labelled")["r"] > -0.5


def test_the_programs_own_result_counts_lots_that_closed_before_it_was_seen(follow):
    world, program = follow()
    world.faults.history_delay = 10
    original = program.open(lots=0.02, stop=1.0981)
    program.close(original, 0.01)
    world.wait(1)
    program.close(original)
    world.wait(20)

    (alone,) = world.journal.program_positions(world.model.market.model_id)
    assert (alone.lots, alone.r) == (0.02, pytest.approx(-10 / 200))


def test_hours_offline_do_not_count_toward_giving_up_a_position(follow):
    world, program = follow()
    original, _ = entered(world, program)
    world.faults.history_delay = 10 * 3600
    program.close(original)
    world.wait(1)
    world.terminal.lose_broker()
    world.next_bar(7)
    world.terminal.regain_broker()
    world.wait(1, polls=3)
    world.faults.history_delay = 0
    world.wait(1)

    assert world.journal.program_positions(world.model.market.model_id)[0].profit == -0.1


@pytest.mark.parametrize("has_closed", [False, True])
def test_an_entry_that_the_broker_cancels_is_given_up_with_a_warning(follow, has_closed):
    world, program = follow(gate={"threshold": "break_even"})
    original = program.open()
    world.wait(1)
    program.close(original) if has_closed else world.books.positions.clear()
    world.wait(1)
    deals = world.books.deals_of(original.id)
    cancelled = make(TradeDeal, **deals[0]._asdict() | {"type": mt5.DEAL_TYPE_BUY_CANCELED})
    world.books.deals[world.books.deals.index(deals[0])] = deals[0] = cancelled
    world.next_bar(8)

    assert (len(world.logged("shadow_dropped")), world.events("labelled")) == (1, [])


def test_a_model_that_comes_back_does_not_score_the_entries_of_its_retirement(follow):
    world, program = follow(gate={"threshold": "break_even"})
    first = program.open()
    world.wait(1)
    old = world.model.market.model_id
    world.restart(risk={"stop_atr": 3})
    program.open(SELL)
    world.next_bar()
    program.close(first)
    world.next_bar()
    world.restart(risk={})
    world.wait(1)

    assert [signal.program_position for signal in world.journal.signals(old)] == [first.id]
