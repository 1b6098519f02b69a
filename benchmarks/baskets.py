"""Count the errors of both verdicts on synthetic baskets of eight markets, and on one market.

python benchmarks/baskets.py [filter|strategy]
"""

import sys
from functools import partial
from statistics import NormalDist

import numpy as np

import tradesieve
from bot.evaluation.bounds import JudgedTrades
from bot.evaluation.strategy import judge_strategy
from bot.evaluation.verdict import Gated, count_tried, judge_basket
from bot.market.timeframes import DAY, HOUR
from bot.research.parallel import parallel_map

MARKETS, SIGNALS, FEATURES, WIN = 8, 2000, 6, 5 / 3
CORRELATION = 0.7


def normals(random, correlation, *shape):
    """Return unit normal numbers for each market, correlated from one market to the next."""
    shared, own = random.standard_normal(shape), random.standard_normal((MARKETS, *shape))
    return correlation**0.5 * shared + (1 - correlation) ** 0.5 * own


def trades(r, market=0, hours=2, cost_r=0.0):
    """One trade a day. Each market's clock is an hour ahead of the one before."""
    entry = np.arange(len(r)) * DAY + market * HOUR
    end = entry + hours * HOUR
    return JudgedTrades.of(entry_time=entry, exit_time=end, held_until=end, r=r, cost_r=cost_r)


def bracket(expected_r, luck):
    """Win 5/3 R or lose 1 R, with the chance that gives `expected_r`. `luck` is unit normal."""
    chance = np.clip((1 + expected_r) / (1 + WIN), 0.001, 0.999)
    return np.where(luck < np.vectorize(NormalDist().inv_cdf)(chance), WIN, -1.0)


def filtered(features, costs, r):
    """Have the filter keep or refuse each signal, and only then learn its result."""
    names = [f"feature {number}" for number in range(FEATURES)]
    sieve, kept = tradesieve.Filter(names), []
    for row, cost, result in zip(features.tolist(), costs.tolist(), r.tolist(), strict=True):
        signal = dict(zip(names, row, strict=True))
        kept.append(sieve.score(signal, cost).keep)
        sieve.learn(signal, result, cost)
    return np.array(kept)


def ready(edge, correlation, signals, seed, uneven=False):
    """Judge the filter on the small-edge test's signals. The first 100 only teach."""
    random = np.random.default_rng([1, seed])
    features = normals(random, correlation, signals, FEATURES)
    costs = 0.04 * np.exp(0.5 * normals(random, correlation, signals) - 0.125)
    if uneven:
        costs = random.choice([0.01, 0.19], costs.shape)
    markets = []
    for market, luck in enumerate(normals(random, correlation, signals)):
        direction = random.standard_normal(FEATURES)
        gain = features[market] @ direction * edge / np.linalg.norm(direction)
        r = bracket(gain - costs[market], luck)
        kept = filtered(features[market], costs[market], r)
        markets.append(Gated(trades(r, market, cost_r=costs[market])[100:], kept[100:]))
    return looks(lambda some, tried: judge_basket(some, tried).verdict == "ready", [markets])


def profitable(mean_r, correlation, settings, seed):
    """Judge a strategy with the best of its settings, whose results are independent."""
    r = bracket(mean_r, normals(np.random.default_rng([2, seed]), correlation, settings, SIGNALS))
    ranks = [r.sum(axis=(0, 2)).argmax(), r[0].sum(axis=1).argmax()]
    best = [[trades(r[market, n], market) for market in range(MARKETS)] for n in ranks]
    best.append([trades(own[own.sum(axis=1).argmax()]) for own in r])
    return looks(lambda *given: judge_strategy(*given).verdict == "profitable", best, settings)


def looks(passes, best, settings=1):
    """Say what passed: the basket, its first market run alone, and the basket or any market.

    `best` has the markets under the settings that are best for each of those three looks.
    """
    basket, alone, each = best * 3 if len(best) == 1 else best
    tried = count_tried(MARKETS, settings)
    together = passes(basket, tried.basket)
    return (
        together,
        passes(alone[:1], settings),
        together or any(passes([market], tried.market) for market in each),
    )


def lopsided(draw, count, seed):
    """Say whether a strategy with no profit and no loss was called profitable, or losing."""
    verdict = judge_strategy([trades(draw(np.random.default_rng([3, seed]), count))]).verdict
    return verdict == "profitable", verdict == "losing"


def rare_losses(random, count):
    return np.where(random.random(count) < 1 / 51, -1.0, 0.02)


def rare_wins(random, count):
    return random.lognormal(-(1.2**2) / 2, 1.2, count) - 1


# Each kind's name, its function of a seed, and its number of runs.
KINDS = {
    "filter": [
        ("No edge, correlated, 1,000 signals each", partial(ready, 0.0, CORRELATION, 1000), 200),
        (
            "The same, with costs of 0.01 or 0.19 R",
            partial(ready, 0.0, CORRELATION, 1000, uneven=True),
            100,
        ),
        ("An edge of 0.1, independent", partial(ready, 0.1, 0.0, SIGNALS), 200),
    ],
    "strategy": [
        ("No profit, correlated", partial(profitable, 0.0, CORRELATION, 1), 200),
        ("No profit, independent", partial(profitable, 0.0, 0.0, 1), 200),
        ("No profit, correlated, best of 20", partial(profitable, 0.0, CORRELATION, 20), 200),
        ("+0.05 R a trade, independent", partial(profitable, 0.05, 0.0, 1), 200),
    ],
}


def print_row(name, run, runs):
    counts = np.sum(parallel_map(run, range(runs), name), axis=0)
    print(f"| {name} | {runs:,} | {' | '.join(f'{n / runs:.1%}' for n in counts)} |", flush=True)


def main(only=None):
    for judged in [only] if only else KINDS:
        print(f"\n| The {judged} passes | Runs | Basket | One market | Basket or any market |")
        print("|---|--:|--:|--:|--:|")
        for kind in KINDS[judged]:
            print_row(*kind)
    if only != "filter":
        print("\n| No profit and no loss | Runs | `profitable` | `losing` |\n|---|--:|--:|--:|")
        for name, draw in (("Rare large losses", rare_losses), ("Rare large wins", rare_wins)):
            for count in (50, 300, 2000):
                print_row(f"{name}, {count:,} trades", partial(lopsided, draw, count), 1000)


if __name__ == "__main__":
    main(*sys.argv[1:])
