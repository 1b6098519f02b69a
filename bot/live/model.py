"""A market's model: always equal to its starting state plus its journalled labels."""

from typing import Any

from bot.config.market import Market
from bot.journal.journal import Journal
from bot.journal.records import LabelRecord, StartRecord
from bot.learning.learner import Learner
from bot.learning.weights_file import Checkpoint


class Model:
    def __init__(self, start: StartRecord, last_bar: int) -> None:
        self.start, self.last_bar = start, last_bar
        self.market = Market.model_validate(start.settings)
        self.learner = restored(self.market, start.learner)
        self.labels = start.labels
        self.last_signal: str | None = None

    def skip_to(self, checkpoint: Checkpoint) -> None:
        self.learner.restore(checkpoint.state)
        self.labels, self.last_signal = checkpoint.labels, checkpoint.last_signal

    def catch_up(self, journal: Journal) -> None:
        """Learn the journalled labels that it has not yet."""
        for signal, features, label in journal.lessons(self.start, after=self.labels):
            self.learner.learn(features, label)
            self.labels, self.last_signal = self.labels + 1, signal

    def next_label(
        self, signal: str, label: float, source: str, r: float, time: int
    ) -> LabelRecord:
        start = self.start
        return LabelRecord(
            start.model, start.number, self.labels + 1, signal, label, source, r, time
        )

    def checkpoint(self, simulated: bool) -> Checkpoint:
        return Checkpoint(
            model=self.start.model,
            simulated=simulated,
            start=self.start.number,
            labels=self.labels,
            last_signal=self.last_signal,
            last_bar=self.last_bar,
            weights=dict(zip(self.market.feature_names, self.learner.weights, strict=True)),
            state=self.learner.state(),
        )


def restored(market: Market, state: dict[str, Any]) -> Learner:
    learner = market.new_learner()
    learner.restore(state)
    return learner


def starting_point(
    market: Market, number: int = 1, labels: int = 0, state: dict[str, Any] | None = None
) -> StartRecord:
    settings = market.model_dump(mode="json")
    return StartRecord(
        market.model_id, number, labels, settings, state or market.new_learner().state()
    )
