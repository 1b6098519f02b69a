"""The simulation passes, replays from its seed, and catches faults put in on purpose."""

import re
from contextlib import nullcontext
from dataclasses import replace
from itertools import filterfalse

import pytest

from bot.broker import convert, replies
from bot.broker.adapter import Broker
from bot.cli import wiring
from bot.decision.limits import LossMarks
from bot.execution import executor, exits, matching, order_builder, part_closes, pricing, session
from bot.execution.clock import ServerClock
from bot.execution.entry import CopyAge, SignalAge
from bot.execution.exits import ExitSender
from bot.execution.open_risk import OpenRisk
from bot.execution.part_closes import PartCloses
from bot.fills import copies
from bot.live.exits import positions, watcher
from bot.live.expert import copy_exits
from bot.live.expert import runner as expert_runner
from bot.live.expert.copy_exits import CopyWatcher
from bot.live.expert.program import ProgramView
from bot.live.levels import LevelWatch
from bot.live.models.model import Model
from bot.live.service import Service
from bot.paper import prices
from bot.paper import terminal as paper_terminal
from bot.paper.terminal import PaperTerminal
from tests.expert_advisor import PROGRAM
from tests.faults.seeds import attempt, follows_a_program, simulate


def test_a_seed_replays_exactly(tmp_path):
    counts = [simulate(13, keep=tmp_path / run) for run in "ab"]

    assert counts[0] == counts[1]
    assert min(counts[0][what] for what in ("kills", "mishaps", "stop_moved", "shadow")) > 0
    logs = [(tmp_path / run / "logs" / "trades.jsonl").read_bytes() for run in "ab"]
    assert logs[0] == logs[1]


def resend_after_a_time_out(patch):
    patch.setitem(replies._CODES[replies.OrderStatus.RETRY], 10012, "timed out")


def label_from_the_exit_deal_alone(patch):
    sum_up = matching.closed_by

    def last_deal_only(order, deals):
        closed = sum_up(order, deals)
        return closed and replace(closed, profit=deals[-1].net)

    patch.setattr(matching, "closed_by", last_deal_only)


def learn_a_label_twice_after_a_restart(patch):
    replay = Model.replay

    def overlapping(model, journal, start, saved=None):
        replay(model, journal, start, saved)
        for _, *lesson in journal.lessons(start, after=model.labels - 1):
            model.filter.learn(*lesson)
            model.filter.labels -= 1

    patch.setattr(Model, "replay", overlapping)


def leave_a_position_without_its_stop(patch):
    patch.setattr(ExitSender, "protect_or_close", lambda *_: None)


def take_a_joined_position_for_our_own(patch):
    patch.setattr(matching, "why_void", lambda *_: None)


def trade_on_any_account(patch):
    patch.setattr(session, "account_refusal", lambda *_: None)


def send_however_long_the_host_stalled(patch):
    patch.setattr(SignalAge, "lateness", lambda *_: None)
    patch.setattr(executor, "FRESH_SECONDS", float("inf"))


def count_no_open_positions(patch):
    patch.setattr(pricing, "entry_refusal", lambda of_market, *_: of_market)


def count_no_open_risk(patch):
    patch.setattr(order_builder, "open_risk", lambda *_: OpenRisk())


def trade_past_the_daily_loss(patch):
    patch.setattr(LossMarks, "halt", lambda *_: None)
    patch.setattr(LossMarks, "lack_of_room", lambda *_: None)


def leave_no_room_for_open_stops(patch):
    whole = order_builder.open_risk
    patch.setattr(order_builder, "open_risk", lambda *args: whole(*args)._replace(from_now=0.0))


def size_the_first_order_with_no_commission(patch):
    whole = pricing.Pricer._commission
    patch.setattr(pricing.Pricer, "_commission", lambda *args: (whole(*args)[0], 0.0))


def take_r_from_the_fill(patch):
    sum_up = matching.closed_by
    patch.setattr(
        matching, "closed_by", lambda o, deals: sum_up(replace(o, price=o.filled_price), deals)
    )


def age_a_signal_from_its_bars_stamp(patch):
    patch.setattr(SignalAge, "_look_for_a_late_open", lambda *_: None)


def wait_for_a_rejected_order(patch):
    patch.setattr(Broker, "unfilled_end", lambda *_: None)


def believe_any_quotes_date(patch):
    patch.setattr(ServerClock, "_gap", lambda *_: 0.0)


def undo_a_tighter_stop_set_by_hand(patch):
    patch.setattr(exits, "_levels_wanted", lambda o, held: (o.rule_stop or held.stop, held.target))


