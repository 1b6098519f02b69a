"""Count false beliefs in an edge, and false alarms, when every bar gives a signal. All synthetic.

python benchmarks/every_bar.py [RUNS [FIRST_SEED]]
"""

import sys
from dataclasses import replace

import numpy as np

from bot.config.market import Market
from bot.decision.planning import Terms
from bot.learning.health import alarms
from bot.market.timeframes import Timeframe
from bot.research.market_data import MarketData, PastSignals
from bot.research.replay import replay
from bot.sim.generated import Edge, generate, generated_spec, weekday_times
from bot.strategy.indicators import ema

BARS, BELIEF = 6000, 0.9
SPEC = generated_spec("SYNTHETIC")


def always_buy(bars):
    return np.ones(len(bars))


def with_the_trend(bars):
    close = np.asarray(bars["close"])
    return np.where(close > ema(close, 26), 1, -1)


def with_the_last_bar(bars):
    return np.where(np.asarray(bars["close"]) > np.asarray(bars["open"]), 1, -1)


def run(rule, seed, counts_overlap=True, length=BARS):
    """Return the highest belief in an edge once warmed up, the last, and if the alarm went off."""
    bars = generate(weekday_times(Timeframe.H1, 0, length), seed, Edge(0))
    market = Market(symbol=SPEC.name, timeframe="H1", signal={"kind": "python", "function": rule})
    examples = PastSignals(MarketData(market, Terms(SPEC, SPEC.contract_size, 0.0), bars)).examples
    sieve, beliefs = market.new_filter(), []

    def note_belief(_):
        if sieve.labels % 10 == 0 and sieve.labels >= market.gate.min_labels:
            beliefs.append(sieve.beliefs()["edge_probability"])

    examples = replace(examples, side=examples.side * counts_overlap)
    opinions, lessons = replay(sieve, examples, on_label=note_belief)
    learned = opinions[lessons.row]
    alarm = alarms(learned.probability, lessons.label, learned.overlap).any()
    return max(beliefs), beliefs[-1], alarm


if __name__ == "__main__":
    runs, first = [*map(int, sys.argv[1:]), *(20, 0)[len(sys.argv) - 1 :]]
    print(f"Of {runs} runs of {BARS:,} bars with no edge; a belief is one over {BELIEF}")
    for rule in (always_buy, with_the_trend, with_the_last_bar):
        for counts_overlap in (True, False):
            found = [run(rule, seed, counts_overlap) for seed in range(first, first + runs)]
            ever, last, alarm = np.transpose(found)
            print(
                f"{rule.__name__:18} {'weighted' if counts_overlap else 'unweighted':11}"
                f"ever believed {(ever > BELIEF).sum():2}, at the end {(last > BELIEF).sum():2} "
                f"(over 0.5: {(last > 0.5).sum():2}), alarm {int(alarm.sum()):2}"
            )
