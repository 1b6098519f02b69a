"""What trading a symbol costs on this account right now, and an order's levels and lots."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bot.broker.adapter import Broker
from bot.config.market import Market
from bot.config.risk import RiskSettings
from bot.decision.guards import Proposals, entry_refusal, market_refusals
from bot.decision.planning import Terms
from bot.decision.sizing import loss_per_lot, size_order
from bot.execution.matching import commission_per_lot
from bot.fills.bracket import Brackets, place_brackets
from bot.fills.plans import Plans
from bot.journal.journal import Journal
from bot.learning.gate import Skip
from bot.market.account import Account, DealKind
from bot.market.news import NO_NEWS, NewsWindows
from bot.market.symbols import Quote, SymbolSpec, is_currency_pair
from bot.market.timeframes import DAY

COMMISSION_HISTORY = 365 * DAY
_COMMISSION_TRADES = 10
# A dear round trip, as a share of the position's value: 2 pips on a pair, 0.15% a side on shares.
_DEAR_FOR_A_PAIR = 0.0002
_DEAR_OTHERWISE = 0.003
_CENT = 0.01  # the most that rounding takes off an entry and an exit together


class PricedOrder(NamedTuple):
    """An order at one quote, before it is sized. Its tables have one row; money is for one lot."""

    quote: Quote
    plan: Plans
    brackets: Brackets
    terms: Terms  # with the lot value of this very bracket
    loss: float  # at the stop, commission and slippage included
    allowance: float  # for commission beyond that in `terms`
    margin: float

    def planned_loss(self, lots: float) -> float:
        return lots * (self.loss + self.allowance)

    def lots(
        self,
        risk: RiskSettings,
        atr: float,
        now: float,
        bar: tuple[int, int],
        account: Account,
        positions: int = 0,
        news: NewsWindows = NO_NEWS,
        is_untimed: bool = False,
    ) -> float | Skip:
        """Put the order to the guards and size it.

        `bar` is the first and last second of its bar, and `positions` are the bot's in its market.
        """
        spec, quotes = self.terms.spec, replace(self.quote, time=now).as_row()
        start, end = np.array(bar)[:, None]
        proposal = Proposals(risk, spec, quotes, self.brackets, np.array([atr]), start, end)
        refusals = market_refusals(proposal._replace(news=news, is_untimed=is_untimed))
        budget = account.capital * risk.percent / 100
        return entry_refusal(refusals.get(0), positions, risk) or size_order(
            spec, budget, account.free_margin, self.loss, self.margin, self.allowance
        )


@dataclass
class Pricer:
    """Asks the terminal what a market costs on an account, at one quote."""

    broker: Broker
    journal: Journal | None
    market: Market
    account: Account
    quote: Quote

    def terms(self) -> Terms:
        """Return terms good enough to plan with. An order is sized on terms of its own."""
        spec = self.broker.spec(self.market.symbol)
        lot_value = self.broker.lot_value_near(spec, self.quote.bid) or spec.contract_size
        commission, _ = self._commission(lot_value)
        return Terms(spec, lot_value, commission)

    def order(self, spec: SymbolSpec, plan: Plans) -> PricedOrder | None:
        """Place a plan's levels. None means that the terminal cannot tell what they risk."""
        brackets = place_brackets(plan, self.quote.as_row().opening(plan.side))
        bracket, lots = brackets.row(), min(max(1.0, spec.volume_min), spec.volume_max)
        if bracket.side * (bracket.entry - bracket.stop) > 0:
            lot_value = self.broker.lot_value(spec, bracket)
        else:  # the price is past the strategy's stop, which a guard will say
            lot_value = self.broker.lot_value_near(spec, bracket.entry)
        margin = self.broker.margin(spec.name, bracket.side, lots, bracket.entry)
        if lot_value is None or margin is None:
            return None
        commission, allowance = self._commission(lot_value)
        terms = Terms(spec, lot_value, commission)
        loss = loss_per_lot(terms, bracket.distance, float(plan.slippage[0]))
        return PricedOrder(self.quote, plan, brackets, terms, loss, allowance, margin / lots)

    def _commission(self, lot_value: float) -> tuple[float, float]:
        """Return what a lot is known to pay for a round trip, and what more to allow in sizing.

        The terminal publishes no rate, and some brokers charge only on exit. So until a trade in
        the symbol has closed, allow for a dear broker, or for the account's dearest symbol if that
        is more. After that, allow only for the rounding of the deals seen.
        """
        if (given := self.market.costs.commission_per_lot) is not None:
            return given, 0.0
        symbol, journal = self.market.symbol, self.journal
        paid = journal.commissions(self.account.key, symbol, _COMMISSION_TRADES) if journal else []
        closed = [lots for _, lots in paid]
        if len(paid) == _COMMISSION_TRADES:
            mean = sum(money for money, _ in paid) / sum(closed)
        else:
            deals = self.broker.deals_showing_costs(self.quote.time - COMMISSION_HISTORY)
            rates = {
                name: commission_per_lot([deal for deal in deals if deal.symbol == name])
                for name in {deal.symbol for deal in deals}
            }
            mean = rates.get(symbol, 0.0)
            exits = (d for d in deals if d.kind is DealKind.EXIT and d.reason != "opposite")
            closed = [deal.lots for deal in exits if deal.symbol == symbol] or closed
        # The last rate shows a rise, and cents blur the mean less: take the higher.
        known = max(mean, *(money / lots for money, lots in paid[:1]), 0.0)
        if closed:
            return known, _CENT * len(closed) / sum(closed) if known else 0.0
        share = _DEAR_FOR_A_PAIR if is_currency_pair(symbol) else _DEAR_OTHERWISE
        return known, max(share * self.quote.ask * lot_value, known, *rates.values()) - known
