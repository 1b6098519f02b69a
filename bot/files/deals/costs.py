"""Whether a table's profits are before or after costs, and what the costs were."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from statistics import median

from bot.files.deals.stated import stated_profit
from bot.files.deals.totals import follow_balance
from bot.files.deals.trade_rows import TradeRow
from bot.files.deals.trade_table import TradeTable
from bot.files.table import Table
from bot.market.timeframes import DAY

_CENT = 0.011


def settle_profits(
    table: Table, found: TradeTable, rows: Sequence[TradeRow], stated: Mapping[str, str]
) -> None:
    """Give each booked row its `net` and its `gain`."""
    is_net = found.profit_column == "net" or found.has_events
    has_costs = any(row.commission or row.swap for row in rows if row.is_closed_trade)
    if found.profit_column == "profit" and not is_net and has_costs:
        shown = _shown_by_sums(rows, stated)
        shown = _shown_by_prices(rows) if shown is None else shown
        is_net = "gain" in found.headings.words if shown is None else shown  # as Myfxbook has
        if shown is None or is_net:
            table.notes.append(
                f"Profit is {'taken to be' if shown is None else 'already'} "
                f"{'after' if is_net else 'before'} commission and swap"
                f"{'; head it Net profit or Gross profit to say which' * (shown is None)}."
            )
    _settle(rows, is_net)


def _settle(rows: Iterable[TradeRow], is_net: bool) -> None:
    for row in rows:
        if row.closed is not None:
            extra = row.swap - row.commission
            row.net = row.profit if is_net else row.profit + extra
            row.gain = row.net - extra if math.isnan(row.gross) else row.gross


def _shown_by_sums(rows: Sequence[TradeRow], stated: Mapping[str, str]) -> bool | None:
    """See which reading agrees better with the running balance, or with the stated total."""
    misses, total = [], stated_profit(stated)
    for is_net in (False, True):
        _settle(rows, is_net)
        made = sum(row.net for row in rows if row.is_closed_trade)
        broken = len(follow_balance(rows, "balance")[1] + follow_balance(rows, "cumulative")[1])
        misses.append(broken + (total is not None and abs(made - total) > _CENT))
    return None if misses[0] == misses[1] else misses[1] < misses[0]


def _shown_by_prices(rows: Sequence[TradeRow]) -> bool | None:
    """Before costs, two trades that closed one after the other earn the same for the same move."""
    votes = [0, 0]
    for own in _by_symbol(rows):
        for pair in pairwise(own):
            small, large = sorted(pair, key=lambda row: abs(row.move))
            if large.move:
                share = small.move / large.move
                if_gross = small.profit - large.profit * share
                costs = small.commission - small.swap - (large.commission - large.swap) * share
                errors = abs(if_gross), abs(if_gross + costs)
                if max(errors) > 3 * min(errors) + 2 * _CENT:
                    votes[errors[1] < errors[0]] += 1
    return votes[1] > votes[0] if max(votes) > 3 * min(votes) + 1 else None


def split_hidden_costs(rows: Sequence[TradeRow]) -> bool:
    """Part the profits of a table with no columns of costs. Say whether all could be parted.

    Trades closed on the day that they opened pay no swap. If the symbol is priced in the account's
    currency, their profits for a lot lie on one line, which misses zero by the commission.
    """
    is_done = True
    for own in _by_symbol(rows):
        same_day = [r for r in own if r.opened // (DAY * 1000) == (r.closed or 0) // (DAY * 1000)]
        points = sorted((row.move / row.size, row.net / row.size) for row in same_day)
        halves = zip(points, points[len(points) // 2 :], strict=False)
        slopes = [(y2 - y1) / (x2 - x1) for (x1, y1), (x2, y2) in halves if x2 - x1 > 1e-12]
        value = float(f"{median(slopes):.3g}") if len(points) > 2 and slopes else 0.0
        fee = median(value * x - y for x, y in points) if value > 0 else 0.0
        fits = [abs(value * row.move - fee * row.size - row.net) <= _CENT for row in same_day]
        if value <= 0 or sum(fits) < 0.9 * len(fits):
            is_done = False
            continue
        for row in own:
            row.gain, row.commission = round(value * row.move, 2), max(round(fee * row.size, 2), 0)
    return is_done


def _by_symbol(rows: Sequence[TradeRow]) -> Iterable[list[TradeRow]]:
    """Give each symbol's closed trades, in order of closing."""
    groups = defaultdict[str, list[TradeRow]](list)
    for row in sorted(rows, key=lambda row: (row.closed or 0, row.opened)):
        if row.is_closed_trade:
            groups[row.symbol].append(row)
    return groups.values()
