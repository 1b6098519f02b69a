"""Choosing among settings with only the results known at the time, beside choosing in hindsight."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bot.fills.outcomes import Outcomes


class Choice(NamedTuple):
    """Settings are numbered in the order given. Both sets of trades cover the same folds."""

    chosen: list[int]  # for each fold
    earned: Outcomes
    best: int
    promised: Outcomes


def choose_on_the_past(
    settings: Sequence[Outcomes], starts: Sequence[int], slack: int = 0
) -> Choice:
    """Trade each fold with the settings whose trades had made the most when it started.

    A result is known `slack` seconds after its trade closed. Of equals, the first is chosen.
    """
    totals = []
    for trades in settings:
        known = np.maximum(trades.held_until, trades.known_time) + slack
        known_in = np.searchsorted(starts, known, "right")
        totals.append(np.bincount(known_in, trades.r, len(starts) + 1).cumsum()[:-1])
    chosen = np.argmax(totals, axis=0)
    in_folds = [trades[trades.entry_time >= starts[0]] for trades in settings]
    earned = [
        trades[chosen[np.searchsorted(starts, trades.entry_time, "right") - 1] == number]
        for number, trades in enumerate(in_folds)
    ]
    best = int(np.argmax([trades.r.sum() for trades in in_folds]))
    return Choice(chosen.tolist(), type(earned[0]).joined(earned), best, in_folds[best])
