"""From another program's entries to signals, and to the plans of their copies."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bot.config.market import Market
from bot.decision.costs import known_costs
from bot.decision.planning import Terms, plan_trades
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.market.bars import Bars, Floats
from bot.market.columns import Bools, Indices
from bot.market.program import ProgramTrade
from bot.strategy.signals import Signals


class CopyPlans(NamedTuple):
    """`rows` are the trades that the bars can describe. The rest have a row for each of those."""

    rows: Indices
    signals: Signals
    plans: Plans
    cost_r: Floats
    # The program's stop lies within the spread. No broker takes that, and a small move would count
    # as many R, so such a trade is neither copied nor learned.
    is_too_tight: Bools


def plan_copies(
    market: Market,
    terms: Terms,
    bars: Bars,
    prices: Prices,
    trades: Sequence[ProgramTrade],
    signal_bar: Indices,
) -> CopyPlans:
    """Describe each trade by its `signal_bar`, the last that had closed before it, and plan it.

    `prices` end with the same bar as `bars`, but may start later.
    """
    signals = market.strategy.describe(bars, signal_bar, [trade.side for trade in trades])
    described = {*zip(signals.bar.tolist(), signals.side.tolist(), strict=True)}
    rows = [row for row, each in enumerate(trades) if (signal_bar[row], each.side) in described]
    levels = [(trades[row].price, trades[row].stop, trades[row].target) for row in rows]
    price, stop, target = np.array(levels, float).reshape(-1, 3).T
    signals = replace(signals, stop=stop, target=target)
    plans = plan_trades(market, terms, signals, price)
    spread = prices.inner_spread[signals.bar - len(bars)]
    cost_r = known_costs(market, plans, spread, spread)
    is_too_tight = ~np.isnan(stop) & (plans.to_stop <= spread)
    return CopyPlans(np.array(rows, np.intp), signals, plans, cost_r, is_too_tight)