def drop_the_target_as_the_stop_moves(patch):
    protect = Broker.protect

    def stop_only(broker, held, stop, target):
        return protect(broker, held, stop, 0.0 if held.stop and held.target else target)

    patch.setattr(Broker, "protect", stop_only)


def watch_no_exits_while_paused(patch):
    review = Service._review_exits
    patch.setattr(
        Service, "_review_exits", lambda self, *args: self._halts.pause or review(self, *args)
    )


def keep_quiet_about_a_failed_close(patch):
    patch.setattr(ExitSender, "_report_unclosed", lambda *_: None)


def follow_positions_with(patch, change):
    find = watcher.find_exits
    patch.setattr(
        watcher,
        "find_exits",
        lambda prices, plans, *args, **named: find(prices, change(plans), *args, **named),
    )


def trail_too_far_behind(patch):
    follow_positions_with(patch, lambda plans: replace(plans, to_trail=plans.to_trail * 1.02))


def trail_too_close(patch):
    follow_positions_with(patch, lambda plans: replace(plans, to_trail=plans.to_trail * 0.98))


def leave_a_bar_early(patch):
    follow_positions_with(patch, lambda plans: replace(plans, max_bars=plans.max_bars - 1))


def enter_before_the_level(patch):
    patch.setattr(LevelWatch, "touched", lambda watch, *_: watch.entries[0])


def forget_a_level_passed_unseen(patch):
    patch.setattr(LevelWatch, "reached_in", lambda *_: None)


@pytest.mark.parametrize(
    ("fault", "caught_as", "likely_seed"),
    [
        (resend_after_a_time_out, "guarantee 1: .* filled more than once", 36),
        (label_from_the_exit_deal_alone, r"guarantee 2: #\d+ made", 0),
        (learn_a_label_twice_after_a_restart, "guarantee 6", 0),
        (leave_a_position_without_its_stop, "guarantee 3: .* has no stop", 8),
        (take_a_joined_position_for_our_own, "guarantee 4", 5),
        (trade_on_any_account, "guarantee 7", 1),
        (send_however_long_the_host_stalled, "guarantee 5: .* was late", 0),
        (count_no_open_positions, r"limits: .* joined \d positions", 0),
        (count_no_open_risk, "limits: .* open risk", 12),
        (trade_past_the_daily_loss, "limits: .*% down", 15),
        (leave_no_room_for_open_stops, "limits: .* could", 27),
        (size_the_first_order_with_no_commission, "guarantee 3: .* risked", 0),
        (take_r_from_the_fill, "R: ", 0),
        (age_a_signal_from_its_bars_stamp, "age: .* called late", 40),
        (wait_for_a_rejected_order, "orders: .* still waited for", 21),
        (believe_any_quotes_date, "limits: .*% down", 12),
        (undo_a_tighter_stop_set_by_hand, "guarantee 3: .* loosened", 5),
        (drop_the_target_as_the_stop_moves, "guarantee 3: .* target changed", 1),
        (watch_no_exits_while_paused, "guarantee 9: .* is due to close", 4),
        (keep_quiet_about_a_failed_close, "guarantee 9: .* no failure was logged", 0),
        (trail_too_far_behind, "trailing: .* (has its stop at|was never sent)", 13),
        (trail_too_close, "trailing: .* tighter than", 13),
        (leave_a_bar_early, "guarantee 9: .* without cause", 28),
        (enter_before_the_level, "levels: .* short of", 7),
        (forget_a_level_passed_unseen, "levels: .* is not logged", 7),
    ],
)
def test_the_simulation_catches(monkeypatch, fault, caught_as, likely_seed):
    """A change to the bot's calls changes each seed's story. Another seed is then looked for."""
    fault(monkeypatch)
    seeds = [likely_seed, *filterfalse(follows_a_program, range(60))]

    assert any(re.search(f"Broken: {caught_as}", str(attempt(seed))) for seed in seeds)


def send_a_copy_twice(patch):
    send = Broker.send
    patch.setattr(Broker, "send", lambda *args: send(*args) and send(*args))


def copy_however_late(patch):
    patch.setattr(CopyAge, "lateness", lambda *_: None)


def copy_however_far_the_price_ran(patch):
    patch.setattr(order_builder, "price_run_refusal", lambda *_: None)


def copy_a_grid(patch):
    patch.setattr(expert_runner, "adds_to_a_loser", lambda *_: False)


def overlook_a_moved_level(patch):
    patch.setattr(positions, "moved_levels", lambda *_: ())


def take_any_second_entry_for_a_grid(patch):
    patch.setattr(expert_runner, "adds_to_a_loser", lambda _, earlier, atr: bool(earlier))


