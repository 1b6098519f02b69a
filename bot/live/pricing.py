"""What trading a symbol costs on this account right now."""

from dataclasses import replace

from bot.broker.adapter import Broker
from bot.config.market import Market
from bot.decision.planning import Terms
from bot.journal.journal import Journal
from bot.live.matching import commission_per_lot
from bot.market.account import Account
from bot.market.symbols import Quote, Side
from bot.market.timeframes import DAY
from bot.strategy.bracket import Bracket, place_bracket

_COMMISSION_HISTORY = 365 * DAY
_COMMISSION_TRADES = 10


def current_terms(
    broker: Broker, journal: Journal | None, market: Market, account: Account, quote: Quote
) -> Terms:
    """Return terms good enough to plan with. An order is sized on its own bracket's lot value."""
    spec = broker.spec(market.symbol)
    move = max(quote.bid / 1000, spec.tick_size)
    probe = place_bracket(Side.SELL, quote.bid, move, move, spec.tick_size, spec.digits)
    lot_value = broker.lot_value(spec, probe) or spec.contract_size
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


def price_order(broker: Broker, terms: Terms, bracket: Bracket) -> tuple[Terms, float] | None:
    """Return the terms for this very bracket and the margin per lot, if the terminal can tell."""
    spec = terms.spec
    lots = min(max(1.0, spec.volume_min), spec.volume_max)
    lot_value = broker.lot_value(spec, bracket)
    margin = broker.margin(spec.name, bracket.side, lots, bracket.entry)
    if lot_value is None or margin is None:
        return None
    return replace(terms, lot_value=lot_value), margin / lots
