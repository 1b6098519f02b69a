"""A strategy's trades for its own verdict: with those still open, whose losses would hide."""

from dataclasses import replace

import numpy as np

from bot.evaluation.statistics import within_limit
from bot.evaluation.strategy import StrategyTrades
from bot.fills.exit_rules import Ending
from bot.fills.outcomes import Outcomes, outcomes_of
from bot.market.bars import Bars, Floats
from bot.market.columns import Bools, Sides
from bot.research.market_data import PastSignals


def unfiltered_trades(past: PastSignals) -> StrategyTrades:
    """Take every signal that the guards and the limit on open positions allow.

    Trades still open are valued at the last bar's open.
    """
    prices, side, last = past.prices, past.plans.side, len(past.prices.time) - 1
    closed, is_open = past.outcomes, ~past.outcomes.is_closed
    at_the_end = replace(
        past.exits,
        is_closed=is_open,
        ending=np.full_like(past.exits.ending, Ending.STOP),
        bar=np.full(len(side), last),
        price=prices.opens[np.full(len(side), last)].closing(side),
        held_until=np.full(len(side), prices.time[last]),
        undecided=np.full(len(side), False),
    )
    valued = outcomes_of(prices, past.plans, past.trades, at_the_end, past.rules)
    outcomes = Outcomes.joined([closed, valued])[np.arange(len(side)) + is_open * len(side)]
    wanted = past.allowed & ~past.trades.is_void & (past.entry_bar < last)
    rows = within_limit(outcomes, wanted, past.data.most_open)
    risked = past.trades.distance[rows]
    return with_extremes(outcomes[rows], past.data.bars, side[rows], risked, is_open[rows])


def with_extremes(
    outcomes: Outcomes, bars: Bars, side: Sides, risked: Floats, is_open: Bools
) -> StrategyTrades:
    """Add how far each trade was behind and ahead, on the bars between its entry and its exit.

    `risked` is the price move that makes 1 R.
    """
    first = bars["time"].searchsorted(outcomes.entry_time, "right").clip(max=len(bars) - 1)
    end = (bars["time"].searchsorted(outcomes.exit_time, "right") - 1).clip(0)
    spans = np.column_stack([first, end]).ravel()
    prices = [
        extreme.reduceat(bars[name], spans)[::2]
        for extreme, name in ((np.minimum, "low"), (np.maximum, "high"))
    ]
    r = (first < end) * side * (np.array(prices) - outcomes.entry_price) / risked
    return StrategyTrades(
        **vars(outcomes), lowest_r=r.min(axis=0), highest_r=r.max(axis=0), is_open=is_open
    )
