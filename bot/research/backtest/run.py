"""The service's decisions over a whole history, looping over signals rather than bars."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from bot.decision.labels import label_trade
from bot.decision.planning import Opinion
from bot.fills.shadow import Plan
from bot.learning.gate import Skip
from bot.learning.metrics import max_drawdown_percent, score_model, score_trades
from bot.market.timeframes import iso
from bot.research.backtest.account import BALANCE, Ledger, Position
from bot.research.course import Course
from bot.research.pupil import Pupil
from bot.strategy.signals import Signal

# Moments count bars. The signal of bar `i - 1` is scored at `i`, and is followed by these.
_AT_OPEN = 0.25  # the label of a position that a gap closed as bar `i` opened
_WITHIN = 0.5  # the other labels that bar `i` decided


class Result(NamedTuple):
    """A label, the moment at which it is learned, and the trade's result and exit time."""

    moment: float
    label: float
    r: float
    exit_time: int
    r_if_target: float | None = None  # if its last bar reached both levels


class Decision(NamedTuple):
    """`result` is None if the bars end before the signal has its label."""

    bar: int
    signal: Signal
    opinion: Opinion
    action: Position | Skip
    result: Result | None


@dataclass(frozen=True)
class Filtered:
    decisions: list[Decision]
    ledger: Ledger
    pupil: Pupil


def run_unfiltered(course: Course) -> Ledger:
    """Trade every signal that the guards allow, as `gate.threshold: 0` does."""
    ledger = Ledger(course)
    for index, signal in course.signals.items():
        ledger.advance(index + 1)
        ledger.trade(index + 1, signal, course.plans[index])
    ledger.advance(course.last)
    return ledger


def run_filtered(course: Course, detailed: bool = False) -> Filtered:
    """Trade the signals that the gate passes. Only a `detailed` run can give its trade events."""
    ledger, pupil = Ledger(course), Pupil(course.market, detailed)
    decisions: dict[int, Decision] = {}

    def finish(index: int, result: Result | None) -> None:
        if result:
            _, signal, opinion, action, _ = decisions[index]
            decisions[index] = Decision(index, signal, opinion, action, result)
            pupil.expect(result.moment, index, signal, opinion.probability, result.label)

    def advance(to: int) -> None:
        for position in ledger.advance(to):
            index = position.entry_index - 1
            finish(index, _real_result(course, course.plans[index], position))

    for index, signal in course.signals.items():
        advance(index + 1)
        plan = course.plans[index]
        opinion = pupil.consult(index + 1, signal, plan)
        action = opinion.refusal or ledger.trade(index + 1, signal, plan)
        decisions[index] = Decision(index, signal, opinion, action, None)
        if isinstance(action, Skip):
            finish(index, shadow_result(course, plan, index + 1))
    advance(course.last)
    pupil.learn_before(course.last + 1)
    return Filtered(list(decisions.values()), ledger, pupil)


def shadow_result(course: Course, plan: Plan, entry_index: int) -> Result | None:
    if not (outcome := course.tape.follow(plan, entry_index)):
        return None
    moment, exit_time = outcome.exit_index + _WITHIN, course.tape.time[outcome.exit_index]
    result = _labelled(course, plan, entry_index, moment, outcome.r, exit_time)
    if result and outcome.r_if_target is not None:
        return result._replace(r_if_target=outcome.r_if_target)
    return result


def _real_result(course: Course, plan: Plan, position: Position) -> Result | None:
    if position.exit is None:
        return None
    moment = position.exit.bar + (_AT_OPEN if position.exit.at_open else _WITHIN)
    return _labelled(course, plan, position.entry_index, moment, position.r, position.exit_time)


def _labelled(
    course: Course, plan: Plan, entry_index: int, moment: float, r: float, exit_time: int
) -> Result | None:
    label = label_trade(course.market, r, plan, course.tape, entry_index)
    if label is None:
        return None
    if label.known_at is not None:
        moment = max(moment, label.known_at + _WITHIN)
    return Result(moment, label.value, r, exit_time) if moment < course.last + _WITHIN else None


def score_ledger(ledger: Ledger) -> dict[str, Any]:
    equity = ledger.equity()
    exits = [p.exit for p in ledger.positions if p.exit]
    return asdict(score_trades([p.r for p in ledger.positions if p.exit])) | {
        "undecided_share": sum(end.undecided for end in exits) / len(exits) if exits else None,
        "stop_outs": sum(p.stopped_out for p in ledger.positions),
        "max_drawdown_percent": max_drawdown_percent(equity),
        "return_percent": float(100 * (equity[-1] / BALANCE - 1)),
        "final_equity": float(equity[-1]),
    }


def summarise(course: Course, filtered: Filtered, unfiltered: Ledger) -> dict[str, Any]:
    market, pupil, decisions = course.market, filtered.pupil, filtered.decisions
    skipped = [(d.action.reason, d.result) for d in decisions if isinstance(d.action, Skip)]
    refused = [result.r for reason, result in skipped if result and reason == "below_threshold"]
    weights = dict(zip(market.feature_names, pupil.training.learner.weights, strict=True))
    return {
        "symbol": market.symbol,
        "timeframe": market.timeframe,
        "from": iso(course.tape.time[0]),
        "to": iso(course.tape.time[-1]),
        "bars": len(course.bars),
        "signals": len(decisions),
        "skipped": dict(Counter(reason for reason, _ in skipped).most_common()),
        "filtered": score_ledger(filtered.ledger),
        "unfiltered": score_ledger(unfiltered) | {"skipped": dict(unfiltered.skipped)},
        "refused": asdict(score_trades(refused)),
        "model": asdict(score_model(*pupil.scored()))
        | {"kind": market.model.kind, "weights": weights, "resets": pupil.resets},
    }
