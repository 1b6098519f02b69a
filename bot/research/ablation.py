"""What a filter would have said of the same signals without each of its features."""

from dataclasses import replace

import numpy as np

from bot.config.market import Market
from bot.learning.bayes import BayesLearner
from bot.learning.online_filter import Candidate, OnlineFilter, Opinion
from bot.research.replay import Examples, Opinions, replay


def ablations(market: Market, examples: Examples) -> list[Opinions]:
    """Return a new filter's opinions, then those with each feature held at its neutral value."""
    sieve = market.new_filter()
    if isinstance(sieve.learner, BayesLearner) and not sieve.reset_on_alarm:
        together = _WithBlindCopies(sieve, sieve.learner)  # one replay, in place of seven
        opinions, _ = replay(together, examples)
        _, *blind = np.reshape(together.before_costs, (-1, len(market.neutral) + 1)).T
        found, rates = [opinions], examples.break_even.tolist()
        for expected in blind - examples.cost_r:
            given = np.array([*map(sieve.payoff.probability, expected.tolist(), rates)])
            expected[np.isnan(opinions.expected_r)] = np.nan
            found.append(replace(opinions, probability=given, expected_r=expected))
        return found
    found = [replay(sieve, examples)[0]]
    for column, neutral in enumerate(market.neutral):
        features = examples.features.copy()
        features[:, column] = neutral
        found.append(replay(market.new_filter(), replace(examples, features=features))[0])
    return found


class _WithBlindCopies(OnlineFilter):
    def __init__(self, sieve: OnlineFilter, pool: BayesLearner) -> None:
        super().__init__(lambda: pool, sieve.gate, payoff=sieve.payoff)
        pool.add_blind_copies()
        self._pool, self.before_costs = pool, list[list[float]]()

    def score(self, signal: Candidate) -> Opinion:
        self.before_costs.append(self._pool.expected_r_each(signal.features))
        return super().score(signal)
