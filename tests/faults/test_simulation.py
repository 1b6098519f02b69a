"""The simulation passes, replays from its seed, and catches faults put in on purpose."""

import re
from dataclasses import replace

import pytest

from bot.broker import replies
from bot.broker.adapter import Broker
from bot.decision.limits import LossMarks
from bot.execution import executor, matching, order_builder, pricing, session
from bot.execution.clock import ServerClock
from bot.execution.entry import SignalAge
from bot.execution.exits import ExitSender
from bot.execution.open_risk import OpenRisk
from bot.live.models.model import Model
from tests.faults.simulation import attempt, simulate


def test_a_seed_replays_exactly(tmp_path):
    counts = [simulate(3, keep=tmp_path / run) for run in "ab"]

    assert counts[0] == counts[1]
    assert min(counts[0][what] for what in ("kills", "mishaps", "deals", "shadow")) > 0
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
        for _, features, label in journal.lessons(start, after=model.labels - 1):
            model.learner.learn(features, label)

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


@pytest.mark.parametrize(
    ("fault", "caught_as", "likely_seed"),
    [
        (resend_after_a_time_out, "guarantee 1: .* filled more than once", 12),
        (label_from_the_exit_deal_alone, r"guarantee 2: #\d+ made", 0),
        (learn_a_label_twice_after_a_restart, "guarantee 6", 0),
        (leave_a_position_without_its_stop, "guarantee 3: .* has no stop", 2),
        (take_a_joined_position_for_our_own, "guarantee 4", 7),
        (trade_on_any_account, "guarantee 7", 3),
        (send_however_long_the_host_stalled, "guarantee 5: .* was late", 0),
        (count_no_open_positions, r"limits: .* joined \d positions", 0),
        (count_no_open_risk, "limits: .* open risk", 4),
        (trade_past_the_daily_loss, "limits: .*% down", 5),
        (leave_no_room_for_open_stops, "limits: .* could", 9),
        (size_the_first_order_with_no_commission, "guarantee 3: .* risked", 0),
        (take_r_from_the_fill, "R: ", 0),
        (age_a_signal_from_its_bars_stamp, "age: .* called late", 14),
        (wait_for_a_rejected_order, "orders: .* still waited for", 7),
        (believe_any_quotes_date, "limits: .*% down", 4),
    ],
)
def test_the_simulation_catches(monkeypatch, fault, caught_as, likely_seed):
    """A change to the bot's calls changes each seed's story. Another seed is then looked for."""
    fault(monkeypatch)
    seeds = [likely_seed, *range(40)]

    assert any(re.search(f"Broken: {caught_as}", str(attempt(seed))) for seed in seeds)
