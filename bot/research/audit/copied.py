"""A history's trades as the live bot would have copied them. `audit` and `train` share this."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bot.config.market import Market
from bot.decision.planning import Terms, spread_terms
from bot.evaluation.bounds import JudgedTrades
from bot.files.bars import BarFile
from bot.files.deals.history_file import HistoryFile
from bot.files.deals.pairing import Trade
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.market.columns import Bools, Indices
from bot.market.program import ProgramTrade, program_trade
from bot.market.timeframes import HOUR
from bot.ops.readable import counted
from bot.research.audit.clock_check import Fit, bar_of, check_fills
from bot.research.audit.costs import copy_terms, with_costs_apart
from bot.research.audit.program import closed_at_the_end
from bot.research.copies import PastCopies, past_copies
from bot.research.judged_trades import with_extremes
from bot.research.replay import Examples
from bot.strategy.signals import Signals


class Copied(NamedTuple):
    """`rows` are the trades that the bars describe. The columns have a row for each of those."""

    trades: list[Trade]  # all of them, with those still open valued as the history ends
    terms: Terms
    fit: Fit
    notes: list[str]
    rows: Indices
    was_open: Bools  # the program's trade, as the history ended
    is_too_tight: Bools  # its stop lies within the spread, so no copy could be opened
    signals: Signals
    plans: Plans
    outcomes: JudgedTrades  # the copy's; `r` is NaN if there is none, or the bars end first
    examples: Examples

    @property
    def has_result(self) -> Bools:
        return self.outcomes.is_closed & ~self.outcomes.is_open


def copy_trades(
    market: Market, trades: Sequence[Trade], file: BarFile, history: HistoryFile, shift: float
) -> Copied:
    """Copy one symbol's trades, which are in order of entry, moved by `shift` hours."""
    trades, seconds = with_costs_apart(trades), round(shift * HOUR)
    terms, notes = copy_terms(market, trades, file)
    fills = [deal for trade in trades for deal in (trade.entry, trade.exit) if deal]
    # A close-by is booked at a position's entry price, not at the market's.
    fit = check_fills([deal for deal in fills if deal.reason != "opposite"], file, shift)
    valued = closed_at_the_end(trades, file, max(deal.time for deal in history.deals), seconds)
    entries = np.array([trade.entry.time for trade in trades], np.int64) + seconds
    on_bars = np.flatnonzero(bar_of(file.bars, file.timeframe.seconds, entries) >= 0)
    followed = [_followed(valued[row], seconds) for row in on_bars]
    prices = Prices(file.bars, spread_terms(market, terms))
    past = past_copies(market, terms, file.bars, prices, followed, fit.doubt)
    rows = on_bars[past.rows]
    was_open = np.array([not trades[row].exit for row in rows], np.bool_)
    is_too_tight, outcomes = past.is_too_tight, _judged(past, file, was_open)
    examples = replace(past.examples, label=outcomes.label, r=outcomes.r)
    notes += [fit.warning] if fit.warning else []
    if count := int(is_too_tight.sum()):
        notes.append(
            f"No copy is made of {counted(count, 'trade')} whose first stop lay within the spread. "
            "A broker refuses such a stop, and it would make a small move count as many R."
        )
    columns = was_open, is_too_tight, past.signals, past.plans, outcomes, examples
    return Copied(valued, terms, fit, notes, rows, *columns)


def _followed(trade: Trade, shift: int) -> ProgramTrade:
    found = program_trade(trade.fills, shift)
    if all(each.reason != "opposite" for each in found.exits):
        return found
    price = found.price + found.side * trade.move / trade.most_held  # what its close-by locked in
    return found._replace(exits=tuple(each._replace(price=price) for each in found.exits))


def _judged(past: PastCopies, file: BarFile, was_open: Bools) -> JudgedTrades:
    """Add what the verdicts allow for. A copy that is still open teaches nothing."""
    is_open = was_open & (past.outcomes.exit_reason != "stop")
    return replace(
        with_extremes(past.outcomes, file.bars, past.plans.side, past.plans.to_stop),
        is_open=is_open,
        label=np.where(is_open, np.nan, past.outcomes.label),
        cost_r=past.examples.cost_r,
    )
