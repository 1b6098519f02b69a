"""What was read, set against the totals and running sums that the file states."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

import numpy as np

from bot.files.deals.history_file import MAY_BE_MISSING
from bot.files.deals.layout import Total
from bot.files.deals.stated import amount, stated_profit
from bot.files.deals.trade_rows import TradeRow
from bot.files.table import Table
from bot.market.account import DealKind
from bot.market.bars import Floats

_SLACK = 0.015
_DOUBT = f"Some trades {MAY_BE_MISSING} or misread."


def check_summary(
    table: Table, stated: Mapping[str, str], profits: Sequence[float], counts: Collection[int]
) -> None:
    """Programs differ on what they count, so there are several `profits` and `counts` to match."""
    total = stated_profit(stated)
    if total is not None and all(abs(total - profit) > _SLACK for profit in profits):
        table.notes.append(
            f"The file states a net profit of {total:+,.2f}, but its rows add up to "
            f"{profits[0]:+,.2f}. {_DOUBT}"
        )
    count = amount(stated.get("totaltrades", ""))
    if count is not None and count not in counts:
        table.notes.append(
            f"The file states {count:,.0f} trades, but has {max(counts):,}. {_DOUBT}"
        )


def check_totals_rows(table: Table, totals: Sequence[Total], readings: Sequence[Floats]) -> None:
    """A totals row sums one of the `readings` of the column, from the top or the last such row."""
    sums = np.array([np.append(0, np.nancumsum(reading)) for reading in readings])
    start = 0
    for line, end, cell in totals:
        total = amount(cell)
        above = np.append(sums[:, end] - sums[:, start], sums[:, end])
        if total is not None and np.abs(above - total).min() > _SLACK:
            table.notes.append(
                f"The total at {table.unit} {line} is {total:+,.2f}, but the profits above it add "
                f"up to {above[0] or above[len(sums)]:+,.2f}. {_DOUBT}"
            )
            return
        start = end


def follow_balance(rows: Sequence[TradeRow], column: str) -> tuple[float | None, list[int]]:
    """Return a running sum's value before the first row, and the rows at which it does not follow.

    Rows that were booked at the same moment may be listed in any order.
    """
    booked = [row for row in rows if row.closed is not None]
    if column == "cumulative":
        booked = [row for row in booked if row.money_kind is not DealKind.TRANSFER]
    booked.sort(key=lambda row: row.closed or 0)
    start, broken, expected = None, [], 0.0
    for _, moment in groupby(booked, lambda row: row.closed):
        group = list(moment)
        made = sum(row.net for row in group)
        expected += made
        shown = [(getattr(row, column), row.net) for row in group]
        shown = [(value, net) for value, net in shown if not math.isnan(value)]
        if not shown:
            continue
        last = min((value for value, _ in shown), key=lambda value: abs(value - expected))
        if start is None or abs(last - expected) > _SLACK:
            befores = {round(value - net, 2) for value, net in shown}
            last = next((value for value, _ in shown if round(value - made, 2) in befores), last)
            if start is None:
                start = round(last - expected, 2)
            else:
                broken.append(group[0].at)
        expected = last
    return start, broken
