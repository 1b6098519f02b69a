"""Tables with a row for each event, from MT4's tester and TradingView, as a row for each trade."""

import math
from collections.abc import Sequence
from dataclasses import replace

from bot.files.deals.layout import FIX
from bot.files.deals.trade_rows import TradeRow
from bot.files.table import Table
from bot.market.account import LOT_SLACK

_MINUTE = 60_000


def join_events(table: Table, rows: Sequence[TradeRow]) -> list[TradeRow]:
    """Return a row for each closing, with its opening filled in, and one for what is still open."""
    joiner = _Joiner(table)
    for row in _in_order(rows):
        joiner.take(row)
    return [*joiner.done, *joiner.held.values()]


def _in_order(rows: Sequence[TradeRow]) -> list[TradeRow]:
    """The tester numbers its rows. TradingView lists a trade's exit above its entry."""
    if not any(math.isnan(row.number) for row in rows):
        return sorted(rows, key=lambda row: (row.opened, row.number))
    forward = rows[::-1] if rows[0].opened > rows[-1].opened else rows
    return sorted(forward, key=lambda row: (row.opened, row.word.startswith("exit")))


class _Joiner:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.done: list[TradeRow] = []
        self.held: dict[int, TradeRow] = {}  # by order; `net` is what its rollovers have made
        self.rests: list[int] = []  # orders that were closed in part or rolled over just now
        self.now = 0

    def take(self, row: TradeRow) -> None:
        order = row.ticket or row.position
        if row.opened != self.now:
            self.now, self.rests = row.opened, []
        if row.money_kind:
            self.done.append(row)
        elif row.word == "modify":
            self._modify(order, row)
        elif row.closed is None:
            self._open(order, row)
        else:
            self._close(order, row)

    def _modify(self, order: int, row: TradeRow) -> None:
        """Many programs open with no levels, and set them at once."""
        trade = self.held.get(order)
        if trade and row.opened // _MINUTE == trade.opened // _MINUTE:
            trade.first_stop = trade.first_stop or row.stop
            trade.first_target = trade.first_target or row.target

    def _open(self, order: int, row: TradeRow) -> None:
        if order in self.held:
            raise self.table.error(row.at, f"trade {order} is opened twice. {FIX}")
        # MT4 gives a new order number to the rest of a position, and to one that it rolls over.
        for earlier in self.rests:
            rest = self.held.get(earlier)
            is_alike = rest and abs(rest.size - row.size) <= LOT_SLACK
            if rest and is_alike and (row.word == "swapopen" or row.side is rest.side):
                self.rests.remove(earlier)
                self.held[order] = self.held.pop(earlier)
                return
        if row.word == "swapopen":
            raise self.table.error(row.at, f"no 'swap close' row comes before this one. {FIX}")
        # TradingView numbers each partial exit as a trade, and repeats the entry for it.
        is_split = row.word.startswith("entry")
        link = (row.side, row.opened, row.open_price, row.comment) if is_split else row.at
        self.held[order] = replace(
            row, link=link, first_stop=row.stop, first_target=row.target, net=0.0, gain=0.0
        )

    def _close(self, order: int, row: TradeRow) -> None:
        if (trade := self.held.get(order)) is None:
            raise self.table.error(row.at, f"trade {order} is closed, but no row opens it. {FIX}")
        if row.word == "swapclose":
            trade.net += row.net
            self.rests.append(order)
            return
        size = row.size or trade.size  # the second row of a "close by" has none
        if size > trade.size + LOT_SLACK:
            raise self.table.error(row.at, f"more of trade {order} is closed than is open. {FIX}")
        self.done.append(
            replace(
                trade,
                at=row.at,
                size=size,
                closed=row.closed,
                close_price=row.open_price,
                net=row.net + trade.net,
                gain=row.gain + trade.net,
                commission=row.commission,
                stop=row.stop,
                target=row.target,
                comment=row.word if row.word in ("sl", "tp") else row.comment,
            )
        )
        trade.size, trade.net = round(trade.size - size, 10), 0.0
        if trade.size <= LOT_SLACK:
            del self.held[order]
        else:
            self.rests.append(order)
