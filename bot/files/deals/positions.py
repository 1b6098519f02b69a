"""From rows of trades to deals: an entry for each position, and an exit for each closed part."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from bot.files.deals.levels import reason_in
from bot.files.deals.trade_rows import TradeRow
from bot.market.account import Deal, DealKind
from bot.market.symbols import Side

_OTHER_PART = re.compile(r"(?i)\b(?:to|from) #(\d+)")


def link_parts(rows: Sequence[TradeRow], lists_closings: bool) -> None:
    """Give one `link` to the rows that are parts of one position.

    Two rows with the same opening may be two orders, so it takes more to join them: an id, MT4's
    "to #" and "from #" comments, or a table that `lists_closings` and not positions.
    """
    trades = [row for row in rows if row.money_kind is None]
    first = _first_tickets(trades)
    in_parts = {_opening(row) for row in trades if _OTHER_PART.search(row.comment)}
    earliest = dict[Hashable, int]()
    for row in sorted(trades, key=lambda row: row.opened):
        if row.position:
            row.link = "position", row.position, row.symbol, row.side
        elif row.ticket in first:
            row.link = "first ticket", first[row.ticket], row.symbol, row.side
            row.opened = earliest.setdefault(row.link, row.opened)
        elif lists_closings or (not row.ticket and _opening(row) in in_parts):
            row.link = _opening(row)
        else:
            row.link = (row.ticket, _opening(row)) if row.ticket else row.at


def _opening(row: TradeRow) -> Hashable:
    return row.symbol, row.side, row.magic, row.opened, row.open_price


def _first_tickets(rows: Sequence[TradeRow]) -> dict[int, int]:
    """The rest of a position gets a higher ticket each time that a part is closed."""
    named = ((row.ticket, _OTHER_PART.search(row.comment)) for row in rows if row.ticket)
    first = dict[int, int]()
    for earlier, later in sorted(sorted((own, int(other[1]))) for own, other in named if other):
        first[later] = first.setdefault(earlier, earlier)
    return first


def as_deals(rows: Sequence[TradeRow]) -> list[Deal]:
    """Positions keep the file's ids if each has its own, and are otherwise numbered from 1."""
    groups = defaultdict[Hashable, list[TradeRow]](list)
    for row in sorted(rows, key=lambda row: (row.opened, row.ticket, row.closed or 0)):
        if row.money_kind is None:
            groups[row.link].append(row)
    ids: Sequence[int] = [parts[0].position or parts[0].ticket for parts in groups.values()]
    if len(set(ids) - {0}) < len(ids):
        ids = range(1, len(ids) + 1)
    ranked = [
        (0, _money_deal(row.money_kind, row.opened // 1000, row.net))
        for row in rows
        if row.money_kind
    ]
    for position, parts in zip(ids, groups.values(), strict=True):
        ranked += _position_deals(position, parts)
    return [deal for _, deal in sorted(ranked, key=lambda pair: (pair[1].time, pair[0]))]


def with_starting_balance(deals: list[Deal], balance: float) -> list[Deal]:
    """Show the money that was there before the first deal as a deposit."""
    if not (deals and round(balance, 2) > 0):
        return deals
    return [_money_deal(DealKind.TRANSFER, deals[0].time, round(balance, 2)), *deals]


def _money_deal(kind: DealKind, time: int, money: float) -> Deal:
    return Deal(0, 0, 0, "", kind, Side.BUY, 0, time, 0.0, 0.0, money, 0.0, money, "")


def _position_deals(position: int, parts: Sequence[TradeRow]) -> Iterator[tuple[int, Deal]]:
    """Rank the deals of one second: exits, then entries, then exits of those same entries."""
    first, openings = parts[0], defaultdict[int, list[TradeRow]](list)
    for part in parts:
        openings[part.opened].append(part)
    for opened, own in openings.items():
        lots = sum(part.size for part in own)
        price = round(sum(part.open_price * part.size for part in own) / lots, 10)
        booked = sum((part.net for part in own if part.closed is None), 0.0)
        entry = (position, first.symbol, DealKind.ENTRY, first.side, first.magic, opened // 1000)
        amounts = (float(f"{lots:.12g}"), price, booked, 0.0, 0.0)
        yield 2, Deal(0, 0, *entry, *amounts, "", own[0].first_stop, own[0].first_target)
    for part in parts:
        if part.closed is not None:
            time, reason = part.closed // 1000, reason_in(part.comment)
            exit_ = (position, first.symbol, DealKind.EXIT, first.side.opposite, first.magic, time)
            amounts = (part.size, part.close_price, round(part.net, 8), part.commission, part.gain)
            rank = 1 if part.opened // 1000 < time else 3
            yield rank, Deal(0, 0, *exit_, *amounts, reason, part.stop, part.target)
