"""Count the verdict's errors on synthetic ten-year markets, each judged alone.

python benchmarks/verdict.py [MARKETS_OF_EACH_KIND]
"""

import sys

import numpy as np

from bot.config.market import Market
from bot.decision.planning import Terms
from bot.evaluation.verdict import LARGEST_P_VALUE, judge
from bot.market.timeframes import DAY, HOUR, Timeframe
from bot.research.market_data import MarketData
from bot.research.parallel import parallel_map
from bot.research.walkforward.protocol import Protocol, walk
from bot.research.walkforward.run import Job, shadow_cases
from bot.sim.generated import Edge, generate, generated_spec, weekday_times

# The edge's strength and costs make all signals average -0.04 R, and the good ones +0.2 R.
KINDS = {
    "no edge": (0.0, {"commission_per_lot": 7}),
    "no edge, no costs": (0.0, {"spread_points": 0, "commission_per_lot": 0}),
    "edge": (0.41, {"commission_per_lot": 8.5}),
}


def ten_years(kind, seed):
    """Open 21 hours a day, which gives about 1,900 signals."""
    strength, costs = KINDS[kind]
    times = weekday_times(Timeframe.H1, 0, 522 * 5 * 24)
    bars = generate(times[times % DAY < 21 * HOUR], seed, Edge(strength))
    spec, market = generated_spec("SYNTHETIC"), Market(symbol="X", timeframe="H1", costs=costs)
    terms = Terms(spec, spec.contract_size, market.costs.commission_per_lot)
    return Job(MarketData(market, terms, bars), Protocol())


def judged(task):
    """Return both protocols' verdicts, and each signal's planted score and result."""
    job = ten_years(*task)
    market, cases = job.data.market, shadow_cases(job.data)
    walks = (walk(market, cases, job.folds, fresh)[0].judged(cases) for fresh in (False, True))
    verdicts = [judge(trades, opinions.kept, most_open=1) for trades, opinions in walks]
    scores = [Edge().score(features, 0) for features in cases.examples.features]
    return verdicts, np.column_stack([scores, cases.outcomes.r])


def main(count):
    for number, kind in enumerate(KINDS):
        tasks = [(kind, 1000 * number + seed) for seed in range(count)]
        verdicts, signals = zip(*parallel_map(judged, tasks, kind), strict=True)
        score, r = np.concatenate(signals).T
        print(f"{kind}: {count} markets of {len(r) / count:,.0f} signals, {r.mean():+.3f} R each")
        if KINDS[kind][0]:
            good = np.polyval(np.polyfit(score, r, 1), score) > 0
            print(f"  truly above break-even: {good.mean():.0%}, {r[good].mean():+.3f} R each")
        for name, found in zip(("default", "--fresh"), zip(*verdicts, strict=True), strict=True):
            ready, p = (
                sum(v.verdict == "ready" for v in found),
                np.array([v.p_value for v in found]),
            )
            print(
                f"  {name}: {ready} ready ({ready / count:.1%}); p <= {LARGEST_P_VALUE} in "
                f"{(p <= LARGEST_P_VALUE).sum()}, p <= 0.05 in {(p <= 0.05).sum()}",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
