"""From a signal that passed the gate to its order, or to the reason for none. Nothing is sent."""

from bot.errors import NoPriceError
from bot.execution.entry import Entry
from bot.execution.halts import Halts
from bot.execution.matching import CLOCK_SLACK
from bot.execution.open_risk import OpenRisk, open_risk
from bot.execution.pricing import PricedOrder, Size, commission_allowance, decide_size, price_order
from bot.execution.session import Session
from bot.execution.tracker import Holdings, Tracker
from bot.journal.journal import Journal
from bot.journal.records import OrderRecord, as_plans
from bot.learning.gate import Skip
from bot.market.account import DealKind


class OrderBuilder:
    def __init__(self, session: Session, journal: Journal, tracker: Tracker, halts: Halts) -> None:
        self._session, self._journal, self._tracker, self._halts = session, journal, tracker, halts

    def build(self, entry: Entry) -> OrderRecord | Skip:
        """Price and size an order on fresh facts. Raises `TerminalError` if one cannot be had."""
        session, signal = self._session, entry.signal
        entry.priced_at = session.host.monotonic()
        holdings = self._tracker.read(session.check())
        self._tracker.record(holdings)
        account = holdings.account
        if skip := self._halts.refusal(account) or self._conflict(entry, holdings):
            return skip
        self._halts.measure(account, entry.age.opens)
        quote = session.quote(signal.symbol)
        if quote.time < entry.age.opens - CLOCK_SLACK:
            raise NoPriceError(f"The last quote for {signal.symbol} is older than its newest bar.")
        priced = price_order(session.broker, entry.terms, as_plans([signal.plan]), quote)
        if priced is None:
            return Skip("cannot_size", "the terminal gave no profit or margin figure for the order")
        size = self._halts.refusal(account) or self._size(entry, holdings, priced)
        if isinstance(size, Skip):
            return size
        bracket = priced.brackets.row()
        return OrderRecord(
            signal=signal.id,
            attempt=entry.attempt,
            model=signal.model,
            account=account.key,
            symbol=signal.symbol,
            timeframe=signal.timeframe,
            bar_time=signal.bar_time,
            side=signal.side,
            magic=self._tracker.magic,
            time=int(quote.time),
            lots=size.lots,
            price=bracket.entry,
            stop=bracket.stop,
            target=bracket.target,
            lot_value=priced.terms.lot_value,
            planned_loss=size.planned_loss,
        )

    def _conflict(self, entry: Entry, holdings: Holdings) -> Skip | None:
        """Say why an order would double, or get mixed up with, something on its symbol."""
        symbol, account = entry.market.symbol, holdings.account
        ours = [order for order in holdings.orders if order.symbol == symbol]
        if self._journal.has_traded(entry.signal):
            return Skip("already_traded", "this cross was traded under earlier settings")
        if any(order.is_unsettled for order in ours):
            return Skip("order_unsettled", "an earlier order on this symbol is still looked for")
        if any(position.symbol == symbol for position in holdings.unknown_positions) or any(
            (deal.symbol, deal.magic, deal.kind) == (symbol, self._tracker.magic, DealKind.ENTRY)
            and not self._journal.knows_position(account.key, deal.position_id)
            for deal in self._session.broker.deals_since(entry.age.opens)
        ):
            return Skip("unknown_position", "one has this bot's magic number but no journal entry")
        if account.netting and (ours or any(p.symbol == symbol for p in holdings.positions)):
            return Skip("symbol_in_use", "a netting account holds one position per symbol")
        return None

    def _size(self, entry: Entry, holdings: Holdings, order: PricedOrder) -> Size | Skip:
        market, account, quote = entry.market, holdings.account, order.quote
        broker, limits = self._session.broker, self._halts.limits
        caps = (limits.open_risk_percent, limits.daily_loss_percent, limits.drawdown_percent)
        at_risk = open_risk(broker, holdings) if any(caps) else OpenRisk()
        now, in_market = max(self._session.clock.now, quote.time), (market.symbol, market.timeframe)
        size = entry.age.lateness(now) or decide_size(
            order,
            market.risk,
            entry.signal.atr,
            now,
            account,
            commission_allowance(broker, self._journal, market, account, order.terms, quote),
            limits.open_risk_percent,
            open_risk=at_risk.from_entry,
            positions=sum((o.symbol, o.timeframe) == in_market for o in holdings.orders),
        )
        if isinstance(size, Skip):
            return size
        is_flat = not (holdings.positions or holdings.orders)
        at_stake = at_risk.from_now + size.planned_loss
        return self._halts.enforce_room(account, at_stake, is_flat) or size
