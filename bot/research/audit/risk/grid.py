"""Whether a program adds to losers, by the rule on which the live bot stops following one."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from bot.files.deals.pairing import Trade
from bot.market.bars import Floats
from bot.market.program import ProgramTrade, adds_to_a_loser, program_trade
from bot.market.symbols import Side

# Fewer than this may be signals that overlap by chance.
_FEWEST_ADDS, _LEAST_SHARE = 2, 0.05


class Adds(NamedTuple):
    entries: int
    to_losers: int
    larger: int  # of those, the ones with more lots than the entry furthest behind

    @property
    def is_habit(self) -> bool:
        return self.to_losers >= max(_FEWEST_ADDS, _LEAST_SHARE * self.entries)


def count_adds(trades: Sequence[Trade], atr: Floats) -> Adds:
    """Count the orders that added to a loser, as a new position or within a netting one."""
    entries = [
        (entry, lots, size)
        for trade, size in zip(trades, atr.tolist(), strict=True)
        for entry, lots in _orders(trade)
    ]
    entries.sort(key=lambda each: each[0].time)
    # Only the open entry at the worst price need be asked about, so each side keeps a heap.
    held = defaultdict[Side, list[tuple[float, int]]](list)
    adds = larger = 0
    for row, (entry, lots, size) in enumerate(entries):
        heap = held[entry.side]
        while heap and not entries[heap[0][1]][0].is_open_at(entry.time):
            heappop(heap)
        if heap:
            worst, its_lots, _ = entries[heap[0][1]]
            if adds_to_a_loser(entry, [worst], size):
                adds, larger = adds + 1, larger + (lots > its_lots)
        heappush(heap, (-entry.side * entry.price, row))
    return Adds(len(entries), adds, larger)


def _orders(trade: Trade) -> list[tuple[ProgramTrade, float]]:
    """Describe each order that went into a position as a trade that ends when the position does."""
    whole = program_trade(trade.fills)
    orders, seen = [(whole, trade.lots)], {trade.entry.order}
    for fill in trade.fills[1:]:
        if fill.side is whole.side and not (fill.order and fill.order in seen):
            orders.append((whole._replace(time=fill.time, price=fill.price), fill.lots))
            seen.add(fill.order)
    return orders
