"""From a signal and a market's settings to the plan of its trade."""

from dataclasses import dataclass

import numpy as np

from bot.config.market import Market
from bot.errors import InputError
from bot.fills.bracket import on_grid, ticks_below
from bot.fills.plans import Plans
from bot.fills.spreads import SpreadTerms
from bot.fills.swap import expected_nights, full_week, nightly_swap
from bot.market.bars import Floats, Number
from bot.market.columns import Bools
from bot.market.symbols import Side, SwapUnit, SymbolSpec
from bot.market.tick_spreads import TickSpreads
from bot.strategy.signals import Signals

# The most that a cost can be, as a share of the position's value. More is a mistake of units.
_MOST_SWAP = 0.01
_MOST_FEE = 0.1


@dataclass(frozen=True, slots=True)
class Terms:
    """What trading a symbol costs. Money is in account currency."""

    spec: SymbolSpec
    lot_value: float  # what one lot gains when the price moves by 1
    commission_per_lot: float  # in and out together
    tick_spreads: TickSpreads | None = None
    is_raw: bool = False  # its spread has been seen to be next to nothing


def spread_terms(market: Market, terms: Terms) -> SpreadTerms:
    ticks = terms.tick_spreads
    return SpreadTerms(
        terms.spec.point,
        market.timeframe.seconds,
        market.costs.spread_points,
        ticks if ticks and ticks.timeframe is market.timeframe else None,
        is_raw=terms.is_raw,
    )


def swap_cost(market: Market, terms: Terms, side: Side, price: Number) -> Number:
    """Return what a night costs, as a price move."""
    if market.costs.swap_points is None:
        return nightly_swap(terms.spec, side, price, terms.lot_value)
    return market.costs.swap_points * terms.spec.point + 0.0 * price


def check_costs(market: Market, terms: Terms, price: float) -> None:
    """Refuse a cost that no broker charges, before it can teach a model or reach a result."""
    spec, costs = terms.spec, market.costs
    fix = "Set costs.swap_points to what a night really costs, in points."
    if costs.swap_points is None and spec.swap_unit is SwapUnit.OTHER_CURRENCY:
        raise InputError(f"The swap of {spec.name} is in a currency of unknown value.\n{fix}")
    for side in spec.sides:
        if (share := abs(swap_cost(market, terms, side, price)) / price) > _MOST_SWAP:
            raise InputError(
                f"A {side.word}'s swap on {spec.name} would be {share:.1%} of the position's "
                f"value each night, which cannot be right.\n{fix}"
            )
    for name, move in {
        "commission_per_lot": terms.commission_per_lot / terms.lot_value,
        "spread_points": (costs.spread_points or 0) * spec.point,
        "slippage_points": costs.slippage_points * spec.point,
    }.items():
        if getattr(costs, name) and move / price > _MOST_FEE:
            raise InputError(
                f"costs.{name} would take {move / price:.0%} of a {spec.name} position's value, "
                f"which cannot be right.\nA point here is {spec.point:.{spec.digits}f}, and a lot "
                f"is worth {price * terms.lot_value:,.0f}. Correct the setting for this market."
            )


def rounded_level(level: Floats, rises: Bools, tick_size: float) -> Floats:
    """Round an entry level to a tick, away from the close. The price `rises` to one above it."""
    away = np.where(rises, 1, -1)
    rounded: Floats = -away * ticks_below(-away * level, tick_size) * tick_size
    return rounded


def plan_trades(
    market: Market,
    terms: Terms,
    signals: Signals,
    price: Floats,
    weekly_bars: Floats | float | None = None,
) -> Plans:
    """Plan each signal's trade. `price` is its bar's close, and `weekly_bars` a week's bars."""
    spec, risk, side = terms.spec, market.risk, signals.side
    swap = np.where(side > 0, *(swap_cost(market, terms, each, price) for each in Side))
    weekly_bars = full_week(market.timeframe.seconds) if weekly_bars is None else weekly_bars
    target_atr = market.target_atr or np.nan
    nights = expected_nights(
        risk.stop_atr, target_atr, np.asarray(weekly_bars), spec.triple_swap_day
    )
    distances = (
        risk.stop_atr,
        target_atr,
        risk.trail_atr,
        risk.break_even_atr,
        *market.label_bracket,
    )
    to_stop, to_target, to_trail, to_break_even, barrier_stop, barrier_target = (
        np.maximum((atrs or np.nan) * signals.atr, spec.tick_size) for atrs in distances
    )
    is_breakout = side * (signals.level - price) >= 0
    level = rounded_level(signals.level, is_breakout == (side > 0), spec.tick_size)
    entry = np.where(np.isnan(level), price, level)
    return Plans.of(
        side=side,
        to_stop=np.where(np.isnan(signals.stop), to_stop, np.abs(entry - signals.stop)),
        to_target=np.where(np.isnan(signals.target), to_target, np.abs(entry - signals.target)),
        level=on_grid(level, spec.digits),
        is_breakout=is_breakout,
        stop_level=signals.stop,
        target_level=signals.target,
        to_trail=to_trail,
        to_break_even=to_break_even,
        max_bars=risk.max_bars or 0,
        tick_size=spec.tick_size,
        digits=spec.digits,
        commission=terms.commission_per_lot / terms.lot_value,
        slippage=market.costs.slippage_points * spec.point,
        swap=swap,
        triple_swap_day=spec.triple_swap_day,
        nights=np.where(swap != 0, np.nan_to_num(nights), 0.0),
        barrier_stop=barrier_stop,
        barrier_target=barrier_target,
        barrier_bars=market.label.max_bars if market.label_kind == "triple_barrier" else 0,
    )
