"""Whether a program raises its size after a loss.

Lots also rise as a balance grows, or as a fixed risk meets a nearer stop. Those rises follow wins
as well as losses, and put no more money at risk.
"""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

import numpy as np

from bot.files.deals.pairing import Trade
from bot.market.bars import Floats

_RISE = 1.05
_LEAST_SHARE = 0.2  # of losses; some programs wait for the second or third in a row
_TIMES_AS_OFTEN = 4  # as after a win
_LUCK = 0.005
_FEWEST_REPEATS = 5
_PLAIN_RISE, _FEWEST_PLAIN = 1.45, 4  # after every loss and no win, this needs no long history


class Raises(NamedTuple):
    """How many trades followed a loss or a win, and how many of each were larger than it."""

    losses: int
    after_loss: int
    wins: int
    after_win: int
    factor: float | None  # the usual rise after a loss, if that is a habit

    @property
    def is_habit(self) -> bool:
        return self.factor is not None


def count_raises(trades: Sequence[Trade], atr: Floats, to_stop: Floats) -> Raises:
    """Set each trade against the last one closed. `to_stop` is NaN where no first stop is known."""
    lots, net = np.array([(trade.lots, trade.net) for trade in trades]).T
    now, before, result = _pairs(trades, net)
    factor, stops = lots[now] / lots[before], to_stop[now] / to_stop[before]
    risk = factor * np.where(np.isnan(stops), atr[now] / atr[before], stops)
    raised, lost = (factor > _RISE) & (risk > _RISE), result < 0
    losses, after_loss, wins, after_win = (
        int(each.sum()) for each in (lost, lost & raised, ~lost, ~lost & raised)
    )
    # At a fixed risk, a second loss costs no more than the first, whatever its lots.
    repeats = lost & raised & (net[now] < 0)
    costs_the_same = repeats.sum() >= _FEWEST_REPEATS and (
        np.median(net[now][repeats] / result[repeats]) <= _RISE
    )
    is_plain = losses >= _FEWEST_PLAIN and not after_win and (factor[lost] >= _PLAIN_RISE).all()
    is_habit = (
        after_loss >= max(_LEAST_SHARE * losses, 1)
        and after_loss * wins >= _TIMES_AS_OFTEN * after_win * losses
        and not costs_the_same
        and (is_plain or _is_beyond_luck(losses, after_loss, wins, after_win))
    )
    usual = float(np.median(factor[lost & raised])) if is_habit else None
    return Raises(losses, after_loss, wins, after_win, usual)


def _pairs(trades: Sequence[Trade], net: Floats) -> tuple[list[int], list[int], Floats]:
    """Return each first trade after a close, the trade closed, and its result.

    Positions closed in the same second are one basket, with the size of its first.
    """
    baskets: dict[int, tuple[int, float]] = {}
    for row, trade in enumerate(trades):
        if trade.exit:
            first, total = baskets.get(trade.exit.time, (row, 0.0))
            baskets[trade.exit.time] = first, total + net[row]
    closes, pairs = sorted(baskets), dict[int, tuple[int, int, float]]()
    latest = np.searchsorted(closes, [trade.entry.time for trade in trades], "right") - 1
    for row, close in enumerate(latest.tolist()):
        if close >= 0 and (basket := baskets[closes[close]])[0] < row:
            pairs.setdefault(close, (row, *basket))
    found = pairs.values()
    return [p[0] for p in found], [p[1] for p in found], np.array([p[2] for p in found])


def _is_beyond_luck(losses: int, after_loss: int, wins: int, after_win: int) -> bool:
    """Ask how often rises dealt out at random would fall on the losses just so."""
    ways = comb(losses, after_loss) * comb(wins, after_win)
    return ways / comb(losses + wins, after_loss + after_win) < _LUCK
