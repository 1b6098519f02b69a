"""A model's life, lived again from its journal on learners that only the report holds."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from bot.config.market import Market
from bot.journal.records import LabelRecord, SignalRecord, StartRecord
from bot.learning import metrics
from bot.learning.learner import Learner
from bot.live.models.model import filter_at
from bot.market.bars import Bars, Floats
from bot.report.snapshot import Record
from bot.report.verdict import Mean, mean_of
from bot.strategy.indicators import ema


@dataclass(frozen=True)
class Life:
    """`known` and `drivers` lack any signal whose logged probability could not be reproduced."""

    learner: Learner  # as it is today
    weights: Floats  # a row after each label
    known: dict[str, int]  # by signal: how many steps the model had taken when it scored it
    drivers: dict[str, dict[str, float]]  # by signal: each feature's effect on its probability


class _Replay:
    """Takes a model's starts and labels in order. Feature `hidden` is held at its neutral value."""

    def __init__(self, record: Record, hidden: int | None = None) -> None:
        self._record, self._times, self.taken = record, record.bars["time"], 0
        self.features = {signal.id: [*signal.features.values()] for signal in record.signals}
        if hidden is not None:
            rows, feature = self.features.values(), record.market.strategy.features[hidden]
            held = (
                fmean(row[hidden] for row in rows) if feature.scaled and rows else feature.neutral
            )
            for row in rows:
                row[hidden] = held
        by_start = defaultdict(list)
        for label in record.labels:
            by_start[label.start].append(label)
        self._steps: list[StartRecord | LabelRecord] = []
        for start in record.starts:
            self._steps += [start, *by_start[start.number]]
        self.weights: list[list[float]] = []
        self.step()

    def step(self) -> None:
        step = self._steps[self.taken]
        if isinstance(step, StartRecord):
            self.learner = filter_at(step).learner
        else:
            self.learner.learn(self.features[step.signal], step.label)
            self.weights.append(self.learner.weights)
        self.taken += 1

    def may_step_before(self, moment: float) -> bool:
        if self.taken == len(self._steps):
            return False
        step = self._steps[self.taken]
        return isinstance(step, StartRecord) or step.exit_time < moment

    def reach(self, signal: SignalRecord) -> bool:
        """Step on to the state that scored `signal`, and say whether it was found.

        A label can arrive late and a reset has no time, so the logged probability marks the place.
        """
        next_bar = bisect_right(self._times, signal.bar_time)
        decided = self._times[next_bar] if next_bar < len(self._times) else math.inf
        features = self.features[signal.id]
        while abs(self.learner.predict(features) - signal.probability) > 1e-10:
            if not self.may_step_before(decided):
                return False
            self.step()
        return True


def retrace(record: Record, explain: Collection[str]) -> Life:
    """Replay a model, and find what drove its opinion of the signals named in `explain`."""
    replay, known, drivers = _Replay(record), {}, {}
    neutral = record.market.neutral
    total = np.zeros(len(neutral))
    for earlier, signal in enumerate(record.signals):
        if replay.reach(signal):
            known[signal.id] = replay.taken
            if signal.id in explain:
                usual = (total / earlier).tolist() if earlier else neutral
                drivers[signal.id] = dict(_effects(replay.learner, signal, usual))
        total += replay.features[signal.id]
    while replay.may_step_before(math.inf):
        replay.step()
    return Life(replay.learner, np.reshape(replay.weights, (-1, len(neutral))), known, drivers)


def _effects(
    learner: Learner, signal: SignalRecord, usual: Sequence[float]
) -> Iterator[tuple[str, float]]:
    """Give, for each feature, how much lower the probability would be at its usual value."""
    for index, name in enumerate(signal.features):
        changed = {**signal.features, name: usual[index]}
        yield name, signal.probability - learner.predict([*changed.values()])


class Ablation(NamedTuple):
    hidden: str | None
    auc: float | None
    log_loss: float | None
    cost: Mean | None  # the rise in log-loss without the feature


def ablate(record: Record, life: Life) -> list[Ablation]:
    """Score the model as logged, then as it would have been without each feature in turn."""
    labels = {label.signal: label for label in record.labels}
    signals = [s for s in record.signals if s.id in labels and s.id in life.known]
    won, logged = [labels[s.id].label > 0 for s in signals], [s.probability for s in signals]
    spans = [record.span(s, labels[s.id].exit_time) for s in signals]
    rows = [Ablation(None, metrics.auc(logged, won), metrics.log_loss(logged, won), None)]
    for index, name in enumerate(record.market.feature_names):
        replay, given = _Replay(record, hidden=index), []
        for signal in signals:
            while replay.taken < life.known[signal.id]:
                replay.step()
            given.append(replay.learner.predict(replay.features[signal.id]))
        cost = mean_of((_surprises(given, won) - _surprises(logged, won)).tolist(), spans)
        rows.append(Ablation(name, metrics.auc(given, won), metrics.log_loss(given, won), cost))
    return rows


def _surprises(given: list[float], won: list[bool]) -> Floats:
    surprises: Floats = -np.log(np.maximum(np.where(won, given, np.subtract(1, given)), 1e-15))
    return surprises


def hindsight(
    market: Market, learner: Learner, bars: Bars, signals: Sequence[SignalRecord] = ()
) -> Floats:
    """Score each bar as a trade on the side of the last cross. NaN where there are no features.

    A user's code is never run here: with any, a bar has the score of the last of `signals`.
    """
    strategy, scores = market.strategy, np.full(len(bars), np.nan)
    if strategy.functions:
        given = [math.nan, *(learner.predict([*s.features.values()]) for s in signals)]
        last = np.searchsorted([signal.bar_time for signal in signals], bars["time"], "right")
        return np.array(given)[last]
    if len(bars) <= strategy.warm_up:
        return scores
    close = bars["close"]
    sides = np.where(ema(close, strategy.fast) < ema(close, strategy.slow), -1, 1)
    found = strategy.signals_at(bars, np.arange(len(bars)), sides)
    scores[list(found)] = [learner.predict(signal.features) for signal in found.values()]
    return scores
