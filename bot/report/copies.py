"""Each entry of a followed program, as the copy that the bars and the program's result imply.

Passed and refused entries are worked out alike. Real deals on one side only would flatter the
filter, as a bar that leaves a stop in doubt counts against a shadow copy alone.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bot.config.risk import RiskSettings
from bot.decision.guards import Proposals, market_refusals
from bot.execution.matching import PROGRAM_CLOSED
from bot.fills.bracket import place_brackets
from bot.fills.copies import copy_outcomes
from bot.fills.outcomes import Outcomes
from bot.fills.prices import Prices
from bot.fills.swap import swap_nights
from bot.journal.records import PlanRecord, ProgramPosition, SignalRecord, as_plans
from bot.market.program import ProgramExit, ProgramTrade
from bot.market.symbols import Quotes, SymbolSpec

_NEAR_R = 0.02  # an exit price that is worked back counts as at a level if it is this near

Entries = Sequence[tuple[SignalRecord, ProgramPosition]]


def shadow_copies(prices: Prices, entries: Entries) -> Outcomes:
    trades = [_trade(signal.plan, position) for signal, position in entries]
    found = copy_outcomes(prices, as_plans(signal.plan for signal, _ in entries), trades)
    reasons = np.where(found.exit_reason == "program", PROGRAM_CLOSED, found.exit_reason)
    is_lost = np.array([each.exit_time is not None and each.r is None for _, each in entries])
    return replace(found, exit_reason=reasons, r=np.where(is_lost, np.nan, found.r))


def _trade(plan: PlanRecord, position: ProgramPosition) -> ProgramTrade:
    """The journal holds only its result, so any part closes become one exit at their mean price."""
    side, levels = plan.side, (plan.stop_level, plan.target_level)
    trade = ProgramTrade(side, position.time, position.price, *levels, (), position.loosened_stop)
    if position.exit_time is None or position.r is None:
        return trade
    nights = swap_nights(position.time, position.exit_time, plan.triple_swap_day)
    move = float(position.r * plan.to_stop + plan.commission + nights * plan.swap)
    near, reason = _NEAR_R * plan.to_stop, "program"
    if plan.to_target and abs(move - plan.to_target) <= near:
        reason = "target"
    elif plan.stop_level and not position.loosened_stop and move <= near - plan.to_stop:
        reason = "stop"
    leaving = ProgramExit(position.exit_time, position.price + side * move, 1.0, reason)
    return trade._replace(exits=(leaving,))


def ruled_out(risk: RiskSettings, spec: SymbolSpec, prices: Prices, entries: Entries) -> list[int]:
    """Return the rows that a guard of the market refuses, at the moment of the program's entry."""
    plans = as_plans(signal.plan for signal, _ in entries)
    time = np.array([position.time for _, position in entries], np.int64)
    price = np.array([position.price for _, position in entries])
    bar = prices.time.searchsorted(time, "right") - 1
    spread = prices.inner_spread[bar]
    bid = np.where(np.isnan(plans.seen_bid), price - (plans.side > 0) * spread, plans.seen_bid)
    ask = np.where(np.isnan(plans.seen_ask), bid + spread, plans.seen_ask)
    quotes = Quotes(time.astype(np.float64), bid, ask)
    brackets = place_brackets(plans, quotes.opening(plans.side))
    atr, start = np.array([signal.atr for signal, _ in entries]), prices.time[bar]
    ends = start + prices.seconds - 1
    return [*market_refusals(Proposals(risk, spec, quotes, brackets, atr, start, ends))]
