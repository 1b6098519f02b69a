"""Another program's past trades as the filter learns them: by what their copies would have made."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bot.config.market import Market
from bot.decision.copying import plan_copies
from bot.decision.labels import break_even_rates
from bot.decision.planning import Terms
from bot.fills.copies import copy_outcomes
from bot.fills.outcomes import Outcomes
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.market.bars import Bars
from bot.market.columns import Bools, Indices
from bot.market.program import ProgramTrade
from bot.research.replay import Examples
from bot.strategy.signals import Signals


class PastCopies(NamedTuple):
    """`rows` are the trades that the bars cover. The rest have a row for each of those."""

    rows: Indices
    signals: Signals
    plans: Plans
    outcomes: Outcomes
    examples: Examples
    is_too_tight: Bools  # these have no result


def past_copies(
    market: Market,
    terms: Terms,
    bars: Bars,
    prices: Prices,
    trades: Sequence[ProgramTrade],
    doubt: int = 0,
) -> PastCopies:
    """Score each trade, in order of entry, from the last bar closed `doubt` seconds before it."""
    opens, entries = bars["time"], np.array([trade.time for trade in trades], np.int64)
    closes = prices.last_second(np.arange(len(bars))) + 1
    signal_bar = closes.searchsorted(entries - doubt, "right") - 1
    covered = np.flatnonzero((signal_bar >= 0) & (entries >= opens[0]) & (entries < closes[-1]))
    own = [trades[row] for row in covered.tolist()]
    rows, signals, plans, cost_r, is_too_tight = plan_copies(
        market, terms, bars, prices, own, signal_bar[covered]
    )
    outcomes = copy_outcomes(prices, plans, [own[row] for row in rows.tolist()])
    r = np.where(is_too_tight, np.nan, outcomes.r)
    outcomes = replace(outcomes, r=r, label=r)
    examples = Examples.of(
        features=signals.features,
        break_even=break_even_rates(market, plans),
        entry_time=outcomes.entry_time,
        label=outcomes.label,
        known_time=outcomes.known_time,
        r=outcomes.r,
        cost_r=cost_r,
        side=signals.side * ~is_too_tight,  # which then overlaps no other
    )
    return PastCopies(covered[rows], signals, plans, outcomes, examples, is_too_tight)
