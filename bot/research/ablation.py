"""What a filter would have said of the same signals without each of its features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bot.config.market import Market
from bot.learning.bayes import BayesLearner
from bot.learning.online_filter import OnlineFilter, Opinion
from bot.learning.regression import BayesRegressor
from bot.research.replay import Examples, Opinions, replay


def ablations(market: Market, examples: Examples) -> list[Opinions]:
    """Return a new filter's opinions, then those with each feature held at its neutral value."""
    sieve = market.new_filter()
    if isinstance(sieve.learner, BayesLearner | BayesRegressor) and not sieve.reset_on_alarm:
        together = _WithBlindCopies(sieve, sieve.learner)  # one replay, in place of seven
        opinions, _ = replay(together, examples)
        _, *blind = np.reshape(together.given, (-1, len(market.neutral) + 1)).T
        return [opinions, *(replace(opinions, probability=given) for given in blind)]
    found = [replay(sieve, examples)[0]]
    for column, neutral in enumerate(market.neutral):
        features = examples.features.copy()
        features[:, column] = neutral
        found.append(replay(market.new_filter(), replace(examples, features=features))[0])
    return found


class _WithBlindCopies(OnlineFilter):
    def __init__(self, sieve: OnlineFilter, pool: BayesLearner | BayesRegressor) -> None:
        super().__init__(lambda: pool, sieve.gate)
        pool.add_blind_copies()
        self._pool, self.given = pool, list[list[float]]()

    def score(self, features: Sequence[float], break_even: float) -> Opinion:
        self.given.append(self._pool.predict_each(features))
        return super().score(features, break_even)
