"""The ways in which a trade ends, and the rules that a side's trades follow."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum, auto

import numpy as np
from numpy.typing import NDArray

from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.trades import Trades
from bot.market.bars import Floats
from bot.market.columns import Indices

NEVER = np.iinfo(np.intp).max


class Ending(IntEnum):
    """Why a trade ends. Its name in lower case is the `exit_reason` that users see."""

    OPEN = 0
    STOP = auto()
    TRAILING_STOP = auto()  # moved by `trail_atr` or by the function
    BREAK_EVEN = auto()
    TARGET = auto()
    RULE = auto()  # the function's `exit_long` or `exit_short`
    MAX_BARS = auto()
    OPPOSITE_SIGNAL = auto()
    FLAT_HOURS = auto()
    STOP_OUT = auto()
    RULE_FAILED = auto()
    BOT = auto()  # closed by the bot, as at a loss limit

    @property
    def reason(self) -> str:
        return self.name.lower()


Endings = NDArray[np.int64]
REASONS = np.array([ending.reason for ending in Ending])


@dataclass(frozen=True)
class ExitRules:
    """What applies to all the trades of a side, 1 or -1, on one run of bars."""

    due: Mapping[tuple[int, Ending], Indices] = field(default_factory=dict)  # at these bars' opens
    trail: Mapping[int, Floats] = field(default_factory=dict)  # a stop, or NaN, at each bar's close


NO_RULES = ExitRules()


def first_due(
    prices: Prices, plans: Plans, trades: Trades, rules: ExitRules
) -> tuple[Indices, Endings]:
    """Return the bar at whose open each trade is to be closed, or `NEVER`, and the reason.

    A trade lives through its entry bar, so its signal's own bar closes nothing.
    """
    since = np.maximum(trades.entry_bar + 1, prices.bar_of(trades.step))
    bar = np.where(plans.max_bars > 0, np.maximum(trades.entry_bar + plans.max_bars, since), NEVER)
    ending = np.full(len(bar), Ending.MAX_BARS.value)
    for (side, why), bars in rules.due.items():
        following = np.append(bars, NEVER)[bars.searchsorted(since)]
        is_first = (trades.side == side) & ((following < bar) | (following == bar) & (why < ending))
        bar[is_first], ending[is_first] = following[is_first], why
    return bar, ending
