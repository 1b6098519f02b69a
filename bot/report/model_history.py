"""What a model believed and why, worked out again from its journal on the report's own filters."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from math import inf, nan
from typing import NamedTuple

import numpy as np

from bot.config.market import Market
from bot.evaluation.statistics import Mean, mean_of
from bot.journal.records import LabelRecord, SignalRecord, StartRecord
from bot.learning.metrics import auc, surprises
from bot.learning.online_filter import Candidate, OnlineFilter, Scored
from bot.live.models.model import filter_at
from bot.market.bars import Bars, Floats
from bot.report.signals import SignalResults
from bot.report.snapshot import ModelJournal
from bot.research.drivers import feature_effects, score_of
from bot.research.replay import Examples, replay
from bot.strategy.indicators import ema


class ModelHistory:
    """Takes a filter through a model's starts and labels, to find what scored each signal.

    `scored_at` and `effects` lack any signal whose logged probability could not be reproduced.
    """

    def __init__(self, model: ModelJournal) -> None:
        self.filter = filter_at(model.starts[0])  # ends as it is today
        self.weights: list[list[float]] = []  # after each label
        self.scored_at: dict[str, tuple[int, int]] = {}  # the start, and the labels learned in all
        self.effects: dict[str, list[float]] = {}  # of each feature on a signal's score
        self._signals = {signal.id: signal for signal in model.signals}
        self._start, self._learned = model.starts[0].number, list[Scored]()
        steps: list[StartRecord | LabelRecord] = [*model.starts[1:], *model.labels]
        steps.sort(key=lambda step: step.start if isinstance(step, LabelRecord) else step.number)
        self._steps = deque(steps)
        times, total = np.append(model.bars["time"], inf), np.zeros(len(model.market.neutral))
        for earlier, signal in enumerate(model.signals):
            if self._reach(signal, decided=times[times.searchsorted(signal.bar_time, "right")]):
                self.scored_at[signal.id] = self._start, len(self._learned)
                usual = (total / earlier).tolist() if earlier else model.market.neutral
                given = signal.probability if signal.expected_r is None else signal.expected_r
                effects = feature_effects(self.filter, signal.candidate, given, usual)
                self.effects[signal.id] = effects
            total += [*signal.features.values()]
        while self._step_before(inf):
            pass

    def _reach(self, signal: SignalRecord, decided: float) -> bool:
        """Step on to the state that scored `signal`, and say whether it was found.

        A label can arrive late and a reset has no time, so the logged probability marks the place.
        """
        candidate = signal.candidate
        while abs(self.filter.score(candidate).probability - signal.probability) > 1e-10:
            if not self._step_before(decided):
                return False
        return True

    def _step_before(self, moment: float) -> bool:
        """Take the next start, or the next label if it was known before `moment`."""
        step = self._steps[0] if self._steps else None
        if isinstance(step, StartRecord):
            recent = self._learned[max(len(self._learned) - step.labels, 0) :]
            self.filter, self._start = filter_at(step, recent), step.number
        elif step and step.exit_time < moment:
            signal = self._signals[step.signal]
            self.filter.learn(signal.candidate, step.label, step.r, signal.probability)
            self._learned.append((signal.probability, step.label, signal.overlap))
            self.weights.append(self.filter.learner.weights)
        else:
            return False
        self._steps.popleft()
        return True


class Ablation(NamedTuple):
    hidden: str | None
    auc: float | None  # None for a model of R
    loss: float | None  # log-loss, or for a model of R the mean squared error
    cost: Mean | None  # the rise in that without the feature


def ablate(model: ModelJournal, history: ModelHistory, results: SignalResults) -> list[Ablation]:
    """Score the model as logged, then as it would have been without each feature in turn."""
    place = {label.signal: number for number, label in enumerate(model.labels)}
    signals = [signal for signal in model.signals if signal.id in place]
    labels = [model.labels[place[signal.id]] for signal in signals]
    # Time is counted in labels learned, which puts each signal where the journal had it.
    scored_in, scored_at = np.transpose([history.scored_at.get(s.id, (0, 0)) for s in signals])
    examples = Examples.of(
        features=[[*signal.features.values()] for signal in signals],
        break_even=[signal.break_even for signal in signals],
        entry_time=scored_at,
        label=[label.label for label in labels],
        known_time=[place[signal.id] for signal in signals],
        r=[label.r for label in labels],
        cost_r=[signal.cost_r for signal in signals],
        overlap=[signal.overlap for signal in signals],
    )
    learned_in, found = np.array([label.start for label in labels]), scored_in > 0

    def without(column: int, held: float) -> Floats:
        features, given = examples.features.copy(), np.zeros(len(signals))
        features[:, column] = held
        for start in model.starts:
            sieve = filter_at(start)
            sieve.reset_on_alarm = False  # the resets that it had are among its starts
            scores, learns = scored_in == start.number, learned_in == start.number
            label = np.where(learns, examples.label, nan)
            mine = replace(examples, features=features, label=label)[scores | learns]
            opinions = replay(sieve, mine)[0][scores[scores | learns]]
            given[scores] = opinions.expected_r if model.learns_r else opinions.probability
        return given

    taught, logged = examples.label[found], np.array([r.score for r in results.rows if r.label])

    def losses(given: Floats) -> Floats:
        return np.square(given - taught) if model.learns_r else surprises(given, taught > 0)

    def scored(hidden: str | None, given: Floats, cost: Mean | None) -> Ablation:
        loss = float(losses(given).mean()) if len(given) else None
        return Ablation(hidden, None if model.learns_r else auc(given, taught > 0), loss, cost)

    trades = results.real[[row.index for row in results.rows if row.label]]
    trades = replace(trades, held_until=np.array([label.exit_time for label in labels]))[found]
    means = np.mean([[*signal.features.values()] for signal in model.signals], axis=0)
    rows = [scored(None, logged[found], None)]
    for column, feature in enumerate(model.market.strategy.features):
        given = without(column, held=means[column] if feature.scaled else feature.neutral)[found]
        cost = mean_of(losses(given) - losses(logged[found]), trades)
        rows.append(scored(feature.name, given, cost))
    return rows


def hindsight(
    market: Market, sieve: OnlineFilter, bars: Bars, signals: Sequence[SignalRecord] = ()
) -> Floats:
    """Score each bar as a trade of usual cost on the side of the last cross, or else NaN.

    A user's code is never run here: with any, a bar has the score of the last of `signals`.
    """
    strategy, scores = market.strategy, np.full(len(bars), nan)
    if strategy.functions:
        given = [nan, *(score_of(sieve.score(s.candidate)) for s in signals)]
        last = np.searchsorted([signal.bar_time for signal in signals], bars["time"], "right")
        return np.array(given)[last]
    close = bars["close"]
    sides = np.where(ema(close, strategy.fast) < ema(close, strategy.slow), -1, 1)
    found = strategy.describe(bars, np.arange(len(bars)), sides)
    told = [(s.break_even, s.cost_r) for s in signals] or [(market.base_rate, 0.0)]
    usual = np.median(told, axis=0).tolist()
    scores[found.bar] = [
        score_of(sieve.score(Candidate(row, *usual))) for row in found.features.tolist()
    ]
    return scores
