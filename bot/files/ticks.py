"""Tick files."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from bot.errors import InputError
from bot.files.sources import read_table
from bot.files.table import SIDES, Source
from bot.files.times import DateOrder

# Oldest first. Ticks may share a `time_msc`, which is in epoch milliseconds.
Ticks: TypeAlias = NDArray[np.void]

TICK = np.dtype([("time_msc", "<i8"), ("bid", "<f8"), ("ask", "<f8")])


def read_ticks(
    source: Source,
    symbol: str | None = None,
    date_order: DateOrder | None = None,
    notes: list[str] | None = None,
) -> Ticks:
    """Read ticks, carrying an empty or zero side forward from the tick before.

    What was assumed or left out is appended to `notes`.
    """
    table, _ = read_table(source, SIDES, symbol, date_order)
    inverted = (table.columns["ask"] > 0) & (table.columns["ask"] < table.columns["bid"])
    if inverted.mean() > 0.01:
        table.refuse(inverted, "ask {ask} is below bid {bid}. Check the headings and the line.")
    for side in SIDES:
        price = table.columns[side]
        table.refuse(
            (price < 0) | (price > 1e12),
            f"{side} {{{side}}} is not a price. Correct or delete the line.",
        )
        latest = np.maximum.accumulate(np.where(price > 0, np.arange(len(price)), 0))
        table.columns[side] = price[latest].round(8)
    quoted = (table.columns["bid"] > 0) & (table.columns["ask"] > 0)
    if not quoted.any():
        raise InputError(f"{table.source}: no tick has both a bid and an ask. Export all ticks.")
    crossed = quoted & (table.columns["ask"] < table.columns["bid"])
    table.note(~quoted, "Ticks before both sides are known are left out")
    table.note(crossed, "Ticks with the ask below the bid are left out")
    kept = quoted & ~crossed
    ticks = np.zeros(kept.sum(), TICK)
    for field, name in (("time_msc", "time"), ("bid", "bid"), ("ask", "ask")):
        ticks[field] = table.columns[name][kept]
    if notes is not None:
        notes.extend(table.notes)
    return ticks
