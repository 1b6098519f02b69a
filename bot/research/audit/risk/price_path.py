"""The prices that a history's positions lived through, from its fills and the bars.

A bar does not say when its high and low came. Fills cut it into stretches, and each extreme is put
in the stretch that most likely held it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bot.files.deals.pairing import Trade
from bot.fills.spreads import Asks
from bot.market.account import Deal
from bot.market.bars import Bars, Floats
from bot.market.columns import Bools, Columns, Indices, default

# A bar opens just before a fill of the same second, and closes just before the next bar opens.
_OPEN, _CLOSE = -0.25, -0.5


@dataclass(frozen=True, eq=False)
class PricePath(Columns):
    """Quotes in order of time, which has fractions of a second."""

    time: Floats
    bid: Floats
    ask: Floats
    bar: Indices  # -1 for a fill that lies in no bar
    # +1 if a stop or target shows that the price had not just been higher; -1, lower.
    barrier: Floats = default(0.0)


def price_path(
    trades: Sequence[Trade], bars: Bars, asks: Asks, seconds: int, shift: int
) -> tuple[PricePath, PricePath]:
    """Return the likeliest path, and one that has the extremes wherever they could have been."""
    opens, every = bars["time"], np.arange(len(bars))
    closes = np.minimum(opens + seconds, np.append(opens[1:], opens[-1] + seconds))
    known = _in_order(
        PricePath.of(time=opens + _OPEN, bid=bars["open"], ask=asks.open, bar=every),
        PricePath.of(time=closes + _CLOSE, bid=bars["close"], ask=asks.close, bar=every),
        _fills(trades, bars, asks, seconds, shift),
    )
    rows = np.flatnonzero((known.bar[:-1] == known.bar[1:]) & (known.bar[1:] >= 0))
    start, end = known[rows], known[rows + 1]
    likeliest, possible = [known], [known]
    for way, bid, ask in ((1, bars["high"], asks.high), (-1, bars["low"], asks.low)):
        # A stretch that rises meets its low first, and one that falls its high.
        share = np.where((end.bid >= start.bid) == (way < 0), 1 / 3, 2 / 3)
        time = start.time + share * (end.time - start.time)
        extremes = PricePath.of(time=time, bid=bid[end.bar], ask=ask[end.bar], bar=end.bar)
        allowed = end.barrier != way
        likeliest.append(extremes[_likeliest(start, end, extremes.bid, way, allowed)])
        possible.append(extremes[allowed])
    return _in_order(*likeliest), _in_order(*possible)


def _likeliest(
    start: PricePath, end: PricePath, extreme: Floats, way: int, allowed: Bools
) -> Indices:
    """Choose the stretch of each bar in which the price had least far to go, for its time.

    A random walk from a to b in time t reaches x with a chance that falls with (x-a)(x-b)/t.
    """
    there, back = (np.maximum(way * (extreme - each.bid), 0.0) for each in (start, end))
    rows = np.flatnonzero(allowed)
    rows = rows[np.lexsort(((there * back / (end.time - start.time))[rows], end.bar[rows]))]
    return rows[np.unique(end.bar[rows], return_index=True)[1]]


def _fills(trades: Sequence[Trade], bars: Bars, asks: Asks, seconds: int, shift: int) -> PricePath:
    """Return a quote for each second that has a fill. A buy is filled at the ask."""
    quotes = {
        fill.time + shift: (fill.price, fill.side, _barrier(trade, fill))
        for trade in trades
        for fill in trade.fills
        if fill.reason != "opposite"  # a close-by is booked at a position's entry price
    }
    times, (price, side, barrier) = np.array([*quotes]), np.array([*quotes.values()]).T
    at = bars["time"].searchsorted(times, "right") - 1
    spread = (asks.close - bars["close"])[at.clip(0)]
    bid = price - spread * (side > 0)
    bar = np.where(times < bars["time"][at] + seconds, at, -1)
    return PricePath(times.astype(float), bid, bid + spread, bar, barrier)


def _barrier(trade: Trade, fill: Deal) -> int:
    """A stop in profit was moved there, so it says nothing of the prices before."""
    side = trade.entry.side
    if fill.reason == "target":
        return side
    is_stop = fill.reason in ("stop", "stop_out")
    return -side if is_stop and side * (fill.price - trade.entry.price) < 0 else 0


def _in_order(*parts: PricePath) -> PricePath:
    path = PricePath.joined(parts)
    return path[path.time.argsort(kind="stable")]
