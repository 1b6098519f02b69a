"""Where trades end: the fill rules for a stop and a target, on bars and on ticks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bot.fills.bracket import Brackets
from bot.fills.prices import Prices
from bot.market.bars import Floats
from bot.market.columns import Bools, Columns, Indices

_PRICE_SLACK = 1e-12  # rounding error, relative to a price, that must not miss a touch
_FIRST_WIDTH, _MOST_CELLS = 8, 1_000_000  # of the blocks of steps that are searched at once


@dataclass(frozen=True, eq=False)
class Exits(Columns):
    """The other columns mean nothing where a trade is not closed."""

    is_closed: Bools
    bar: Indices
    price: Floats
    stopped: Bools
    at_open: Bools  # the bar's first quote was already beyond the level
    undecided: Bools  # one step reached both levels, so the stop is only assumed

    @property
    def reason(self) -> NDArray[np.str_]:
        return np.where(self.stopped, "stop", "target")


def find_exits(
    prices: Prices, brackets: Brackets, entry_bar: Indices, end_bar: Indices | None = None
) -> Exits:
    """Follow each trade from the open of `entry_bar`, up to `end_bar` or the end of the prices.

    A buy closes on the bid and a sell on the ask. A step that opens beyond the stop fills at its
    open, a target fills at the target, and a step that reaches both counts as the stop.
    """
    side, steps, first_step = brackets.side, prices.steps, prices.first_step
    end_bar = np.full(len(side), len(prices.time)) if end_bar is None else end_bar
    start, end = first_step.take([entry_bar, end_bar], mode="clip")
    slack = brackets.entry * _PRICE_SLACK
    floor = np.minimum(brackets.stop, brackets.target) + slack
    ceiling = np.maximum(brackets.stop, brackets.target) - slack
    step = np.full(len(side), -1)
    for rows, low, high in (
        (side > 0, steps.low, steps.high),
        (side < 0, steps.ask_low, steps.ask_high),
    ):
        step[rows] = _first_touch(low, high, floor[rows], ceiling[rows], start[rows], end[rows])
    is_closed, step = step >= 0, step.clip(0)
    bar = first_step.searchsorted(step, "right") - 1

    # From here on prices are multiplied by the side, so that higher is better for every trade.
    first = np.where(side > 0, steps.open[step], -steps.ask_open[step])
    worst = np.where(side > 0, steps.low[step], -steps.ask_high[step])
    best = np.where(side > 0, steps.high[step], -steps.ask_low[step])
    stop, target = side * brackets.stop, side * brackets.target
    opens_at_stop, opens_at_target = first <= stop + slack, first >= target - slack
    stopped = opens_at_stop | (~opens_at_target & (worst <= stop + slack))
    # Where the spread widens, quotes jump past a stop: it fills half-way to the worst price.
    past_stop = stop - np.minimum((stop - worst) / 2, prices.jump(bar))
    return Exits(
        is_closed,
        bar,
        price=np.where(opens_at_stop, first, np.where(stopped, past_stop, target)) * side,
        stopped=stopped,
        at_open=(opens_at_stop | opens_at_target) & (step == first_step[bar]),
        undecided=is_closed & stopped & ~opens_at_stop & (best >= target - slack),
    )


def _first_touch(
    low: Floats, high: Floats, floor: Floats, ceiling: Floats, start: Indices, end: Indices
) -> Indices:
    """Return the first step from `start` up to `end` that reaches either level, or -1.

    Most trades are short, so it looks at a few steps of each, then at more of those still open.
    """
    found, width = np.full(len(start), -1), _FIRST_WIDTH
    rows = np.flatnonzero(start < end)
    start = start[rows]
    while len(rows):
        block = np.minimum(start[:, None] + np.arange(width), end[rows, None] - 1)
        touches = (low[block] <= floor[rows, None]) | (high[block] >= ceiling[rows, None])
        first = touches.argmax(axis=1)
        has_touched = touches[np.arange(len(rows)), first]
        found[rows[has_touched]] = (start + first)[has_touched]
        is_open = ~has_touched & (start + width < end[rows])
        rows, start = rows[is_open], start[is_open] + width
        width = max(min(2 * width, _MOST_CELLS // max(len(rows), 1)), _FIRST_WIDTH)
    return found
