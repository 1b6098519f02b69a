"""From a signal that passed the gate to its order, or to the reason for none. Nothing is sent."""

from bot.decision.guards import open_risk_refusal, price_run_refusal
from bot.errors import NoPriceError
from bot.execution.entry import Entry
from bot.execution.halts import Halts
from bot.execution.matching import CLOCK_SLACK
from bot.execution.open_risk import OpenRisk, open_risk
from bot.execution.pricing import PricedOrder, Pricer
from bot.execution.session import Session
from bot.execution.tracker import Holdings, Tracker
from bot.journal.journal import Journal
from bot.journal.records import OrderRecord, as_plans
from bot.learning.gate import Skip
from bot.market.account import DealKind
from bot.market.news import NO_NEWS, NewsWindows


class OrderBuilder:
    def __init__(self, session: Session, journal: Journal, tracker: Tracker, halts: Halts) -> None:
        self._session, self._journal, self._tracker, self._halts = session, journal, tracker, halts
        self.news: dict[str, NewsWindows] = {}  # by market; the service keeps it up to date
        self.replays_bars = False  # which do not show when in a bar a level was reached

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
        if entry.program:
            moved = quote.opening(signal.side) - entry.program.price
            yardstick = entry.market.risk.stop_atr * signal.atr
            if skip := price_run_refusal(
                moved, entry.spec.point, signal.plan.to_stop, signal.plan.to_target, yardstick
            ):
                return skip
        pricer = Pricer(session.broker, self._journal, entry.market, account, quote)
        priced = pricer.order(entry.spec, as_plans([signal.plan]))
        if priced is None:
            return Skip("cannot_size", "the terminal gave no profit or margin figure for the order")
        lots = self._halts.refusal(account) or self._lots(entry, holdings, priced)
        if isinstance(lots, Skip):
            return lots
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
            lots=lots,
            price=bracket.entry,
            stop=bracket.stop,
            target=bracket.target,
            lot_value=priced.terms.lot_value,
            planned_loss=priced.planned_loss(lots),
            program_position=signal.program_position,
        )

    def _conflict(self, entry: Entry, holdings: Holdings) -> Skip | None:
        """Say why an order would double, or get mixed up with, something on its symbol."""
        symbol, account = entry.market.symbol, holdings.account
        ours = [order for order in holdings.orders if order.symbol == symbol]
        if self._journal.has_traded(entry.signal, account.key):
            return Skip("already_traded", "this signal was traded under earlier settings")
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

    def _lots(self, entry: Entry, holdings: Holdings, order: PricedOrder) -> float | Skip:
        market, account, limits = entry.market, holdings.account, self._halts.limits
        caps = (limits.open_risk_percent, limits.daily_loss_percent, limits.drawdown_percent)
        at_risk = open_risk(self._session.broker, holdings) if any(caps) else OpenRisk()
        now = max(self._session.clock.now, order.quote.time)
        if late := entry.age.lateness(now):
            return late
        if account.cannot_trade:
            return Skip("trading_disabled", account.cannot_trade)
        in_market = (market.symbol, market.timeframe)
        positions = sum((o.symbol, o.timeframe) == in_market for o in holdings.orders)
        bar = entry.age.opens, entry.age.opens + market.timeframe.seconds - 1
        news = self.news.get(market.name, NO_NEWS)
        is_untimed = self.replays_bars and entry.signal.plan.level is not None and now > bar[0]
        risk, atr = market.risk, entry.signal.atr
        lots = order.lots(risk, atr, now, bar, account, positions, news, is_untimed)
        if isinstance(lots, Skip):
            return lots
        loss, is_flat = order.planned_loss(lots), not (holdings.positions or holdings.orders)
        return (
            open_risk_refusal(at_risk.from_entry + loss, account.capital, limits.open_risk_percent)
            or self._halts.enforce_room(account, at_risk.from_now + loss, is_flat)
            or lots
        )