def follow_trades_made_by_hand(patch):
    deal = convert.deal
    patch.setattr(convert, "deal", lambda raw: replace(deal(raw), magic=raw.magic or PROGRAM))


def manage_the_programs_position(patch):
    send_for = Broker._send_for

    def for_the_oldest(broker, held, request):
        oldest = next(each for each in broker.positions() if each.symbol == held.symbol)
        return send_for(broker, oldest, request)

    patch.setattr(Broker, "_send_for", for_the_oldest)


def ignore_the_programs_stop_and_target(patch):
    patch.setattr(copy_exits, "_with_levels_of", lambda _, order: order)


def stay_when_the_program_leaves(patch):
    share_left = CopyWatcher._share_left
    patch.setattr(CopyWatcher, "_share_left", lambda *args: share_left(*args) or 1.0)


def ignore_a_part_close(patch):
    patch.setattr(PartCloses, "attend", lambda *_: None)


def repeat_a_part_close_that_is_in_doubt(patch):
    patch.setattr(part_closes, "SEARCH_SECONDS", 0)


def miss_the_trades_that_closed_unseen(patch):
    times = ProgramView.entry_times
    patch.setattr(
        ProgramView, "entry_times", lambda v: {k: t for k, t in times(v).items() if k in v.listed}
    )


def teach_the_programs_own_result(patch):
    ending = copies._ending
    patch.setattr(copies, "_ending", lambda prices, trade, to_stop: ending(prices, trade, 1.0))


def charge_a_shadow_copy_no_swap(patch):
    patch.setattr(copies, "swap_nights", lambda *_: 0)


@pytest.mark.parametrize(
    ("fault", "caught_as", "likely_seed"),
    [
        (send_a_copy_twice, "guarantee 1: .* already has a copy", 2),
        (copy_however_late, "guarantee 5: .* was late", 2),
        (copy_however_far_the_price_ran, "copies: .* price had run", 2),
        (copy_a_grid, "following: .* added to a loser", 2),
        (overlook_a_moved_level, "following: .* was given the level", 2),
        (take_any_second_entry_for_a_grid, "following: .* without cause", 2),
        (follow_trades_made_by_hand, "guarantee 4: .* not the program's", 2),
        (manage_the_programs_position, "guarantee 4: .* was touched", 2),
        (ignore_the_programs_stop_and_target, "copies: .* never sent the stop", 2),
        (stay_when_the_program_leaves, "guarantee 9: .* is due to close", 2),
        (ignore_a_part_close, "guarantee 9: .* close in part", 2),
        (repeat_a_part_close_that_is_in_doubt, "copies: .* lots in parts", 14),
        (miss_the_trades_that_closed_unseen, "guarantee 2: .* was missed", 2),
        (teach_the_programs_own_result, "R: the shadow", 2),
        (charge_a_shadow_copy_no_swap, "R: the shadow", 2),
    ],
)
def test_the_simulation_of_a_program_catches(monkeypatch, fault, caught_as, likely_seed):
    fault(monkeypatch)
    seeds = [likely_seed, *filter(follows_a_program, range(240))]

    assert any(re.search(f"Broken: {caught_as}", str(attempt(seed))) for seed in seeds)


def give_a_dry_run_the_terminal_itself(patch):
    patch.setattr(session, "account_refusal", lambda *_: None)
    patch.setattr(wiring, "_broker", lambda s, mt5, *_: nullcontext(Broker(mt5, s.terminal)))


def pass_paper_orders_on(patch):
    fill = PaperTerminal.order_send

    def fill_and_send(paper, request):
        paper._terminal.order_send(request)
        return fill(paper, request)

    patch.setattr(paper_terminal, "ReadOnlyTerminal", lambda mt5: mt5)
    patch.setattr(PaperTerminal, "order_send", fill_and_send)


def see_only_the_quotes_that_are_polled(patch):
    patch.setattr(prices, "first_exit", lambda *_: None)


@pytest.mark.parametrize(
    ("fault", "caught_as"),
    [
        (give_a_dry_run_the_terminal_itself, "guarantee 10"),
        (pass_paper_orders_on, "guarantee 10: a request reached the terminal"),
        (see_only_the_quotes_that_are_polled, "paper: "),
    ],
)
def test_the_simulation_of_dry_runs_catches(monkeypatch, fault, caught_as):
    fault(monkeypatch)
    results = (attempt(seed, is_dry=True) for seed in range(0, 18, 3))

    assert any(re.search(f"Broken: {caught_as}", str(result)) for result in results)
