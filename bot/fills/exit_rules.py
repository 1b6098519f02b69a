"""The ways in which a trade ends, and the rules that close it or move its stop as a bar closes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum, auto

import numpy as np
from numpy.typing import NDArray

from bot.fills.bracket import on_grid, ticks_below
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.search import PRICE_SLACK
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


class MovingStops:
    """The stops of one side's trades. Prices are multiplied by the side, so higher is tighter."""

    def __init__(
        self, prices: Prices, plans: Plans, trades: Trades, side: int, trail: Floats | None
    ) -> None:
        self._prices, self._plans, self._trades, self._side = prices, plans, trades, side
        self._best = prices.bars.high if side > 0 else prices.bars.ask_low
        self._trail, self._has_first_best = trail, not np.isnan(trades.first_best).all()
        self._trails = not np.isnan(plans.to_trail).all()
        self._breaks_even = not np.isnan(plans.to_break_even).all()
        self.can_move = self._trails or self._breaks_even or trail is not None

    def asked_for(self, rows: Indices, steps: Indices) -> Floats:
        """Return the stop that the last close before each of `steps` asks for, or NaN."""
        plans, trades, side = self._plans, self._trades, self._side
        closed, entry_bar = self._prices.bar_of(steps) - 1, trades.entry_bar[rows, None]
        best = side * self._best[closed]
        if self._has_first_best:
            first = side * trades.first_best[rows, None]
            best = np.where((closed == entry_bar) & ~np.isnan(first), first, best)
        stop = best - plans.to_trail[rows, None]
        if self._breaks_even:
            filled = side * trades.entry[rows, None] + plans.slippage[rows, None]
            ahead = best - filled >= plans.to_break_even[rows, None] - PRICE_SLACK * abs(filled)
            stop = np.fmax(stop, np.where(ahead, filled, np.nan))
        if self._trail is not None:
            stop = np.fmax(stop, side * self._trail[closed])
        stop[closed < entry_bar.clip(0)] = np.nan
        tick = plans.tick_size[rows, None]
        return ticks_below(stop, tick) * tick


def stop_endings(plans: Plans, trades: Trades, stop: Floats) -> Endings:
    """Name each `stop` by what put it there."""
    side, tick = trades.side, plans.tick_size
    has_moved = side * (stop - trades.stop) > tick / 2
    entry = ticks_below(side * trades.entry + plans.slippage, tick) * tick
    is_even = ~np.isnan(plans.to_break_even) & (np.abs(side * stop - entry) < tick / 2)
    return np.where(
        has_moved, np.where(is_even, Ending.BREAK_EVEN, Ending.TRAILING_STOP), Ending.STOP
    )


def stop_moves(
    prices: Prices, plans: Plans, trades: Trades, rules: ExitRules, last_bar: int
) -> tuple[Indices, Floats]:
    """Return each bar up to `last_bar` at whose open one trade's stop moves, and the new stop."""
    side, bars = trades.side.item(), np.arange(trades.entry_bar.item(), last_bar + 1)
    stops = MovingStops(prices, plans, trades, side, rules.trail.get(side))
    asked = stops.asked_for(np.array([0]), prices.first_step[bars][None])[0]
    path = np.fmax.accumulate(np.fmax(asked, side * trades.stop))
    moves = 1 + np.flatnonzero(np.diff(path) > plans.tick_size / 2)
    return bars[moves], on_grid(side * path[moves], plans.digits)
