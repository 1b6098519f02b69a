"""Signals whose results are known, and their scores from a model that could not know them."""

from collections.abc import Sequence
from typing import NamedTuple

from bot.config.market import Market
from bot.decision.market_guards import market_refusal
from bot.decision.planning import Opinion
from bot.fills.shadow import Plan
from bot.research.backtest.run import shadow_result
from bot.research.course import Course
from bot.research.pupil import Pupil
from bot.research.verdict import ScoredTrade
from bot.strategy.signals import Signal


class Case(NamedTuple):
    """Only a signal with an `entry_time` after `known_time` may be scored with this label."""

    signal: Signal
    plan: Plan
    entry_time: float
    exit_time: float
    known_time: float
    r: float
    label: float
    spread_r: float = 0.0
    allowed: bool = True  # if not, it is learned from but could never be traded
    r_if_target: float | None = None  # if its last bar reached both levels
    widening_r: float = 0.0

    def scored(self, probability: float, threshold: float) -> ScoredTrade:
        return ScoredTrade(
            self.entry_time,
            self.exit_time,
            probability,
            threshold,
            self.r,
            self.label > 0,
            self.spread_r,
            self.r_if_target,
            self.widening_r,
        )


def shadow_cases(course: Course) -> list[Case]:
    """Follow every signal as a shadow trade, and put it to the guards."""
    cases, tape, risk, spec = [], course.tape, course.market.risk, course.terms.spec
    for index, signal in course.signals.items():
        plan = course.plans[index]
        if result := shadow_result(course, plan, index + 1):
            quote = tape.quote(index + 1)
            bracket = plan.bracket(quote.opening(plan.side))
            end = tape.exit(bracket, index + 1)
            assert end is not None
            cases.append(
                Case(
                    signal,
                    plan,
                    entry_time=tape.time[index + 1],
                    exit_time=course.exit_time(end),
                    known_time=tape.time[int(result.moment)],
                    r=result.r,
                    label=result.label,
                    spread_r=(quote.ask - quote.bid) / bracket.distance,
                    allowed=not market_refusal(risk, spec, quote, bracket, signal.atr),
                    r_if_target=result.r_if_target,
                    widening_r=tape.widening_in_doubt(plan.side, index + 1, end.bar)
                    / bracket.distance,
                )
            )
    return cases


def opinions(market: Market, cases: Sequence[Case]) -> list[Opinion]:
    """Score cases, in order of entry, with a model that starts empty and learns from them all."""
    pupil, given = Pupil(market), []
    for number, case in enumerate(cases):
        given.append(pupil.consult(case.entry_time, case.signal, case.plan))
        pupil.expect(case.known_time, number, case.signal, given[-1].probability, case.label)
    return given


def without_feature(cases: Sequence[Case], column: int, neutral: float) -> list[Case]:
    def blinded(signal: Signal) -> Signal:
        row = signal.features
        return signal._replace(features=(*row[:column], neutral, *row[column + 1 :]))

    return [case._replace(signal=blinded(case.signal)) for case in cases]
