"""From deals to trades, each with all its costs."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from bot.files.deals.pairing import Trade, pair_deals
from bot.market.account import Deal, DealKind


class TradeHistory(NamedTuple):
    """`trades` are in order of entry, open ones too. `net_profit` is that of all the deals."""

    trades: list[Trade]
    net_profit: float
    notes: dict[str, list[str]]  # by symbol; those under "" are of the whole account


def group_deals(deals: Sequence[Deal], lot_value: float) -> TradeHistory:
    """`lot_value` is a guess, for a history whose deals do not show what a lot is worth."""
    by_symbol, charges = defaultdict[str, list[Deal]](list), []
    for deal in deals:
        if deal.kind is DealKind.CHARGE:
            charges.append(deal)
        elif deal.kind not in (DealKind.TRANSFER, DealKind.CANCELLED):
            by_symbol[deal.symbol].append(deal)
    trades, notes = [], {}
    for symbol, own in by_symbol.items():
        paired, notes[symbol] = pair_deals(own, lot_value)
        trades += paired
    trades.sort(key=lambda trade: trade.entry.time)
    notes[""] = _share_charges(trades, charges)
    net_profit = sum(deal.net for deal in deals if deal.kind is not DealKind.TRANSFER)
    return TradeHistory(trades, round(net_profit, 2), notes)


def _share_charges(trades: list[Trade], charges: Sequence[Deal]) -> list[str]:
    """A charge on no position, such as a month's commission, falls on the entries before it."""
    by_id = {trade.entry.position_id: trade for trade in trades if trade.entry.position_id}
    entries = [trade.entry.time for trade in trades]
    first = end = 0
    shared = left = 0.0
    for charge in charges:
        if owner := by_id.get(charge.position_id):
            owner.book(charge.net, charge.time)
            continue
        if charge.net < 0 and (upto := bisect_right(entries, charge.time)) > end:
            first, end = end, upto
        if charge.net >= 0 or not end:
            left += charge.net
            continue
        lots = sum(trade.lots for trade in trades[first:end])
        for trade in trades[first:end]:
            trade.book(charge.net * trade.lots / lots, charge.time)
        shared += charge.net
    notes = [f"Charges of {-shared:,.2f} on no position are shared by volume."] * bool(shared)
    return notes + [f"Interest and the like, {left:+,.2f}, count toward no trade."] * bool(left)
