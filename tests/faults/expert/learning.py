"""Holds what a model was told of a program to the books: guarantees 2, 4, 5 and 6."""

import pytest

from bot.learning.online_filter import Candidate
from bot.market.timeframes import HOUR, iso
from tests.faults.expert.shadows import Shadow
from tests.faults.rules import check, net
from tests.faults.simulation import LONGEST_DELAY

ROUNDING = 2  # of the commission of a lot, when it is read from deals of 0.01 lots


def replay(rules, feed, events, journal, originals):
    """Return the learner that the labels make, having checked each signal's score on the way."""
    sieve, latest_exit = rules.market.new_filter(), ""
    for event in events:
        if event["event"] not in ("signal", "labelled"):
            continue
        original, signal = originals[event["program_position"]], journal.signal(event["signal_id"])
        features = [*event["features"].values()]
        told = Candidate(features, signal.break_even, event["cost_r"], event["overlap"])
        if event["event"] == "labelled":
            sieve.learn(told, event["label"], event["r"], event["probability"])
            latest_exit = max(latest_exit, event["exit_time"])
            continue
        shown = (original.time + LONGEST_DELAY) // HOUR * HOUR  # the bar by which it could be seen
        check(5, latest_exit < iso(shown), f"hindsight in {event}")
        bars = feed.bars[: original.bar]
        true = rules.market.strategy.describe(bars, [len(bars) - 1], [original.side])
        is_true = features == pytest.approx(true.features[0], abs=1e-6)
        check(5, is_true and signal.bar_time == true.bar_time[0], f"features of {event}")
        check(6, event["probability"] == sieve.score(told).probability, f"another model: {event}")
    return sieve.learner


def first_levels(signal, original):
    """Return the program's stop and target as the signal has them, if it did begin with those."""
    side, price, plan = original.side, original.price, signal.plan
    true = {
        (
            stop if stop and side * (price - stop) > 0 else None,
            target if target and side * (target - price) > 0 else None,
        )
        for stop, target in original.first_levels
    }
    levels = plan.stop_level, plan.target_level
    check("copies", levels in true, f"{signal.id} has the levels {levels}, not those of {true}")
    return levels


def check_labels(rules, listing, events, journal, originals, counts):
    """Each signal is an entry of the program, and has one label."""
    labels = {event["signal_id"]: event for event in events if event["event"] == "labelled"}
    signals = [event for event in events if event["event"] == "signal"]
    numbers = [event["program_position"] for event in signals]
    check(4, originals.keys() >= set(numbers), "it learned from a position not the program's")
    check(2, len(set(numbers)) == len(numbers), "an entry of the program gave two signals")
    for event in signals:
        signal, original = journal.signal(event["signal_id"]), originals[event["program_position"]]
        check(2, label := labels.get(signal.id), f"{signal.id} has no label")
        check(2, label["label"] == label["r"], f"it was taught another result: {label}")
        stop, _ = first_levels(signal, original)
        shadow = Shadow(original, rules, listing, stop, _commission(signal, rules, listing))
        if label["source"] == "shadow":
            ways = shadow.results()
            is_true = any(least - 1e-4 < label["r"] < most + 1e-4 for least, most in ways)
            check("R", is_true, f"the shadow {signal.id} made {label['r']}, not one of {ways}")
            is_decided = max(most for _, most in ways) - min(least for least, _ in ways) < 1e-4
            counts["shadow copies with " + ("one result" if is_decided else "a choice")] += 1
        if (alone := journal.program_position(signal.id)).exit_time is not None:
            made = sum(map(net, original.deals))
            r = made / (shadow.distance * original.lots * listing.lot_value)
            is_true = (alone.profit, alone.r) == pytest.approx((made, r), abs=1e-4)
            check("R", is_true, f"the program made {made}, or {r} R: {alone}")


def _commission(signal, rules, listing):
    """Return it as a price move. Unless the settings give it, the bot reads it from the deals."""
    charged, given = (
        signal.plan.commission * listing.lot_value,
        rules.market.costs.commission_per_lot,
    )
    least, most = (0, listing.commission_per_lot + ROUNDING) if given is None else (given, given)
    check("R", least - 1e-6 < charged < most + 1e-6, f"{signal.id} pays {charged} a lot")
    return signal.plan.commission
