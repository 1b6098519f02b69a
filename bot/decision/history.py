"""Teach a learner from past bars, in the order in which it would have lived through them."""

import heapq
from dataclasses import dataclass

from bot.config.market import Market
from bot.decision.labels import label_trade
from bot.decision.planning import Opinion, Terms, consult, plan_trade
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
        outcome = tape.follow(plan, index + 1)
        if outcome and (label := label_trade(market, outcome.r, plan, tape, index + 1)):
            known_at = max(outcome.exit_index, label.known_at or 0)
            past = PastSignal(signal, plan, opinion, tape.time[known_at], outcome.r, label.value)
            heapq.heappush(waiting, (known_at, index, label.value, past))
        else:
            still_open.append(PastSignal(signal, plan, opinion))
    learn_through(len(bars))
    return learned + still_open
