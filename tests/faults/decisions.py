"""Lives through a model's trade log with a learner of our own: guarantees 5 and 6."""

import pytest

from bot.learning.online_filter import Candidate
from bot.market.timeframes import HOUR, iso
from tests.faults.rules import check


def check_signals(rules, events, bars_watched, bars_skipped):
    """`bars_watched` are those at whose open the model surely ran, or later caught up."""
    seen = {event["bar_time"]: _side(event) for event in events if event["event"] == "signal"}
    check(5, list(seen) == sorted(seen), "signals came out of order")
    for bar in range(1, len(rules.time)):
        time = iso(rules.time[bar - 1])
        if time not in seen and (bar not in bars_watched or time in bars_skipped):
            continue
        at_open = rules.value("side", bar - 1)
        reached = [rules.bar_reaches(side, bar) for side in (1, -1)]
        if abs(at_open) > 0:
            check(5, seen.get(time) == at_open, f"the signal of {time} differs")
        elif side := seen.get(time):
            check("levels", reached[side < 0].perhaps, f"{time} gave a signal that was not reached")
        elif bar + 1 in bars_watched:
            is_reached = any(each.surely for each in reached)
            check("levels", not is_reached, f"the level of {time} was reached, and is not logged")


def replay(rules, bars, events, journal, handled):
    """Return the learner that the labels make, having checked each signal's score on the way.

    `handled` says when the bot logged each bar, by which time it had scored that bar's levels.
    """
    market = rules.market
    found = market.strategy.find_signals(bars)
    rows = {(iso(found.bar_time[row]), found.side[row]): row for row in range(len(found))}
    sieve, latest_exit, earlier = market.new_filter(), "", []
    for event in events:
        features = [*event.get("features", {}).values()]
        if features:
            break_even = journal.signal(event["signal_id"]).break_even
            told = Candidate(features, break_even, event["cost_r"], event["overlap"])
        if event["event"] == "labelled":
            if "buy_at" in rules.columns:
                earlier.append((event, _copy(market, sieve)))
            sieve.learn(told, event["label"], event["r"], event["probability"])
            latest_exit = max(latest_exit, event["exit_time"])
        elif event["event"] == "signal":
            row = rows[event["bar_time"], _side(event)]
            opens, learners = rules.time[found.bar[row] + 1], [sieve]
            known_until = opens
            if rules.level(_side(event), found.bar[row] + 1):  # scored before it is reached
                scored = handled.get(event["bar_time"], event["timestamp"])
                learners += [
                    state
                    for label, state in earlier
                    if label["exit_time"] >= iso(opens) or label["timestamp"] > scored
                ]
                known_until += HOUR
            check(5, latest_exit < iso(known_until), f"hindsight in {event}")
            is_true = features == pytest.approx(found.features[row], abs=1e-6)
            check(5, is_true, f"features of {event}")
            scores = [each.score(told).probability for each in learners]
            check(6, event["probability"] in scores, f"another model: {event}")
    return sieve.learner


def _copy(market, sieve):
    copy = market.new_filter()
    copy.restore(sieve.learner.state(), sieve.labels)
    return copy


def _side(event):
    return 1 if event["side"] == "buy" else -1
