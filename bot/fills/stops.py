"""Stops that move as bars close, and the search for the step that reaches a stop or a target."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bot.fills.bracket import on_grid, ticks_below
from bot.fills.exit_rules import Ending, Endings, ExitRules
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.search import PRICE_SLACK, first_step
from bot.fills.trades import Trades
from bot.market.bars import Floats
from bot.market.columns import Bools, Columns, Indices

_BARS_AT_ONCE = 500_000  # to bound the memory that following many long trades takes


class Stops:
    """Follows the trades of one side. Prices are multiplied by the side, so higher is better.

    `stop` has a place for every trade. One that is no tighter than `ignored` is never reached.
    """

    def __init__(
        self,
        prices: Prices,
        plans: Plans,
        trades: Trades,
        side: int,
        rules: ExitRules,
        ignored: Floats | None = None,
    ) -> None:
        self._prices, self._plans, self._trades, self._side = prices, plans, trades, side
        self._trail, self._ignored = rules.trail.get(side), ignored
        self.stop, self._slack = side * trades.stop_now, trades.entry * PRICE_SLACK
        self._target = side * trades.target - self._slack
        self._has_target, self._trails, self._breaks_even, self._has_first_best = (
            not np.isnan(column).all()
            for column in (trades.target, plans.to_trail, plans.to_break_even, trades.first_best)
        )
        self._can_move = self._trails or self._breaks_even or self._trail is not None
        steps, is_buy = prices.steps, side > 0
        self._worst, self._best = (
            (steps.low, steps.high) if is_buy else (steps.ask_high, steps.ask_low)
        )
        self._bars_best = prices.bars.high if is_buy else prices.bars.ask_low

    def follow(self, rows: Indices, start: Indices, end: Indices) -> Indices:
        """Return the first step at which each reaches a level, or -1. Its stop moves that far."""
        found = first_step(rows, start, end, self._reach_a_level)
        if self._can_move:
            steps, stop = self._prices.steps, self.stop[rows]
            last = np.where(found < 0, end[rows], found)
            opens = steps.open if self._side > 0 else steps.ask_open
            first = self._signed(opens[last.clip(max=len(opens) - 1)])
            # A gap through the stop that the broker already has leaves nothing to move.
            is_gone = (last < len(steps.time)) & self._is_reached(rows, stop, first)
            self.stop[rows] = np.where(is_gone, stop, np.fmax(stop, self.asked_for(rows, last)))
        return found

    def asked_for(self, rows: Indices, steps: Indices) -> Floats:
        """Return the stop that the last close before each of `steps` asks for, or NaN."""
        plans, trades, side = self._plans, self._trades, self._side
        closed, entry_bar = self._prices.bar_of(steps) - 1, trades.entry_bar[rows]
        best = self._signed(self._bars_best[closed])
        if self._has_first_best:
            first = side * trades.first_best[rows]
            best = np.where((closed == entry_bar) & ~np.isnan(first), first, best)
        stop = best - plans.to_trail[rows]
        if self._breaks_even:
            filled = side * trades.entry[rows] + plans.slippage[rows]
            is_ahead = best >= filled + plans.to_break_even[rows] - self._slack[rows]
            stop = np.fmax(stop, np.where(is_ahead, filled, np.nan))
        if self._trail is not None:
            stop = np.fmax(stop, side * self._trail[closed])
        stop[closed < entry_bar.clip(0)] = np.nan
        tick = plans.tick_size[rows]
        return ticks_below(stop, tick) * tick

    def _reach_a_level(self, rows: Indices, block: Indices) -> Bools:
        """Also bring each stop up to the step before the one at which its trade ends."""
        stop = self.stop[rows]
        if self._can_move:
            path = np.vstack([stop, self.asked_for(rows, block)])
            stop = np.fmax.accumulate(path, out=path)[1:]
        reaches = self._is_reached(rows, stop, self._signed(self._worst[block]))
        if self._has_target:
            reaches |= self._signed(self._best[block]) >= self._target[rows]
        if self._can_move:
            before = np.where(reaches.any(axis=0), reaches.argmax(axis=0), -1)
            self.stop[rows] = path[before, np.arange(len(rows))]
        return reaches

    def _signed(self, prices: Floats) -> Floats:
        return prices if self._side > 0 else np.negative(prices, out=prices)

    def _is_reached(self, rows: Indices, stop: Floats, price: Floats) -> Bools:
        reaches: Bools = price <= stop + self._slack[rows]
        return reaches if self._ignored is None else reaches & (stop > self._ignored[rows])


def stop_endings(plans: Plans, trades: Trades, stop: Floats) -> Endings:
    """Name each `stop` by what put it there."""
    side, tick = trades.side, plans.tick_size
    has_moved = side * (stop - trades.stop) > tick / 2
    entry = ticks_below(side * trades.entry + plans.slippage, tick) * tick
    is_even = ~np.isnan(plans.to_break_even) & (np.abs(side * stop - entry) < tick / 2)
    moved = np.where(is_even, Ending.BREAK_EVEN, Ending.TRAILING_STOP)
    return np.where(has_moved, moved, Ending.STOP)


@dataclass(frozen=True, eq=False)
class StopMoves(Columns):
    """Each move of a stop, in the order of their trades and then of time."""

    row: Indices  # of its trade
    bar: Indices  # at whose open it moves
    stop: Floats


def all_stop_moves(
    prices: Prices, plans: Plans, trades: Trades, rules: ExitRules, last_bar: Indices
) -> StopMoves:
    """Follow each trade's stop from its entry to the open of its `last_bar`."""
    spans = (last_bar - trades.entry_bar).clip(0)
    found = [StopMoves(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))]
    for side in (1, -1):
        stops = Stops(prices, plans, trades, side, rules)
        own = np.flatnonzero((trades.side == side) & (spans > 0))
        batch = spans[own].cumsum() // _BARS_AT_ONCE
        for rows in np.split(own, 1 + np.flatnonzero(np.diff(batch))):
            # One place for each trade at each open that it is held through.
            row = rows.repeat(spans[rows])
            first = (spans[rows].cumsum() - spans[rows]).repeat(spans[rows])
            bar = trades.entry_bar[row] + 1 + np.arange(len(row)) - first
            asked = stops.asked_for(row, prices.first_step[bar])
            ticks = np.fmax((asked - side * trades.stop[row]) / plans.tick_size[row], 0).round()
            # Each trade starts above all before it, so that one running maximum serves them all.
            floor = row * (ticks.max(initial=0) + 1)
            best = np.maximum.accumulate(floor + ticks)
            moves = best > np.maximum(np.append(0, best[:-1]), floor)
            stop = on_grid(side * asked[moves], plans.digits[row[moves]])
            found.append(StopMoves(row[moves], bar[moves], stop))
    every = StopMoves.joined(found)
    return every[every.row.argsort(kind="stable")]


def stop_moves(
    prices: Prices, plans: Plans, trades: Trades, rules: ExitRules, last_bar: Indices
) -> Iterator[tuple[int, Indices, Floats]]:
    """Yield each trade's row, the bars at whose opens its stop moves, and where it moves to."""
    moves = all_stop_moves(prices, plans, trades, rules, last_bar)
    for row, ends in enumerate(pairwise(moves.row.searchsorted(np.arange(len(trades) + 1)))):
        yield row, moves.bar[slice(*ends)], moves.stop[slice(*ends)]
