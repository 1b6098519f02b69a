"""What a trade is known to cost when its signal is scored, in R."""

import numpy as np

from bot.config.market import Market
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.market.bars import Floats, Number
from bot.market.columns import Indices


def known_costs(market: Market, plans: Plans, usual: Number, opening: Number) -> Floats:
    """Return the spread, commission, slippage and expected swap of the trade that is labelled.

    `usual` is the spread of the signal's bar, and `opening` that of the next quote. Only a buy at
    the market pays that one: a sell pays when it leaves, and a level when it is reached. They
    count the narrower, as a cost that was never paid would be learned as an edge.
    """
    if market.label_kind == "triple_barrier":
        plans = plans.barrier_trades()
    pays_now = (plans.side > 0) & np.isnan(plans.level)
    spread = np.maximum(np.where(pays_now, opening, np.minimum(usual, opening)), 0.0)
    swap = plans.nights * plans.swap
    if market.beyond_a_bracket:  # it may not be held for those nights, so count on no credit
        swap = np.maximum(swap, 0.0)
    slippage = (2 - market.base_rate) * plans.slippage  # on entry, and on each stop
    risked = plans.to_stop + spread * (pays_now & ~np.isnan(plans.stop_level))
    cost_r: Floats = (spread + plans.commission + swap + slippage) / risked.clip(plans.tick_size)
    return cost_r


def spreads_around(prices: Prices, signal_bar: Indices) -> tuple[Floats, Floats]:
    """Return the spread inside each of these bars, and at the next open if there is one."""
    usual, following = prices.inner_spread[signal_bar], signal_bar + 1
    quotes = prices.opens[following.clip(max=len(prices.time) - 1)]
    return usual, np.where(following < len(prices.time), quotes.ask - quotes.bid, usual)
