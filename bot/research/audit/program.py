"""The audited program's own results, with the positions that it left open."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bot.evaluation.bounds import JudgedTrades
from bot.files.bars import BarFile
from bot.files.deals.pairing import Trade
from bot.fills.outcomes import Outcomes, r_multiple
from bot.market.account import DealKind
from bot.market.bars import Floats
from bot.research.audit.risk.holdings import lot_values
from bot.research.judged_trades import with_extremes


def closed_at_the_end(trades: Sequence[Trade], file: BarFile, end: int, shift: int) -> list[Trade]:
    """Close the positions still open at the last price, of a fill or a bar, up to the time `end`.

    A grid closes its winners and holds its losers, so its closed trades alone always look good.
    `shift` is added to the trades' times, and to `end`, to give those of the bars.
    """
    last = max((trade.exit or trade.entry for trade in trades), key=lambda deal: deal.time)
    closes = file.bars["time"] + file.timeframe.seconds - 1 - shift
    if len(later := np.flatnonzero((closes > last.time) & (closes < end))):
        last = replace(
            last, time=int(closes[later[-1]]), price=float(file.bars["close"][later[-1]])
        )

    def closed(trade: Trade, lot_value: float) -> Trade:
        side, time = trade.entry.side, max(last.time, trade.fills[-1].time)
        move = side * (last.price - trade.price) * trade.held
        leaving = replace(
            last,
            kind=DealKind.EXIT,
            side=side.opposite,
            time=time,
            lots=trade.held,
            reason="",
            stop=None,
        )
        return replace(
            trade,
            exit=leaving,
            fills=[*trade.fills, leaving],
            settled=time,
            net=trade.net + move * lot_value,
            gain=trade.gain + move * lot_value,
            move=trade.move + move,
        )

    values = zip(trades, lot_values(trades, file.lot_value).tolist(), strict=True)
    return [trade if trade.exit else closed(trade, value) for trade, value in values]


def own_results(trades: Sequence[Trade], file: BarFile, shift: int, risked: Floats) -> JudgedTrades:
    """Give closed trades' results in R, which is what `risked` would cost each first order."""
    fills = [(trade.entry, trade.exit or trade.entry) for trade in trades]
    times = np.array([(entry.time, leaving.time) for entry, leaving in fills], np.int64)
    entry_time, exit_time = shift + times.reshape(-1, 2).T
    moves = np.array([t.net / t.lots for t in trades]) / lot_values(trades, file.lot_value)
    outcomes = Outcomes.of(
        entry_time=entry_time,
        exit_time=exit_time,
        held_until=exit_time,
        r=r_multiple(moves, risked),
        entry_price=[entry.price for entry, _ in fills],
        exit_price=[leaving.price for _, leaving in fills],
    )
    sides = np.array([trade.entry.side for trade in trades], np.int8)
    # A position that was added to swung as all its lots, but its R is that of the first order.
    growth = np.array([max(trade.most_held / trade.lots, 1.0) for trade in trades])
    return with_extremes(outcomes, file.bars, sides, risked / growth)
