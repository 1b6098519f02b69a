"""Why a signal got its score: what each feature added, under the weights of that moment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bot.config.market import Market
from bot.learning.online_filter import Candidate, OnlineFilter, Opinion
from bot.market.bars import Floats
from bot.market.columns import default
from bot.research.replay import Examples, Opinions, replay


def score_of(opinion: Opinion) -> float:
    """Return the R expected, or else the probability of a win."""
    return opinion.probability if opinion.expected_r is None else opinion.expected_r


def feature_effects(
    sieve: OnlineFilter, signal: Candidate, given: float, usual: Sequence[float]
) -> list[float]:
    """Give, for each feature, how much lower than `given` the score is at its usual value."""
    varied = signal._replace(features=(features := [*signal.features]))
    effects = []
    for column, value in enumerate(signal.features):
        features[column] = usual[column]
        effects.append(given - score_of(OnlineFilter.score(sieve, varied)))
        features[column] = value
    return effects


class ExplainingFilter(OnlineFilter):
    """A market's new filter, which also notes the features' effects on each score that it gives.

    A feature's usual value is its mean over the signals scored before.
    """

    def __init__(self, market: Market) -> None:
        plain = market.new_filter()
        super().__init__(market.new_learner, plain.gate, plain.reset_on_alarm, plain.payoff)
        self._usual, self._effects = [*market.neutral], list[list[float]]()

    def score(self, signal: Candidate) -> Opinion:
        opinion = super().score(signal)
        self._effects.append(feature_effects(self, signal, score_of(opinion), self._usual))
        pairs, count = zip(self._usual, signal.features, strict=True), len(self._effects)
        self._usual = [mean + (value - mean) / count for mean, value in pairs]
        return opinion

    @property
    def effects(self) -> Floats:
        """A row for each score given, and a column for each feature."""
        return np.reshape(self._effects, (len(self._effects), len(self._usual)))


@dataclass(frozen=True, eq=False)
class Explained(Opinions):
    effects: Floats = default(np.nan)  # a column for each feature


def explained(market: Market, examples: Examples) -> list[Opinions]:
    """Return a new filter's opinions as `Explained`, in a list of one, for `walk` to score with."""
    sieve = ExplainingFilter(market)
    opinions, _ = replay(sieve, examples)
    return [Explained(**vars(opinions), effects=sieve.effects)]
