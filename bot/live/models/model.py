"""A market's model: always equal to its starting state plus its journalled labels."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import isnan
from typing import Any

from bot.config.market import Market
from bot.fills.plans import Plans
from bot.journal.journal import Journal
from bot.journal.records import SignalRecord, StartRecord, plan_records
from bot.learning.bayes import BayesLearner
from bot.learning.gate import Skip
from bot.learning.health import MEMORY
from bot.learning.learner import Learner
from bot.learning.online_filter import Candidate, OnlineFilter, Opinion, Scored
from bot.learning.weights_file import Checkpoint
from bot.market.symbols import Side
from bot.market.timeframes import iso
from bot.research.replay import Examples, Opinions
from bot.strategy.signals import Signals


class Model:
    """The market's filter, with its place in the journal."""

    def __init__(
        self, journal: Journal, start: StartRecord, last_bar: int, saved: Checkpoint | None = None
    ) -> None:
        self.last_bar, self.is_checked = last_bar, True
        self.replay(journal, start, saved)

    def replay(self, journal: Journal, start: StartRecord, saved: Checkpoint | None = None) -> None:
        """Learn the journal's labels since `start`, or since `saved` if that grew from it."""
        since = replace(start, learner=saved.state, labels=saved.labels) if saved else start
        lessons = journal.lessons(start, after=since.labels)
        sieve = filter_at(since, journal.scored(start, min(since.labels, MEMORY), since.labels))
        for _, signal, label, r, probability in lessons:
            sieve.learn(signal, label, r, probability)
        self.start, self.market, self.filter = start, start.market, sieve
        self.last_signal = lessons[-1][0] if lessons else saved.last_signal if saved else None
        self.saved_labels = saved.labels if saved else None  # as its weights file has them

    def learn(self, signal: SignalRecord, label: float, r: float) -> None:
        """Take in a label that is already in the journal."""
        self.filter.learn(signal.candidate, label, r, signal.probability)
        self.last_signal, self.is_checked = signal.id, False

    @property
    def labels(self) -> int:
        return self.filter.labels

    @property
    def learner(self) -> BayesLearner | Learner:
        return self.filter.learner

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


def filter_at(start: StartRecord, recent: Iterable[Scored] = ()) -> OnlineFilter:
    """Return the filter as it was at one of its starts. Only its alarm needs `recent`."""
    sieve = start.market.new_filter()
    sieve.restore(start.market.usable_state(start.learner), start.labels, recent)
    return sieve


def starting_point(
    market: Market, number: int = 1, labels: int = 0, state: dict[str, Any] | None = None
) -> StartRecord:
    state = state or market.new_learner().state()
    return StartRecord(market.model_id, number, labels, market, state)


def signal_records(
    market: Market,
    signals: Signals,
    plans: Plans,
    told: Iterable[Candidate],
    opinions: Iterable[Opinion],
    reason: str,
) -> Iterator[SignalRecord]:
    """`reason` is recorded for each signal whose opinion holds no refusal."""
    rows = zip(plan_records(plans), told, opinions, strict=True)
    for row, (plan, candidate, opinion) in enumerate(rows):
        bar_time, verdict = int(signals.bar_time[row]), opinion.refusal or Skip(reason, "")
        yield SignalRecord(
            id=f"{market.model_id}_{iso(bar_time)}",
            model=market.model_id,
            symbol=market.symbol,
            timeframe=market.timeframe,
            bar_time=bar_time,
            side=Side(signals.side[row]),
            atr=float(signals.atr[row]),
            features=dict(zip(market.feature_names, candidate.features, strict=True)),
            probability=opinion.probability,
            expected_r=opinion.expected_r,
            threshold=opinion.threshold,
            reason=verdict.reason,
            detail=verdict.detail,
            plan=plan,
            break_even=candidate.break_even,
            cost_r=candidate.cost_r,
            overlap=candidate.overlap,
        )


def each_candidate(examples: Examples, opinions: Opinions) -> list[Candidate]:
    """Return what a replay told its filter of each signal."""
    columns = (examples.features, examples.break_even, examples.cost_r, opinions.overlap)
    return [*map(Candidate, *(column.tolist() for column in columns))]


def each_opinion(opinions: Opinions) -> list[Opinion]:
    """Return a replay's opinions row by row, without their refusals: history is never traded."""
    columns = (opinions.probability, opinions.expected_r, opinions.threshold)
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return [Opinion(p, None if isnan(r) else r, threshold, None) for p, r, threshold in rows]
