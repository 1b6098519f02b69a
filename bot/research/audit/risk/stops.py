"""What a history shows of a program's stops."""

from collections.abc import Sequence
from math import nan
from typing import NamedTuple

import numpy as np

from bot.files.deals.pairing import Trade
from bot.market.bars import Floats
from bot.market.program import LOSER_ATR

# A stop is far by both measures, because an ATR depends on the bars that were given.
_FAR_ATR, _FAR_WINS = 10.0, 5.0


class Stops(NamedTuple):
    """Counts of trades, and the usual distance of the stops that are known."""

    missing: int
    unknown: int
    usual_atr: float | None
    is_far: bool


def first_stops(trades: Sequence[Trade]) -> Floats:
    """Return each trade's distance to the stop that it was opened with, or NaN."""
    return np.array([_distance(trade, trade.entry.stop) for trade in trades])


def count_stops(trades: Sequence[Trade], atr: Floats) -> Stops:
    first = first_stops(trades)
    last = np.array([_distance(trade, _last_stop(trade)) for trade in trades])
    # A last stop near the entry, or in profit, was moved there and shows nothing of the first.
    distance = np.where(np.isnan(first) & (last > LOSER_ATR * atr), last, first)
    has_stop = ~np.isnan(distance)
    none_at_entry = np.array([trade.entry.stop == 0 for trade in trades])
    none_at_exit = np.array([_last_stop(trade) == 0 for trade in trades])
    # Some programs set the stop just after the entry. Then only their losers may show it.
    losers = none_at_entry & np.array([trade.net < 0 for trade in trades])
    sets_it_later = 2 * (losers & has_stop).sum() > losers.sum()
    missing = ~has_stop & (none_at_exit | (none_at_entry & ~sets_it_later))
    counts = int(missing.sum()), int((~has_stop & ~missing).sum())
    if not has_stop.any():
        return Stops(*counts, None, False)
    usual = float(np.median((distance / atr)[has_stop]))
    won = np.array([trade.move / trade.most_held for trade in trades]) / atr
    usual_win = np.median(won[won > 0]) if (won > 0).any() else 0.0
    return Stops(*counts, usual, bool(usual > max(_FAR_ATR, _FAR_WINS * usual_win)))


def _last_stop(trade: Trade) -> float | None:
    if trade.exit is None:
        return None
    return trade.exit.stop or (trade.exit.price if trade.exit.reason == "stop" else trade.exit.stop)


def _distance(trade: Trade, stop: float | None) -> float:
    distance = trade.entry.side * (trade.entry.price - stop) if stop else 0.0
    return distance if distance > 0 else nan
