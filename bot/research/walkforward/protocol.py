"""Rolling blocks of calendar months, and the two ways to score each forward block."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bot.config.market import Market
from bot.evaluation.bounds import JudgedTrades
from bot.market.columns import Bools, Columns, Indices
from bot.research.ablation import ablations
from bot.research.replay import Examples, Opinions

# What `fresh` may add to the configured threshold; of equals, the first wins.
OFFSETS = (0.0, 0.025, -0.025, 0.05, -0.05, 0.075, 0.1, 0.15)


class Fold(NamedTuple):
    """The times at which its three blocks start, and at which the last ends."""

    train: int
    validate: int
    forward: int
    end: int


@dataclass(frozen=True)
class Protocol:
    """Lengths are in months. With `fresh`, each fold has its own model and threshold."""

    train: int = 6
    validate: int = 1
    forward: int = 1
    fresh: bool = False

    @property
    def description(self) -> str:
        model = "As in 'run', one model learns throughout, with your threshold."
        if self.fresh:
            model = "Unlike in 'run', each has a new model, and a threshold chosen in validation."
        return (
            f"Each fold has {self.train} months of training, {self.validate} of validation and "
            f"{self.forward} forward. {model}"
        )

    def folds(self, first: int, last: int) -> list[Fold]:
        """Roll on by the forward block, from the first full month. The last may be cut short."""
        since, until = np.array([first - 1, last], "M8[s]").astype("M8[M]")
        months = np.arange(since + 1, until + 1).astype("M8[s]").astype(np.int64).tolist()
        lead = self.train + self.validate
        ends = [*months[self.forward :], *[last + 1] * self.forward]
        return [
            Fold(months[at - lead], months[at - self.validate], months[at], ends[at])
            for at in range(lead, len(months), self.forward)
        ]


@dataclass(frozen=True, eq=False)
class Cases(Columns):
    """Signals and their trades, in order of entry."""

    examples: Examples
    outcomes: JudgedTrades
    allowed: Bools  # if not, it is learned from but could never be traded

    def between(self, start: int, end: int) -> Indices:
        return np.arange(*self.outcomes.entry_time.searchsorted([start, end]))


class Forward(NamedTuple):
    """The cases that were scored, and what each fold added to the configured threshold."""

    rows: Indices
    opinions: Opinions
    is_judged: Bools  # it is in a forward block, no guard forbade it, and the model had warmed up
    offsets: Sequence[float]

    def judged(self, cases: Cases) -> tuple[JudgedTrades, Opinions]:
        return cases.outcomes[self.rows[self.is_judged]], self.opinions[self.is_judged]


Scorer = Callable[[Market, Examples], list[Opinions]]


def walk(
    market: Market, cases: Cases, folds: Sequence[Fold], fresh: bool, score: Scorer = ablations
) -> list[Forward]:
    """Score every case with one model, or with `fresh` each forward block with its own.

    By default, after the model as set comes one without each feature in turn.
    """
    if fresh:
        market = market.model_copy(
            update={"gate": market.gate.model_copy(update={"min_labels": 0})}
        )
        found = [_afresh(market, cases, fold, score) for fold in folds]
        walks = [[*zip(*by_fold, strict=True)] for by_fold in zip(*found, strict=True)]
    else:
        rows, unmoved = np.arange(len(cases)), (0.0,) * len(folds)
        walks = [[(rows,), (each,), unmoved] for each in score(market, cases.examples)]
    forwards, in_a_block = [], cases.between(folds[0].forward, folds[-1].end)
    for blocks, scores, offsets in walks:
        rows, opinions = np.concatenate(blocks), scores[0].joined(scores)
        is_judged = np.isin(rows, in_a_block) & cases.allowed[rows] & ~opinions.warming_up
        forwards.append(Forward(rows, opinions, is_judged, offsets))
    return forwards


def _afresh(
    market: Market, cases: Cases, fold: Fold, score: Scorer
) -> Iterator[tuple[Indices, Opinions, float]]:
    rows = cases.between(fold.train, fold.end)
    outcomes = cases.outcomes[rows]
    is_known = (outcomes.entry_time >= fold.validate) & (outcomes.held_until < fold.forward)
    r = outcomes.r * (is_known & cases.allowed[rows])
    is_forward = outcomes.entry_time >= fold.forward
    for opinions in score(market, cases.examples[rows]):
        offset = OFFSETS[np.argmax([(r * raised(opinions, x).kept).sum() for x in OFFSETS])]
        yield rows[is_forward], raised(opinions[is_forward], offset), offset


def raised(opinions: Opinions, offset: float) -> Opinions:
    return replace(opinions, threshold=opinions.threshold + offset)
