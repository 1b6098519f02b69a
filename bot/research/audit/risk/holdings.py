"""What each trade held from one of its fills to the next, and the money that it booked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bot.files.deals.pairing import Trade
from bot.market.account import LOT_SLACK, DealKind
from bot.market.bars import Floats, Times
from bot.market.columns import Columns, Indices, Sides

_VALUE_TRADES = 20


@dataclass(frozen=True, eq=False)
class Holdings(Columns):
    """A row for each spell in which a trade's lots did not change. Money is in account currency."""

    trade: Indices
    start: Times
    end: Times
    side: Sides
    lots: Floats
    price: Floats  # the mean entry price
    worth: Floats  # what these lots gain or lose when the price moves by 1
    booked: Floats  # by its trade, up to `start`
    swap: Floats  # booked at `end`


class Bookings(NamedTuple):
    """Changes of the balance, in any order."""

    time: Times
    money: Floats

    def total_by(self, moments: Times | Floats) -> Floats:
        return total_by(self.time, self.money, moments)


class Exposure(NamedTuple):
    """The most lots open at once, when that first was, and the most positions."""

    lots: float
    time: int
    positions: int


def lot_values(trades: Sequence[Trade], assumed: float) -> Floats:
    """Return what a lot made per unit of price, over each trade and those closed just before."""
    order = sorted(range(len(trades)), key=lambda row: (not trades[row].exit, trades[row].settled))
    sizes = np.abs([(0.0, 0.0), *((trades[row].gain, trades[row].move) for row in order)]).T
    gains, moves = (np.convolve(size, np.ones(_VALUE_TRADES))[1 : len(size)] for size in sizes)
    if not len(shown := np.flatnonzero((gains > 0) & (moves > 0))):
        return np.full(len(trades), assumed)
    values = np.empty(len(trades))
    values[order] = np.interp(np.arange(len(trades)), shown, gains[shown] / moves[shown])
    return values


def holdings_of(
    trades: Sequence[Trade], values: Floats, last: int, shift: int
) -> tuple[Holdings, Bookings]:
    """A trade still open is held until `last`. `shift` is added to every time."""
    rows, bookings = [], []
    for row, (trade, value) in enumerate(zip(trades, values.tolist(), strict=True)):
        side, held, price, booked = trade.entry.side, 0.0, 0.0, 0.0
        for fill, following in zip(trade.fills, [*trade.fills[1:], None], strict=True):
            if fill.side is side:
                held += fill.lots
                price += (fill.price - price) * fill.lots / held
            else:
                held -= fill.lots
            # A reversal's profit is that of the trade which it closed.
            money = 0.0 if fill.kind is DealKind.REVERSAL and fill.side is side else fill.net
            booked += money
            bookings.append((fill.time, money))
            if held > LOT_SLACK:
                end = following.time if following else max(last, fill.time)
                swap = (
                    following.net + following.commission - following.price_gain if following else 0
                )
                rows.append((row, fill.time, end, side, held, price, held * value, booked, swap))
        bookings.append((trade.settled, trade.net - booked))  # such as a share of a monthly charge
    columns, (times, amounts) = np.array(rows, float).T, np.array(bookings).T
    owner, start, end = columns[:3].astype(np.int64)
    holdings = Holdings(owner, start + shift, end + shift, columns[3].astype(np.int8), *columns[4:])
    return holdings, Bookings(times.astype(np.int64) + shift, amounts)


def total_by(times: Times | Floats, amounts: Floats, moments: Times | Floats) -> Floats:
    """Add up the amounts whose times are at or before each moment.

    >>> total_by(np.array([5, 1]), np.array([10.0, 1.0]), np.array([0, 1, 9]))
    array([ 0.,  1., 11.])
    """
    order = times.argsort(kind="stable")
    totals: Floats = np.append(0.0, amounts[order].cumsum())
    return totals[times[order].searchsorted(moments, "right")]


def total_held(holdings: Holdings, amounts: Floats, moments: Times | Floats) -> Floats:
    """Add up the amounts of the holdings that are open at each moment."""
    times = np.append(holdings.start, holdings.end)
    return total_by(times, np.append(amounts, -amounts), moments)


def most_open(holdings: Holdings) -> Exposure:
    """A position closed in the second in which another opens is not counted beside it."""
    lots = np.maximum(total_held(holdings, holdings.lots, holdings.start), holdings.lots).round(8)
    count = total_held(holdings, np.ones(len(holdings)), holdings.start).max()
    return Exposure(
        float(lots.max()), int(holdings.start[lots == lots.max()].min()), max(int(count), 1)
    )
