"""Count health alarms on real bars, where trades overlap and their labels come late.

python benchmarks/health_alarm.py BARS...
"""

import sys
from pathlib import Path

import numpy as np

from bot.files import read_bars
from bot.fills.shadow import Plan, Tape
from bot.fills.spreads import SpreadTerms, spreads
from bot.learning.health import alarms
from bot.learning.metrics import auc
from bot.research.evidence.runs import LEARNERS, Setup
from bot.strategy.signals import Strategy


def shadow_trades(file):
    """Return each signal's bar, features and outcome, with the default bracket."""
    spec, trades = file.spec, []
    tape = Tape(file.bars, spreads(file.bars, SpreadTerms(spec.point, file.timeframe.seconds)))
    for bar, signal in Strategy().signals(file.bars).items():
        plan = Plan(signal.side, 1.5 * signal.atr, 2.5 * signal.atr, spec.tick_size, spec.digits)
        if outcome := tape.follow(plan, bar + 1):
            trades.append((bar, signal.features, outcome))
    return trades


def scored(learner, trades):
    """Return probabilities and labels, in the order in which the labels became known."""
    signals = [(bar, True, n) for n, (bar, _, _) in enumerate(trades)]
    exits = [(outcome.exit_index, False, n) for n, (_, _, outcome) in enumerate(trades)]
    given, pairs = {}, []
    for _, is_signal, n in sorted(signals + exits):
        _, features, outcome = trades[n]
        if is_signal:
            given[n] = learner.predict(features)
        else:
            learner.learn(features, outcome.r > 0)
            pairs.append((given[n], outcome.r > 0))
    return zip(*pairs, strict=True)


for path in map(Path, sys.argv[1:]):
    trades = shadow_trades(read_bars(path))
    for name in LEARNERS:
        probabilities, labels = scored(Setup(name).new_learner(), trades)
        raised = (np.diff(alarms(probabilities, labels).astype(int)) > 0).sum()
        score = auc(probabilities, labels)
        print(f"{path.stem:22} {name:5} {len(labels):5} labels  AUC {score:.3f}  {raised} alarms")
