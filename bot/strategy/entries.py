"""The entries that a strategy's columns ask for, and the checks that name a bar with a mistake."""

from dataclasses import dataclass

import numpy as np

from bot.market.bars import Bars, Floats
from bot.market.columns import Bools, Columns, Indices, Sides, default
from bot.market.symbols import Side
from bot.strategy import columns
from bot.strategy.columns import BadResultError, Table, mistake

_FARTHEST = 10  # times the close, or that share of it: a price beyond is a distance or a flag
_SUSPECT_SHARE = 0.2  # of the price: a level this far off may be a number of ATRs or pips
_ROUNDING = 1e-9
_FEWEST_SWAPPED = 100  # bars


@dataclass(frozen=True, eq=False)
class Entries(Columns):
    """In order of `bar`, which has two rows if it gives both levels. NaN is "as `risk` says"."""

    bar: Indices
    side: Sides
    level: Floats = default(np.nan)  # NaN enters at the next open
    stop: Floats = default(np.nan)
    target: Floats = default(np.nan)


def entries_in(table: Table, bars: Bars, start: int, risk_ends_trades: bool) -> Entries:
    """Return the entries from bar `start` on, or raise `BadResultError`."""
    _check_values(table, bars, start, columns.ENTRIES)
    parts, sides = [], columns.sides_of(table)
    if sides is not None:
        at = start + np.flatnonzero(np.abs(sides[start:]) > 0)
        parts.append(Entries.of(bar=at, side=sides[at].astype(np.int8)))
    for side, name in columns.LEVEL.items():
        if (levels := levels_of(table, side)) is not None:
            at = start + np.flatnonzero(~np.isnan(levels[start:]))
            parts.append(Entries.of(bar=at, side=np.int8(side), level=table[name][at]))
    found = Entries.joined(parts)
    found = found[found.bar.argsort(kind="stable")] if len(parts) > 1 else found
    if columns.column_names(table):
        _fill_in_bracket(found, table, bars)
    if not risk_ends_trades:
        _check_can_end(found, table, bars)
    return found


def levels_of(table: Table, side: int) -> Floats | None:
    """Return a side's entry levels. A bar that enters at the next open has none."""
    levels, sides = table.get(columns.LEVEL[side]), columns.sides_of(table)
    return levels if levels is None or sides is None else np.where(abs(sides) > 0, np.nan, levels)


def values_read(table: Table) -> Table:
    """Return the table with only what can change a trade.

    A level that `side` overrides is NaN, as is a stop or target that no entry takes. In a column
    of sides or exits, NaN is 0.
    """
    if not columns.column_names(table):
        return table
    read = {n: np.nan_to_num(v) if n in columns.FLAGS else v for n, v in table.items()}
    for side, name in columns.LEVEL.items():
        if (levels := levels_of(table, side)) is not None:
            read[name] = levels
    for shared, by_side in (("stop", columns.STOP), ("target", columns.TARGET)):
        takes = {name: enters(read, side) for side, name in by_side.items()}
        buys, sells = (own & np.isnan(table.get(name, np.nan)) for name, own in takes.items())
        for name, is_taken in (takes | {shared: buys | sells}).items():
            if name in table:
                read[name] = np.where(is_taken, table[name], np.nan)
    return read


def enters(read: Table, side: int) -> Bools:
    """Mark the bars with an entry on `side`, in what `values_read` gives for named columns."""
    none = np.full(len(next(iter(read.values()))), np.nan)
    marks: Bools = (read.get("side", none) == side) | ~np.isnan(read.get(columns.LEVEL[side], none))
    return marks


def check_exits(table: Table, bars: Bars, start: int) -> None:
    """Raise `BadResultError` if a column that open trades follow makes no sense."""
    _check_values(table, bars, start, columns.EXITS)


