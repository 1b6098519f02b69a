"""Checking a bar file's prices, and mending the small slips that data vendors make."""

import numpy as np

from bot.files.table import FIX, PRICES, Table, median
from bot.market.bars import Floats

_MOST_SLIPS = 0.1  # of the rows; Yahoo's daily currency bars have about 3%
_SLIP_OF_RANGE, _SLIP_OF_PRICE = 0.5, 2e-4
_NEARBY = 100  # bars
_TYPO = 5.0  # times the prices on either side
_SPIKE, _SPIKE_RANGES = 1.2, 30


def check_prices(table: Table) -> None:
    """Leave out rows with no prices, and refuse any other row that lacks a usable one."""
    empty = np.logical_and.reduce([np.isnan(table.columns[name]) for name in PRICES])
    if empty.any() and not empty.all():
        table.note(empty, "Rows with no prices are left out")
        table.keep(~empty)
    for name in PRICES:
        price = table.columns[name]
        table.refuse(np.isnan(price), f"{name} has no value. {FIX}")
        table.refuse((price < 1e-8) | (price > 1e12), f"{name} {{{name}}} is not a price. {FIX}")
    inverted = table.columns["high"] < table.columns["low"] * (1 - 1e-12)
    table.refuse(inverted, f"high {{high}} is below low {{low}}. {FIX}")


def round_prices(table: Table, digits: int) -> None:
    moved = np.zeros(len(table.lines), np.bool_)
    for name in PRICES:
        price = table.columns[name]
        table.columns[name] = price.round(digits)
        moved |= np.abs(table.columns[name] - price) > 1e-7 * price
    table.refuse(table.columns["low"] <= 0, f"low is 0 when rounded to {digits} decimals. {FIX}")
    table.note(moved, f"Prices are rounded to {digits} decimals")


def mend_slips(table: Table) -> None:
    """Widen a bar to take in an open or close just outside it. Refuse large slips, or many."""
    opens, high, low, close = (table.columns[name] for name in PRICES)
    top, bottom = np.maximum(opens, close), np.minimum(opens, close)
    outside = np.maximum(top - high, low - bottom)
    if not (slips := outside > 0).any():
        return
    cause = "open {open} and close {close} must lie between low {low} and high {high}."
    small = np.maximum(_SLIP_OF_RANGE * _typical_nearby(high - low), _SLIP_OF_PRICE * low)
    if slips.sum() > max(_MOST_SLIPS * len(slips), 2):
        table.refuse(
            slips,
            f"{cause} {slips.sum():,} of {len(slips):,} rows are like this, too many to mend. "
            "Check the headings, and that all four prices are adjusted alike.",
        )
    table.refuse(outside > small, f"{cause} {FIX}")
    table.note(slips, "Bars are widened to take in an open or close just outside them")
    table.columns["high"], table.columns["low"] = np.maximum(high, top), np.minimum(low, bottom)


def check_spikes(table: Table) -> None:
    """Refuse a price that can only be a typing error, and name those that may be."""
    high, low = table.columns["high"], table.columns["low"]
    highs, lows = np.pad(high, 1, "reflect"), np.pad(low, 1, "reflect")
    above, below = high / np.maximum(highs[:-2], highs[2:]), np.minimum(lows[:-2], lows[2:]) / low
    # The first and last bars have one neighbour, so would be blamed for its fault.
    inner = np.pad(np.ones(len(high) - 2, np.bool_), 1)
    for rows in (inner, ~inner):
        table.refuse(rows & (above >= _TYPO), f"high {{high}} is far above the bars nearby. {FIX}")
        table.refuse(rows & (below >= _TYPO), f"low {{low}} is far below the bars nearby. {FIX}")
    jump = np.append(1.0, np.maximum(low[1:] / high[:-1], low[:-1] / high[1:]))
    far = max(_SPIKE, 1 + _SPIKE_RANGES * median(high / low - 1))
    table.note(
        np.maximum.reduce([above, below, jump]) > far,
        "Check for a wrong price or a share split: prices leap far from the bars nearby",
    )


def _typical_nearby(values: Floats) -> Floats:
    """Take medians by blocks, as a price may grow a hundredfold over a file."""
    blocks = np.array_split(values, max(len(values) // _NEARBY, 1))
    return np.repeat([median(block) for block in blocks], [len(block) for block in blocks])
