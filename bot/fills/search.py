"""Finds, for many trades at once, the first step of the prices at which something happens."""

from collections.abc import Callable

import numpy as np

from bot.market.columns import Bools, Indices

PRICE_SLACK = 1e-12  # rounding error, relative to a price, that must not miss a touch
_FIRST_WIDTH, _MOST_CELLS = 8, 1_000_000  # of the blocks of steps that are searched at once


def first_step(
    rows: Indices, start: Indices, end: Indices, happens: Callable[[Indices, Indices], Bools]
) -> Indices:
    """Return for each of `rows` the first step from its `start` up to its `end`, or else -1.

    `happens` is given some rows and a block with a column of steps for each. Most trades are
    short, so the first block is too. Later ones are longer, and hold only the rows still searched.

    >>> first_step(np.arange(2), np.array([0, 0]), np.array([99, 20]), lambda _, steps: steps > 50)
    array([51, -1])
    """
    found, width = np.full(len(start), -1), _FIRST_WIDTH
    left = rows[start[rows] < end[rows]]
    at = start[left]
    while len(left):
        marks = happens(left, np.minimum(at + np.arange(width)[:, None], end[left] - 1))
        first = marks.argmax(axis=0)
        has_happened = marks[first, np.arange(len(left))]
        found[left[has_happened]] = (at + first)[has_happened]
        goes_on = ~has_happened & (at + width < end[left])
        left, at = left[goes_on], at[goes_on] + width
        width = max(min(2 * width, _MOST_CELLS // max(len(left), 1)), _FIRST_WIDTH)
    return found[rows]