def check_trails(table: Table, bars: Bars) -> None:
    """Refuse trailing stops that are swapped. One that is past the price now and then is not."""
    leads = [
        side * (table.get(name, np.nan) - bars["close"]) for side, name in columns.TRAIL.items()
    ]
    if all((lead > 0).sum() >= _FEWEST_SWAPPED and not (lead < 0).any() for lead in leads):
        raise mistake(
            bars,
            int((leads[0] > 0).argmax()),
            "a trail_long above the price",
            "It is never below it, and trail_short is never above it. Swap the two.",
        )


def _check_values(table: Table, bars: Bars, start: int, names: tuple[str, ...]) -> None:
    for name in (name for name in names if name in table):
        values = table[name][start:]
        if name == "side":
            is_odd, fix = (abs(values) > 0) & (abs(values) != 1), "A side is +1, -1 or 0."
        elif name in columns.EXIT.values():
            is_odd, fix = (abs(values) > 0) & (values != 1), "An exit is true or false."
        else:
            is_odd, fix = _is_no_price(values, bars["close"][start:]), ""
        if is_odd.any():
            at = int(is_odd.argmax())
            fix = fix or _price_fix(values[at], bars["close"][start + at])
            raise mistake(bars, start + at, f"{values[at]:.10g} in {name}", fix)


def _is_no_price(values: Floats, close: Floats) -> Bools:
    return (values * _FARTHEST < close) | (values > close * _FARTHEST)


def _price_fix(value: float, price: float) -> str:
    if value == 0:
        return "Write NaN where there is no price, not 0: price.where(condition) does that."
    return f"Give the price itself, not a distance: the market was near {price:.10g}."


def _fill_in_bracket(found: Entries, table: Table, bars: Bars) -> None:
    """Give each entry its side's own stop and target, or else those for either side."""
    price = np.where(np.isnan(found.level), bars["close"][found.bar], found.level)
    for name, by_side, sign in (("stop", columns.STOP, -1), ("target", columns.TARGET, 1)):
        levels = getattr(found, name)
        for side, column in ((1, name), (-1, name), *by_side.items()):
            if column in table:
                given = table[column][found.bar]
                np.copyto(levels, given, where=(found.side == side) & ~np.isnan(given))
        wrong_side = sign * found.side * (levels - price) < -_ROUNDING * price
        if len(wrong := np.flatnonzero(wrong_side | _is_no_price(levels, price))):
            raise _bad_level(found[wrong[:1]], bars, name, price.item(wrong[0]))


def _bad_level(entry: Entries, bars: Bars, name: str, price: float) -> BadResultError:
    side, level, at = Side(entry.side[0]), getattr(entry, name).item(), entry.bar.item()
    trade = f"a {side.word} at {price:.10g} with its {name} at {level:.10g}"
    if _is_no_price(np.array(level), np.array(price)):
        return mistake(bars, at, trade, _price_fix(level, price))
    place = "above" if (side is Side.BUY) == (name == "target") else "below"
    fix = f"That is the wrong side: a {side.word}'s {name} goes {place} its entry."
    if abs(level - price) > _SUSPECT_SHARE * price:
        fix += " Give the price itself, not a distance."
    elif not np.isnan(entry.level[0]):
        fix += f" Each level can have its own, in {name}_long and {name}_short."
    return mistake(bars, at, trade, fix)


def _check_can_end(found: Entries, table: Table, bars: Bars) -> None:
    has_rule = (columns.EXIT[side] in table or columns.TRAIL[side] in table for side in Side)
    is_endless = np.isnan(found.target) & ~np.where(found.side > 0, *has_rule)
    if is_endless.any():
        row = int(is_endless.argmax())
        side = Side(found.side[row])
        fix = (
            f"Return a target, {columns.EXIT[side]} or {columns.TRAIL[side]} for it, or set "
            "risk.target_atr, risk.trail_atr or risk.max_bars."
        )
        what = f"a {side.word} with no way to end but its stop"
        raise mistake(bars, found.bar.item(row), what, fix)
