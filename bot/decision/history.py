"""Teach a learner from past bars, in the order in which it would have lived through them."""

import heapq
from dataclasses import dataclass

from bot.config.market import Market
from bot.decision.planning import Opinion, Terms, consult, label_for, plan_trade
from bot.learning.learner import Learner
from bot.market.bars import Bars
from bot.strategy.shadow import Plan, Tape
from bot.strategy.signals import Signal


@dataclass(frozen=True, slots=True)
class PastSignal:
    """The last three are None if the shadow trade was still open when the bars ended."""

    signal: Signal
    plan: Plan
    opinion: Opinion
    exit_time: int | None = None
    r: float | None = None
    label: float | None = None


def learn_history(market: Market, terms: Terms, bars: Bars, learner: Learner) -> list[PastSignal]:
    """Shadow every signal in `bars`, each scored knowing only the trades closed before it.

    Returns the labelled signals in the order learned, then those still open.
    """
    tape = Tape(bars, terms.spec.point, market.costs.spread_points)
    waiting: list[tuple[int, int, float, PastSignal]] = []
    learned: list[PastSignal] = []
    still_open: list[PastSignal] = []

    def learn_through(index: int) -> None:
        while waiting and waiting[0][0] <= index:
            _, _, label, past = heapq.heappop(waiting)
            learner.learn(past.signal.features, label)
            learned.append(past)

    for index, signal in market.strategy.signals(bars).items():
        learn_through(index)
        plan = plan_trade(market, terms, signal, float(bars["close"][index]))
        opinion = consult(market, learner, len(learned), signal, plan)
        if outcome := tape.follow(plan, index + 1):
            label = label_for(market, outcome.r)
            past = PastSignal(
                signal, plan, opinion, tape.time[outcome.exit_index], outcome.r, label
            )
            heapq.heappush(waiting, (outcome.exit_index, index, label, past))
        else:
            still_open.append(PastSignal(signal, plan, opinion))
    learn_through(len(bars))
    return learned + still_open
