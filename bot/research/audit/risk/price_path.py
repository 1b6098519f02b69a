"""The prices that a history's positions lived through, from its fills and the bars.

A bar does not say when its high and low came. Fills cut it into stretches, and each extreme is put
in the stretch that most likely held it.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bot.files.deals.pairing import Trade
from bot.fills.spreads import Asks
from bot.market.bars import Bars, Floats, Times
from bot.market.columns import Bools, Columns, Indices
from bot.research.audit.clock_check import bar_of
from bot.research.audit.risk.holdings import total_by

# A bar opens just before a fill of the same second, and closes just before the next bar opens.
_OPEN, _CLOSE = -0.25, -0.5


@dataclass(frozen=True, eq=False)
class PricePath(Columns):
    """Quotes in order of time, which has fractions of a second."""

    time: Floats
    bid: Floats
    ask: Floats
    bar: Indices  # -1 for a fill that lies in no bar


class Paths(NamedTuple):
    likeliest: PricePath
    at_worst: PricePath  # with each high and low in every stretch that could have held it


def price_paths(
    trades: Sequence[Trade], bars: Bars, asks: Asks, seconds: int, shift: int, last: int
) -> Paths:
    """Follow the price from the first entry until `last`, as far as the bars reach.

    `shift` is added to the trades' times, and `last` is on the bars' clock.
    """
    opens, first = bars["time"], min(trade.entry.time for trade in trades) + shift
    closes = np.minimum(opens + seconds, np.append(opens[1:], opens[-1] + seconds))
    used = np.flatnonzero((closes > first) & (opens <= last))
    fills = _fills(trades, bars, asks, seconds, shift)
    if not len(used):
        return Paths(fills[:0], fills[:0])
    known = _in_order(
        PricePath(opens[used] + _OPEN, bars["open"][used], asks.open[used], used),
        PricePath(closes[used] + _CLOSE, bars["close"][used], asks.close[used], used),
        fills[(fills.time >= opens[0]) & (fills.time < closes[-1])],
    )
    rows = np.flatnonzero((known.bar[:-1] == known.bar[1:]) & (known.bar[1:] >= 0))
    start, end = known[rows], known[rows + 1]
    likeliest, at_worst = [known], [known]
    for way, bid, ask in ((1, bars["high"], asks.high), (-1, bars["low"], asks.low)):
        # A stretch that rises meets its low first, and one that falls its high.
        share = np.where((end.bid >= start.bid) == (way < 0), 1 / 3, 2 / 3)
        time = start.time + share * (end.time - start.time)
        extremes = PricePath(time, bid[end.bar], ask[end.bar], end.bar)
        allowed = ~_ruled_out(trades, opens, shift, way, time)
        likeliest.append(extremes[_likeliest(start, end, extremes.bid, way, allowed)])
        at_worst.append(extremes[allowed])
    paths = _in_order(*likeliest), _in_order(*at_worst)
    return Paths(*(path[path.time <= last] for path in paths))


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


def _ruled_out(trades: Sequence[Trade], opens: Times, shift: int, way: int, at: Floats) -> Bools:
    """Mark the times at which a high (`way` 1) or a low would have hit a stop or target sooner.

    A stop in profit was moved there, so it rules out nothing. A grid moves its targets at each
    entry, so they count only from the latest one.
    """
    entries, spans = sorted(trade.entry.time for trade in trades), []
    for trade in trades:
        if not (out := trade.exit):
            continue
        is_beyond = way * (out.price - trade.entry.price) > 0
        at_its_stop = out.stop and way * (out.price - out.stop) >= 0
        is_stopped = at_its_stop or out.reason in ("stop", "stop_out")
        if trade.entry.side == way and out.reason == "target":
            spans.append((entries[max(bisect_left(entries, out.time) - 1, 0)], out.time))
        elif trade.entry.side != way and is_stopped and is_beyond:
            spans.append((trade.entry.time, out.time))
    since, until = np.array(spans, np.int64).reshape(-1, 2).T + shift
    its_open = opens[(opens.searchsorted(until, "right") - 1).clip(0)] + _OPEN
    ones, begin = np.ones(len(spans)), np.maximum(since, its_open).clip(max=until)
    return total_by(begin, ones, at) > total_by(until, ones, at)


def _fills(trades: Sequence[Trade], bars: Bars, asks: Asks, seconds: int, shift: int) -> PricePath:
    """Return a quote for each second that has a fill. A buy is filled at the ask."""
    quotes = {
        fill.time + shift: (fill.price, fill.side)
        for trade in trades
        for fill in trade.fills
        if fill.reason != "opposite"  # a close-by is booked at a position's entry price
    }
    times, (price, side) = np.array([*quotes]), np.array([*quotes.values()]).T
    spread = (asks.close - bars["close"])[(bars["time"].searchsorted(times, "right") - 1).clip(0)]
    bid = price - spread * (side > 0)
    return PricePath(times.astype(float), bid, bid + spread, bar_of(bars, seconds, times))


def _in_order(*parts: PricePath) -> PricePath:
    path = PricePath.joined(parts)
    return path[path.time.argsort(kind="stable")]
