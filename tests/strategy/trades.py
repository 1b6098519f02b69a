"""One shadow trade at a time, on whole-number prices."""

import numpy as np

from bot.fills.outcomes import shadow_trades
from bot.fills.plans import Plans


def plan(side, to_stop=10, to_target=20, **costs):
    return Plans.of(side=side, to_stop=to_stop, to_target=to_target, tick_size=1, digits=0, **costs)


def follow(prices, plans, entry_bar=0):
    return shadow_trades(prices, plans, np.array([entry_bar]))
