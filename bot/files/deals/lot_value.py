"""What a lot gains when the price moves by 1, as the deals show before they are paired."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from bot.market.account import LOT_SLACK, Deal, DealKind
from bot.market.symbols import Side

CLEAR_GAIN = 1.0  # a smaller profit is too coarse, in cents, to show what a lot is worth
_VOTERS = 20
_NEAR_ENTRIES = 50
_ALIKE = 0.01


def value_between_flats(deals: Sequence[Deal]) -> float | None:
    """Between two moments with nothing held, profit over price move needs no pairing."""
    values, spells = list[float](), dict.fromkeys(Side, (0.0, 0.0, 0.0))
    for deal in deals:
        side = deal.side if deal.kind is DealKind.ENTRY else deal.side.opposite
        held, move, gain = spells[side]
        held += deal.lots if deal.kind is DealKind.ENTRY else -deal.lots
        move, gain = move - deal.side * deal.price * deal.lots, gain + deal.price_gain
        if abs(held) <= LOT_SLACK and abs(gain) >= CLEAR_GAIN and gain * move > 0:
            values.append(gain / move)
        spells[side] = (held, move, gain) if held > LOT_SLACK else (0.0, 0.0, 0.0)
    return median(values[:9]) if values else None


def value_by_vote(deals: Sequence[Deal]) -> float | None:
    """Each entry that an exit may have closed implies a value; most exits agree on the true one."""
    entries, ballots = list[Deal](), list[list[float]]()
    for deal in deals:
        if deal.kind is DealKind.ENTRY:
            entries.append(deal)
        elif abs(deal.price_gain) >= CLEAR_GAIN and len(ballots) < _VOTERS:
            near = (entry for entry in entries[-_NEAR_ENTRIES:] if entry.side is not deal.side)
            moves = (entry.side * (deal.price - entry.price) * deal.lots for entry in near)
            ballots.append([deal.price_gain / move for move in moves if move * deal.price_gain > 0])
    values = np.array([value for ballot in ballots for value in ballot])
    if not len(values):
        return None
    gaps = [np.abs(np.log(values[:, None] / ballot)).min(axis=1) for ballot in ballots if ballot]
    return float(values[np.minimum(gaps, _ALIKE).sum(axis=0).argmin()])
