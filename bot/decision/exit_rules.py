"""From a market's settings and its strategy's columns to the rules that its open trades follow."""

import numpy as np

from bot.config.market import Market
from bot.decision.planning import rounded_level
from bot.fills.exit_rules import Ending, ExitRules
from bot.fills.prices import Prices
from bot.fills.trades import reaches
from bot.market.bars import Floats
from bot.market.columns import Bools, Indices
from bot.market.hours import any_within
from bot.market.symbols import Side
from bot.strategy import columns
from bot.strategy.columns import Table
from bot.strategy.entries import levels_of


def exit_rules(
    market: Market, table: Table, prices: Prices, tick_size: float, next_open: int | None = None
) -> ExitRules:
    """`table` starts at the first bar of `prices`. `next_open` is the time of the forming bar."""
    if not market.manages_trades:
        return ExitRules()
    count, due = len(prices.time), dict[tuple[int, Ending], Indices]()
    table = {name: _padded(values, count) for name, values in table.items()}
    flat = _flat_bars(market, prices, next_open) if market.risk.flat_hours else None
    for side in Side:
        if columns.EXIT[side] in table:
            due[side, Ending.RULE] = 1 + np.flatnonzero(table[columns.EXIT[side]] == 1)
        if market.risk.close_on_opposite:
            signals = _signals(table, prices, -side, tick_size)
            due[side, Ending.OPPOSITE_SIGNAL] = 1 + np.flatnonzero(signals)
        if flat is not None:
            due[side, Ending.FLAT_HOURS] = flat
    return ExitRules(due, {s: table[name] for s, name in columns.TRAIL.items() if name in table})


def _padded(values: Floats, count: int) -> Floats:
    return (
        values if len(values) == count else np.append(values, np.full(count - len(values), np.nan))
    )


def _flat_bars(market: Market, prices: Prices, next_open: int | None) -> Indices:
    """Return the bars that lie partly in flat hours, or follow some while the market was shut."""
    opens = prices.time if next_open is None else np.append(prices.time, next_open)
    ends = opens + prices.seconds
    since = np.minimum(np.append(opens[:1], ends[:-1]), opens)
    return np.flatnonzero(any_within(market.risk.flat_hours, since, ends - 1))


def _signals(table: Table, prices: Prices, side: int, tick_size: float) -> Bools:
    """Mark the bars that signal for `side` as they close, or that reached only its level."""
    sides = columns.sides_of(table)
    signals: Bools = np.zeros(len(prices.time), np.bool_) if sides is None else sides == side
    own, other = (_reached(table, prices, each, tick_size) for each in (side, -side))
    signals[1:] |= own & ~other
    return signals


def _reached(table: Table, prices: Prices, side: int, tick_size: float) -> Bools:
    """Say, for each bar but the first, whether it reached the level that the one before it set."""
    bars, levels = prices.bars, levels_of(table, side)
    if levels is None:
        return np.zeros(len(bars.time[1:]), np.bool_)
    is_breakout = side * (levels - bars.close)[:-1] >= 0
    low, high = (bars.ask_low, bars.ask_high) if side > 0 else (bars.low, bars.high)
    rises = is_breakout == (side > 0)
    return reaches(
        rounded_level(levels[:-1], rises, tick_size), rises, is_breakout, low[1:], high[1:]
    )


def values_for_exits(table: Table) -> dict[str, float]:
    """Return all that `exit_rules` would read of the table's last bar."""
    last = {name or "side": float(values[-1]) for name, values in table.items()}
    return {name: x for name, x in last.items() if name not in columns.BRACKET and abs(x) > 0}
