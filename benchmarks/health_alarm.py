"""Count health alarms on real bars, where trades overlap and their labels come late.

python benchmarks/health_alarm.py BARS...
"""

import sys
from pathlib import Path

import numpy as np

from bot.config.market import Market
from bot.decision.planning import Terms
from bot.files.bars import read_bars
from bot.learning.health import alarms
from bot.learning.metrics import auc
from bot.research.market_data import MarketData, PastSignals
from bot.research.replay import replay

for path in map(Path, sys.argv[1:]):
    file = read_bars(path)
    for kind in ("sgd", "bayes"):
        market = Market(symbol=file.symbol, timeframe=file.timeframe, model={"kind": kind})
        data = MarketData(market, Terms(file.spec, file.lot_value, 0.0), file.bars)
        opinions, lessons = replay(market.new_filter(), PastSignals(data, all_closed=True).examples)
        given, labels = opinions.probability[lessons.row], lessons.label
        overlaps = opinions.overlap[lessons.row] * (kind == "bayes")
        raised = (np.diff(alarms(given, labels, overlaps).astype(int)) > 0).sum()
        score = auc(given, labels)
        print(f"{path.stem:22} {kind:5} {len(labels):5} labels  AUC {score:.3f}  {raised} alarms")
