"""Teach a learner from past bars, in the order in which it would have lived through them."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.config.market import Market
from bot.decision.labels import label_trade
from bot.decision.planning import Opinion, Terms, consult, plan_trade, spread_terms
from bot.fills.shadow import Plan, Tape
from bot.fills.spreads import spreads
from bot.fills.swap import bars_a_week
from bot.learning.health import MEMORY, model_health
from bot.learning.learner import Learner
from bot.market.bars import Bars
from bot.strategy.signals import Signal


@dataclass(frozen=True, slots=True)
class PastSignal:
    """`exit_time`, `r` and `label` are None if its trade was still open when the bars ended."""

    signal: Signal
    plan: Plan
    opinion: Opinion
    exit_time: int | None = None
    r: float | None = None
    label: float | None = None
    resets: bool = False  # its label raised the alarm, and the model started again


class Training:
    """A learner with its count of labels, which starts again where `reset_on_alarm` says so."""

    def __init__(self, market: Market, learner: Learner | None = None, labels: int = 0) -> None:
        self.market, self.learner, self.labels = market, learner or market.new_learner(), labels
        self._given: list[float] = []
        self._won: list[bool] = []

    def consult(self, signal: Signal, plan: Plan) -> Opinion:
        return consult(self.market, self.learner, self.labels, signal, plan)

    def learn(self, features: Sequence[float], probability: float, label: float) -> bool:
        """Learn the label of a signal that was given `probability`. Say if that reset the model."""
        self.learner.learn(features, label)
        self.labels += 1
        if not self.market.model.reset_on_alarm:
            return False
        self._given.append(probability)
        self._won.append(label > 0)
        if not model_health(self._given[-MEMORY:], self._won[-MEMORY:]).alarm:
            return False
        self.learner, self.labels, self._given, self._won = self.market.new_learner(), 0, [], []
        return True


def learn_history(
    training: Training, terms: Terms, bars: Bars, after: int = -1
) -> list[PastSignal]:
    """Shadow the signals later than `after`, each scored knowing only the trades closed before.

    Returns the labelled signals in the order learned, then those still open.
    """
    market, times = training.market, bars["time"]
    tape = Tape(bars, spreads(bars, spread_terms(market, terms)))
    weekly_bars = bars_a_week(times, market.timeframe.seconds, times)
    waiting: list[tuple[int, int, float, PastSignal]] = []
    learned: list[PastSignal] = []
    still_open: list[PastSignal] = []

    def learn_through(index: int) -> None:
        while waiting and waiting[0][0] <= index:
            _, _, label, past = heapq.heappop(waiting)
            resets = training.learn(past.signal.features, past.opinion.probability, label)
            learned.append(replace(past, resets=True) if resets else past)

    for index, signal in market.strategy.signals(bars).items():
        if signal.bar_time <= after:
            continue
        learn_through(index)
        price = float(bars["close"][index])
        plan = plan_trade(market, terms, signal, price, float(weekly_bars[index]))
        opinion = training.consult(signal, plan)
        outcome = tape.follow(plan, index + 1)
        if outcome and (label := label_trade(market, outcome.r, plan, tape, index + 1)):
            known_at = max(outcome.exit_index, label.known_at or 0)
            past = PastSignal(signal, plan, opinion, tape.time[known_at], outcome.r, label.value)
            heapq.heappush(waiting, (known_at, index, label.value, past))
        else:
            still_open.append(PastSignal(signal, plan, opinion))
    learn_through(len(bars))
    return learned + still_open
