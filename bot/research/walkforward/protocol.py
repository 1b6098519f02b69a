"""Rolling blocks of calendar months, and the two ways to score each forward block."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from bot.config.market import Market
from bot.research.cases import Case, opinions
from bot.research.verdict import ScoredTrade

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
        model = (
            "Each fold has a new model and a threshold chosen on its validation block, "
            "which is not how 'run' trades."
            if self.fresh
            else "The model keeps every past label and the threshold is as set, as in 'run'."
        )
        return (
            f"Months: train {self.train}, validate {self.validate}, forward {self.forward}. {model}"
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


class Forward(NamedTuple):
    """A fold's forward trades, and what it added to the configured threshold."""

    fold: Fold
    trades: list[ScoredTrade]
    offset: float = 0.0


def walk(
    market: Market, cases: Sequence[Case], folds: Sequence[Fold], fresh: bool
) -> list[Forward]:
    if fresh:
        eager = market.model_copy(update={"gate": market.gate.model_copy(update={"min_labels": 0})})
        return [_afresh(eager, cases[_between(cases, f.train, f.end)], f) for f in folds]
    scored = _scored(market, cases)
    return [Forward(f, [*filter(None, scored[_between(cases, f.forward, f.end)])]) for f in folds]


def _scored(market: Market, cases: Sequence[Case]) -> list[ScoredTrade | None]:
    """Give None where the model had no say: a guard forbade the trade, or it was warming up."""
    return [
        case.scored(opinion.probability, opinion.threshold)
        if case.allowed and not (opinion.refusal and opinion.refusal.reason == "warming_up")
        else None
        for case, opinion in zip(cases, opinions(market, cases), strict=True)
    ]


def _afresh(market: Market, cases: Sequence[Case], fold: Fold) -> Forward:
    scored = _scored(market, cases)
    validation = filter(None, scored[_between(cases, fold.validate, fold.forward)])
    known = [trade for trade in validation if trade.exit_time < fold.forward]
    offset = max(OFFSETS, key=lambda x: sum(t.r for t in raised(known, x) if t.kept))
    forward = [*filter(None, scored[_between(cases, fold.forward, fold.end)])]
    return Forward(fold, raised(forward, offset), offset)


def raised(trades: Sequence[ScoredTrade], offset: float) -> list[ScoredTrade]:
    return [trade._replace(threshold=trade.threshold + offset) for trade in trades]


def _between(cases: Sequence[Case], start: int, end: int) -> slice:
    entry = attrgetter("entry_time")
    return slice(bisect_left(cases, start, key=entry), bisect_left(cases, end, key=entry))
