"""`tradesieve.Filter`."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from bot.api.arguments import FileName, whole_number
from bot.errors import InputError
from bot.files.storage import is_new_or_starts_with, write_lines
from bot.learning.bayes import BayesLearner
from bot.learning.gate import Gate
from bot.learning.online_filter import Candidate, OnlineFilter
from bot.strategy.columns import LARGEST_VALUE

FORMAT = 2  # 1 has no overlap


class BadValueError(InputError, ValueError):
    """A feature, result or cost cannot be used."""


class FilterOpinion(NamedTuple):
    """Whether to trade a signal, what it should make after its costs, and why, as in the logs."""

    keep: bool
    expected_r: float
    reason: str


class Filter:
    """Learns from each closed trade which signals to refuse, for a bot of your own.

    `features` names the numbers that describe a signal, in any units. A signal is kept once
    `min_labels` results are learned, if it is expected to make `margin` R or more after its costs.

    >>> sieve = Filter(["trend"], min_labels=50)
    >>> for trend in [900, 100] * 30:
    ...     sieve.learn({"trend": trend}, r=1.5 if trend > 500 else -1.0)
    >>> sieve.score({"trend": 800}).keep, sieve.score({"trend": 200}).keep
    (True, False)
    """

    def __init__(
        self, features: Iterable[str], *, min_labels: int = 100, margin: float = 0.0
    ) -> None:
        names = () if isinstance(features, str) else tuple(features)
        if not names or not all(isinstance(n, str) and names.count(n) == 1 for n in names):
            raise InputError("List each feature's name once, as in Filter(['trend', 'squeeze']).")
        gate = Gate(min_labels=whole_number("min_labels", min_labels, 0, 10**9))
        self.features, self._margin = names, _number("margin", margin)
        self._sieve = OnlineFilter(partial(BayesLearner, len(names)), gate)
        self._results: list[tuple[list[float], float, float, int]] = []

    @property
    def labels(self) -> int:
        """How many results it has learned."""
        return self._sieve.labels

    def score(self, features: Mapping[str, float], cost_r: float = 0.0) -> FilterOpinion:
        """Judge a signal whose trade would cost `cost_r`, in R. This changes nothing."""
        opinion = self._sieve.score(Candidate(self._row(features), 0.0, _number("cost_r", cost_r)))
        expected_r = opinion.expected_r or 0.0
        reason = "accepted" if expected_r >= self._margin else "below_threshold"
        reason = opinion.refusal.reason if opinion.refusal else reason
        return FilterOpinion(reason == "accepted", expected_r, reason)

    def learn(
        self, features: Mapping[str, float], r: float, cost_r: float = 0.0, overlap: int = 0
    ) -> None:
        """Take in a signal's result, traded or not. `r` is after its costs, which were `cost_r`.

        `overlap` is how many other trades, real or followed, were open on its side when it opened.
        """
        row, r, cost_r = self._row(features), _number("r", r), _number("cost_r", cost_r)
        overlap = whole_number("overlap", overlap, 0, 10**9)
        self._results.append((row, r, cost_r, overlap))
        # The probability serves only the health alarm, which a `Filter` does not show.
        self._sieve.learn(Candidate(row, 0.0, cost_r, overlap), r, r, probability=0.0)

    def save(self, path: FileName) -> None:
        """Write the filter as JSON, in one step, so that a crash leaves the old file or the new.

        The file holds the results, not the weights, so it will serve a better learner as well.
        """
        if not is_new_or_starts_with(Path(path), b'{"tradesieve_filter"'):
            raise InputError(f"{path} is not a saved Filter. Give another name.")
        options = {"min_labels": self._sieve.gate.min_labels, "margin": self._margin}
        saved = {"tradesieve_filter": FORMAT, "features": self.features, "options": options}
        write_lines(Path(path), [json.dumps(saved | {"results": self._results})])

    @classmethod
    def load(cls, path: FileName) -> Self:
        """Return the filter that was saved at `path`."""
        try:
            saved = json.loads(Path(path).read_bytes())
            if (version := saved["tradesieve_filter"]) in (1, FORMAT):
                sieve = cls(saved["features"], **saved["options"])
                for row, *result in saved["results"]:
                    sieve.learn(dict(zip(sieve.features, row, strict=True)), *result)
                return sieve
        except OSError as error:
            raise InputError(f"{path}: cannot be read ({error.strerror}).") from error
        except (InputError, LookupError, TypeError, ValueError, RecursionError) as error:
            raise InputError(f"{path}: it is damaged, or is not a saved Filter.") from error
        raise InputError(f"{path}: its format, {version!r:.20}, needs a newer tradesieve.")

    def _row(self, features: Mapping[str, float]) -> list[float]:
        given = dict(features) if hasattr(features, "keys") else {}
        wrong = [f"{name!r} is missing" for name in self.features if name not in given]
        wrong += [f"{name!r} is unknown" for name in given if name not in self.features]
        if wrong:
            raise BadValueError(
                f"Give a mapping of the features {self.features}: {', '.join(wrong)}."
            )
        return [_number(f"The feature {name!r}", given[name]) for name in self.features]


def _number(name: str, value: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if float(abs(value)) <= LARGEST_VALUE:
            return float(value)
    raise BadValueError(f"{name} is {value!r:.40}; give a finite number.")
