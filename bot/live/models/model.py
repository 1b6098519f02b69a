"""A market's model: always equal to its starting state plus its journalled labels."""

from collections import deque
from typing import Any

from bot.config.market import Market
from bot.decision.planning import Opinion, consult
from bot.fills.shadow import Plan
from bot.journal.journal import Journal
from bot.journal.records import LabelRecord, SignalRecord, StartRecord
from bot.learning.gate import Skip
from bot.learning.health import MEMORY, Health, model_health
from bot.learning.learner import Learner
from bot.learning.scaling import pool_of
from bot.learning.weights_file import Checkpoint
from bot.market.timeframes import iso
from bot.strategy.signals import Signal


class Model:
    def __init__(
        self, journal: Journal, start: StartRecord, last_bar: int, saved: Checkpoint | None = None
    ) -> None:
        """Replay the journal from `start`, or from `saved` if that grew from it."""
        self.last_bar, self.is_checked = last_bar, True
        self.replay(journal, start, saved)

    def replay(self, journal: Journal, start: StartRecord, saved: Checkpoint | None = None) -> None:
        market = start.market
        learner = restored(market, saved.state if saved else start.learner)
        labels, last_signal = (saved.labels, saved.last_signal) if saved else (start.labels, None)
        for signal, features, label in journal.lessons(start, after=labels):
            learner.learn(features, label)
            labels, last_signal = labels + 1, signal
        self._scored = deque(journal.scored(start.model, min(labels, MEMORY)), MEMORY)
        self.start, self.market, self.learner = start, market, learner
        self.labels, self.last_signal = labels, last_signal
        self.saved_labels = saved.labels if saved else None  # as its weights file has them

    def score(self, signal: Signal, plan: Plan) -> Opinion:
        return consult(self.market, self.learner, self.labels, signal, plan)

    def next_label(
        self, signal: str, label: float, source: str, r: float, time: int
    ) -> LabelRecord:
        start = self.start
        return LabelRecord(
            start.model, start.number, self.labels + 1, signal, label, source, r, time
        )

    def learn(self, signal: SignalRecord, label: float) -> None:
        """Take in a label that is already in the journal."""
        self.learner.learn([*signal.features.values()], label)
        self.labels, self.last_signal = self.labels + 1, signal.id
        self._scored.append((signal.probability, label))
        self.is_checked = False

    def health(self) -> Health:
        return model_health([p for p, _ in self._scored], [label > 0 for _, label in self._scored])

    def beliefs(self) -> dict[str, float]:
        """Return what only `bayes` can tell."""
        if not (pool := pool_of(self.learner)):
            return {}
        return {
            "edge_probability": pool.edge_probability,
            "change_probability": pool.change_probability,
        }

    @property
    def weights(self) -> dict[str, float]:
        return dict(zip(self.market.feature_names, self.learner.weights, strict=True))

    def checkpoint(self, simulated: bool) -> Checkpoint:
        return Checkpoint(
            model=self.start.model,
            simulated=simulated,
            start=self.start.number,
            labels=self.labels,
            last_signal=self.last_signal,
            last_bar=self.last_bar,
            weights=self.weights,
            state=self.learner.state(),
        )


def restored(market: Market, state: dict[str, Any]) -> Learner:
    learner = market.new_learner()
    learner.restore(state)
    return learner


def starting_point(
    market: Market, number: int = 1, labels: int = 0, state: dict[str, Any] | None = None
) -> StartRecord:
    state = state or market.new_learner().state()
    return StartRecord(market.model_id, number, labels, market, state)


def signal_record(
    market: Market, signal: Signal, plan: Plan, opinion: Opinion, verdict: Skip
) -> SignalRecord:
    return SignalRecord(
        id=f"{market.model_id}_{iso(signal.bar_time)}",
        model=market.model_id,
        symbol=market.symbol,
        timeframe=market.timeframe,
        bar_time=signal.bar_time,
        side=signal.side,
        atr=signal.atr,
        features=dict(zip(market.feature_names, signal.features, strict=True)),
        probability=opinion.probability,
        expected_r=opinion.expected_r,
        threshold=opinion.threshold,
        reason=verdict.reason,
        detail=verdict.detail,
        plan=plan,
    )
