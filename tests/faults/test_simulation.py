"""The simulation passes, replays from its seed, and catches faults put in on purpose."""

import re
from contextlib import nullcontext
from dataclasses import replace

import pytest

from bot.broker import replies
from bot.broker.adapter import Broker
from bot.cli import wiring
from bot.decision.limits import LossMarks
from bot.execution import executor, exits, matching, order_builder, pricing, session
from bot.execution.clock import ServerClock
from bot.execution.entry import SignalAge
from bot.execution.exits import ExitSender
from bot.execution.open_risk import OpenRisk
from bot.live.exits import watcher
from bot.live.levels import LevelWatch
from bot.live.models.model import Model
from bot.live.service import Service
from bot.paper import prices
from bot.paper import terminal as paper_terminal
from bot.paper.terminal import PaperTerminal
from tests.faults.dry_run import DrySimulation
from tests.faults.simulation import attempt, simulate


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
    patch.setattr(exits, "_must_tighten", lambda o, held: o.rule_stop not in (None, held.stop))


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
        (leave_a_position_without_its_stop, "guarantee 3: .* has no stop", 6),
        (take_a_joined_position_for_our_own, "guarantee 4", 5),
        (trade_on_any_account, "guarantee 7", 1),
        (send_however_long_the_host_stalled, "guarantee 5: .* was late", 0),
        (count_no_open_positions, r"limits: .* joined \d positions", 0),
        (count_no_open_risk, "limits: .* open risk", 12),
        (trade_past_the_daily_loss, "limits: .*% down", 15),
        (leave_no_room_for_open_stops, "limits: .* could", 27),
        (size_the_first_order_with_no_commission, "guarantee 3: .* risked", 0),
        (take_r_from_the_fill, "R: ", 0),
        (age_a_signal_from_its_bars_stamp, "age: .* called late", 42),
        (wait_for_a_rejected_order, "orders: .* still waited for", 21),
        (believe_any_quotes_date, "limits: .*% down", 12),
        (undo_a_tighter_stop_set_by_hand, "guarantee 3: .* loosened", 2),
        (drop_the_target_as_the_stop_moves, "guarantee 3: .* target changed", 2),
        (watch_no_exits_while_paused, "guarantee 9: .* is due to close", 4),
        (keep_quiet_about_a_failed_close, "guarantee 9: .* no failure was logged", 2),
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
    seeds = [likely_seed, *range(40)]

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
    results = (attempt(seed, DrySimulation) for seed in range(0, 18, 3))

    assert any(re.search(f"Broken: {caught_as}", str(result)) for result in results)
