"""Whether a gate's choices beat chance and made money. It knows only the scored trades."""

import numpy as np
from numpy.typing import ArrayLike

from bot.market.bars import Floats


def variance_of_sum(terms: Floats, spans: ArrayLike) -> float:
    """Trades open at the same time share price moves, so each such pair's product counts too.

    `spans` has each term's entry and exit time, in order of entry.
    """
    entries, exits = np.asarray(spans).T
    after = np.arange(1, len(terms) + 1)
    until = np.maximum(entries.searchsorted(exits, "right"), after)
    totals = np.append(0.0, terms.cumsum())
    return float((terms * (terms + 2 * (totals[until] - totals[after]))).sum())
