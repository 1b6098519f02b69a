"""An order's levels and lots at one quote, or the reason why there can be no order."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bot.broker.adapter import Broker
from bot.config.market import RiskSettings
from bot.decision.guards import Proposals, entry_refusal, market_refusals, open_risk_refusal
from bot.decision.planning import Terms
from bot.decision.sizing import loss_per_lot, size_order
from bot.fills.bracket import Brackets, place_brackets
from bot.fills.plans import Plans
from bot.learning.gate import Skip
from bot.market.account import Account
from bot.market.symbols import Quote


class PricedOrder(NamedTuple):
    """`brackets` has one row. `terms` have the lot value of this very bracket."""

    quote: Quote
    brackets: Brackets
    terms: Terms
    loss_per_lot: float  # at the stop, commission and slippage included
    margin_per_lot: float


class Size(NamedTuple):
    lots: float
    planned_loss: float


def price_order(broker: Broker, terms: Terms, plans: Plans, quote: Quote) -> PricedOrder | None:
    """Place a plan's levels at `quote`. None means that the terminal cannot tell what they risk."""
    spec, brackets = terms.spec, place_brackets(plans, quote.as_row().opening(plans.side))
    bracket, lots = brackets.row(), min(max(1.0, spec.volume_min), spec.volume_max)
    lot_value = broker.lot_value(spec, bracket)
    margin = broker.margin(spec.name, bracket.side, lots, bracket.entry)
    if lot_value is None or margin is None:
        return None
    terms = replace(terms, lot_value=lot_value)
    loss = loss_per_lot(terms, bracket.distance, float(plans.slippage[0]))
    return PricedOrder(quote, brackets, terms, loss, margin / lots)


def decide_size(
    order: PricedOrder,
    risk: RiskSettings,
    atr: float,
    now: float,
    account: Account,
    allowance: float,
    open_risk_percent: float | None,
    open_risk: float = 0.0,
    positions: int = 0,
) -> Size | Skip:
    """Put an order to the guards and size it. `positions` are the bot's in its market. No I/O."""
    if account.cannot_trade:
        return Skip("trading_disabled", account.cannot_trade)
    spec, loss = order.terms.spec, order.loss_per_lot
    quotes = replace(order.quote, time=now).as_row()
    refusals = market_refusals(Proposals(risk, spec, quotes, order.brackets, np.array([atr])))
    budget = account.capital * risk.percent / 100
    lots = entry_refusal(refusals.get(0), positions, risk) or size_order(
        spec, budget, account.free_margin, loss, order.margin_per_lot, allowance
    )
    if isinstance(lots, Skip):
        return lots
    size = Size(lots, planned_loss=lots * (loss + allowance))
    at_risk = open_risk + size.planned_loss
    return open_risk_refusal(at_risk, account.capital, open_risk_percent) or size
