"""Trades as the verdicts take them: with those still open, whose losses would hide."""

from dataclasses import replace

import numpy as np

from bot.evaluation.bounds import JudgedTrades
from bot.fills.exit_rules import Ending
from bot.fills.outcomes import Outcomes, outcomes_of
from bot.market.bars import Bars, Floats
from bot.market.columns import Bools, Sides
from bot.research.market_data import PastSignals


def has_trade(past: PastSignals) -> Bools:
    """Mark the signals that could be entered before the last bar."""
    return ~past.trades.is_void & (past.entry_bar < len(past.prices.time) - 1)


def judged_trades(past: PastSignals) -> JudgedTrades:
    """Return each signal's shadow trade. One still open is valued at the last bar's open."""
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
    outcomes = replace(outcomes, label=closed.label, known_time=closed.known_time)
    trades = with_extremes(outcomes, past.data.bars, side, past.trades.distance)
    return replace(trades, is_open=is_open, cost_r=past.examples.cost_r)


def with_extremes(outcomes: Outcomes, bars: Bars, side: Sides, risked: Floats) -> JudgedTrades:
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
    return JudgedTrades.of(**vars(outcomes), lowest_r=r.min(axis=0), highest_r=r.max(axis=0))
