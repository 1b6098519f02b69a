"""What trading a symbol costs on this account right now, and an order's levels and lots."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bot.broker.adapter import Broker
from bot.config.market import Market, RiskSettings
from bot.decision.guards import Proposals, entry_refusal, market_refusals, open_risk_refusal
from bot.decision.planning import Terms
from bot.decision.sizing import loss_per_lot, size_order
from bot.execution.matching import commission_per_lot
from bot.fills.bracket import Brackets, place_brackets
from bot.fills.plans import Plans
from bot.journal.journal import Journal
from bot.learning.gate import Skip
from bot.market.account import Account, DealKind
from bot.market.symbols import Quote, is_currency_pair
from bot.market.timeframes import DAY

_COMMISSION_HISTORY = 365 * DAY
_COMMISSION_TRADES = 10
# A dear round trip, as a share of the position's value: 2 pips on a pair, 0.15% a side on shares.
_DEAR_FOR_A_PAIR = 0.0002
_DEAR_OTHERWISE = 0.003
_CENT = 0.01  # the most that rounding takes off an entry and an exit together


def current_terms(
    broker: Broker, journal: Journal | None, market: Market, account: Account, quote: Quote
) -> Terms:
    """Return terms good enough to plan with. An order is sized on its own bracket's lot value."""
    spec = broker.spec(market.symbol)
    lot_value = broker.lot_value_near(spec, quote.bid) or spec.contract_size
    commission = market.costs.commission_per_lot
    if commission is None:
        paid = journal.commissions(account.key, spec.name, _COMMISSION_TRADES) if journal else []
        commission = _commission_seen(broker, spec.name, paid, quote.time)
    return Terms(spec, lot_value, max(commission, 0.0))


def _commission_seen(
    broker: Broker, symbol: str, paid: list[tuple[float, float]], now: float
) -> float:
    """Take the higher of the last rate, which shows a rise, and the mean, which cents blur less."""
    if len(paid) == _COMMISSION_TRADES:
        mean = sum(money for money, _ in paid) / sum(lots for _, lots in paid)
    else:
        deals = broker.deals_since(now - _COMMISSION_HISTORY)
        mean = commission_per_lot([deal for deal in deals if deal.symbol == symbol])
    return max([mean, *(money / lots for money, lots in paid[:1])])


def commission_allowance(
    broker: Broker,
    journal: Journal | None,
    market: Market,
    account: Account,
    terms: Terms,
    quote: Quote,
) -> float:
    """Return what a lot may pay beyond `terms.commission_per_lot`. It is for sizing alone.

    The terminal publishes no rate, and some brokers charge only on exit. So until a trade in the
    symbol has closed, allow for a dear broker, or for the account's dearest symbol if that is more.
    After that, allow only for the rounding of the deals seen.
    """
    if market.costs.commission_per_lot is not None:
        return 0.0
    symbol, known = market.symbol, terms.commission_per_lot
    paid = journal.commissions(account.key, symbol, _COMMISSION_TRADES) if journal else []
    closed = [lots for _, lots in paid]
    if len(paid) < _COMMISSION_TRADES:
        deals = broker.deals_since(quote.time - _COMMISSION_HISTORY)
        exits = (d for d in deals if d.kind is DealKind.EXIT and d.reason != "opposite")
        closed = [deal.lots for deal in exits if deal.symbol == symbol] or closed
        if not closed:
            share = _DEAR_FOR_A_PAIR if is_currency_pair(symbol) else _DEAR_OTHERWISE
            elsewhere = (
                commission_per_lot([deal for deal in deals if deal.symbol == other])
                for other in {deal.symbol for deal in deals}
            )
            return max(share * quote.ask * terms.lot_value, known, *elsewhere) - known
    return _CENT * len(closed) / sum(closed) if known else 0.0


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
