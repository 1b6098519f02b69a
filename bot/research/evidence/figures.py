"""Measured figures with their sampling error, and the tables that hold them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.evaluation.statistics import mean_of
from bot.learning.health import WINDOW
from bot.learning.metrics import rolling_separation, surprises
from bot.market.bars import Floats
from bot.market.columns import Bools
from bot.research.evidence.runs import LEARNERS, Run, Setup

TOLERANCE = 0.02
_WARM_UP, _SCORED_TO = 200, 800
_RESAMPLES = 100

Statistic = Callable[..., float | None]


class Estimate(NamedTuple):
    """`error` is the standard error over seeds. Each is None where the seeds cannot give it."""

    value: float | None = None
    error: float | None = None

    def text(self, digits: int) -> str:
        if self.value is None:
            return ""
        error = "" if self.error is None else f" ±{self.error:.{digits}f}"
        return f"{self.value:z.{digits}f}{error}"


class Row(NamedTuple):
    name: str
    article: float | None = None
    sgd: Estimate = Estimate()
    bayes: Estimate = Estimate()
    digits: int = 3

    def cells(self) -> list[str]:
        article = Estimate(self.article).text(self.digits)
        return [self.name, article, self.sgd.text(self.digits), self.bayes.text(self.digits)]


@dataclass(frozen=True)
class FigureTable:
    """`compared` is false where the article's figures are of one run, which no mean need match."""

    title: str
    rows: Sequence[Row]
    compared: bool = True

    def grid(self) -> list[list[str]]:
        """Return the header and the rows as text, without columns that have no figure."""
        columns = zip(*(row.cells() for row in self.rows), strict=True)
        named = zip(("", "article", *LEARNERS), columns, strict=True)
        kept = [(name, *cells) for name, cells in named if any(cells)]
        return [list(line) for line in zip(*kept, strict=True)]


Runs = Mapping[str, Mapping[str, Run]]  # by variant, then by learner, stacked over seeds
Tabulate = Callable[[Runs], list[FigureTable]]


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    seeds: int
    variants: Mapping[str, Sequence[Setup]]
    tabulate: Tabulate

    @property
    def about(self) -> str:
        return " ".join((self.tabulate.__doc__ or "").split())


def both(**changes: Any) -> list[Setup]:
    return [Setup(learner, **changes) for learner in LEARNERS]


ONLINE = {"online": both()}


def experiment(
    name: str, title: str, seeds: int, variants: Mapping[str, Sequence[Setup]] = ONLINE
) -> Callable[[Tabulate], Experiment]:
    """Make an experiment of a function that tabulates runs. Users are shown its docstring."""
    return partial(Experiment, name, title, seeds, variants)


def row(
    name: str,
    runs: Mapping[str, Run],
    measure: Callable[..., Estimate],
    *arguments: Any,
    article: float | None = None,
    digits: int = 3,
) -> Row:
    """Apply `measure(run, *arguments)` to each learner's runs."""
    measured = {learner: measure(run, *arguments) for learner, run in runs.items()}
    return Row(name, article, digits=digits, **measured)


def mean(by_seed: NDArray[Any]) -> Estimate:
    """Average over the seeds that have a value."""
    return Estimate(*mean_of(by_seed[~np.isnan(by_seed)]) or ())


def bootstrap(statistic: Statistic, *by_seed: NDArray[Any]) -> Estimate:
    """Apply `statistic` to all seeds pooled, and find its error by redrawing whole seeds."""
    seeds = len(by_seed[0])
    value = statistic(*(values.ravel() for values in by_seed))
    if value is None or seeds == 1:
        return Estimate(value)
    draws = np.random.RandomState(0).randint(seeds, size=(_RESAMPLES, seeds), dtype=np.int32)
    redrawn = [statistic(*(values[draw].ravel() for values in by_seed)) for draw in draws]
    return Estimate(float(value), float(np.nanstd(np.array(redrawn, float), ddof=1)))


def pooled(run: Run, statistic: Statistic) -> Estimate:
    """Score trades 200 to 800 of every seed together, as the article does."""
    return bootstrap(statistic, *scored(run))


def scored(run: Run) -> tuple[Floats, Bools]:
    trades = slice(_WARM_UP - 1, _SCORED_TO)
    return run.probabilities[:, trades], run.won[:, trades]


def separations(run: Run) -> Floats:
    return rolling_separation(run.probabilities, run.won, WINDOW)


def separation_at(run: Run, trade: int) -> Estimate:
    return mean(separations(run)[:, trade - 1])


def regret(run: Run) -> Estimate:
    """Return the log-loss above that of the true chances, over all trades."""
    excess = surprises(run.probabilities, run.won) - surprises(run.chances, run.won)
    return mean(excess.mean(axis=1))
