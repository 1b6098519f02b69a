"""From a signal that passed the gate to its one position."""

from dataclasses import dataclass, replace

from bot.broker.replies import INVALID_STOPS, MARKET_CLOSED, PLACED, OrderStatus, Reply
from bot.config.market import Market
from bot.decision.decide import Size, decide
from bot.decision.guards import Situation
from bot.decision.planning import Terms
from bot.errors import InputError, NoPriceError, TerminalError
from bot.execution.context import Context
from bot.execution.entry_stops import may_be_too_close, without_levels
from bot.execution.halts import Halts
from bot.execution.matching import CLOCK_SLACK
from bot.execution.open_risk import OpenRisk, open_risk
from bot.execution.pricing import commission_allowance, price_order
from bot.execution.signal_age import SignalAge
from bot.execution.tracker import Exposure, Tracker
from bot.fills.bracket import Bracket
from bot.journal.records import OrderRecord, OrderState, SignalRecord
from bot.learning.gate import Skip
from bot.market.account import DealKind
from bot.market.symbols import Quote

MOST_ATTEMPTS = 3
REFUSALS_OF_STOPS = 2  # each on a fresh price, before an order goes without them
BUSY_SERVER_SECONDS = 5
MOST_WHILE_SHUT = 30  # a minute apart, and only if the terminal cannot tell without an order
FRESH_SECONDS = 5  # from the first look at the account to the order that is sized on it


@dataclass(frozen=True)
class Chance:
    """A signal that may be traded from `opens`, the server time of the bar after it."""

    market: Market
    terms: Terms
    signal: SignalRecord
    opens: int
    attempt: int = 1
    not_before: float = 0.0
    times_shut: int = 0  # attempts that met a closed market
    stops_refused: int = 0  # attempts that met "invalid stops"


class Entries:
    def __init__(self, context: Context, tracker: Tracker, halts: Halts) -> None:
        self._context, self._tracker, self._halts = context, tracker, halts
        self._looked_at = -float("inf")
        self._ages: dict[str, SignalAge] = {}  # of each market's newest signal
        self._takes_no_stops: set[str] = set()  # symbols whose entry orders must go without

    def lateness(self, chance: Chance, quote: Quote, forming: int) -> Skip | None:
        """Say why a signal is too old to trade; `forming` is the time of the newest bar."""
        now, age = max(self._context.session.clock.now, quote.time, forming), self._age(chance)
        if chance.opens != forming:
            return age.lateness(now) or Skip("late", "another bar has closed since")
        if self._context.session.clock.is_an_hour_behind(quote):
            raise NoPriceError("The server's clock seems to have been set back an hour.")
        age.look_for_a_late_open(now, quote, chance.signal.side)
        return age.lateness(now)

    def shut_until(self, chance: Chance, quote: Quote) -> float | None:
        """Return when to look again, if the symbol is quoted but cannot be traded yet."""
        clock, age = self._context.session.clock, self._age(chance)
        now = max(clock.now, quote.time)
        is_shut = clock.is_live and age.is_still_shut(now, quote, chance.signal.side)
        return age.start if is_shut else None

    def is_due(self, chance: Chance) -> bool:
        """Say whether it is time for the next attempt. A shut market is asked once a minute."""
        session, age = self._context.session, self._age(chance)
        now = session.clock.now
        if not session.clock.is_live or now < max(chance.not_before, age.start):
            return False
        if not chance.times_shut:
            return True
        return not age.is_still_shut(now, session.quote(chance.market.symbol), chance.signal.side)

    def _age(self, chance: Chance) -> SignalAge:
        age = self._ages.get(chance.market.name)
        if age is None or age.opens != chance.opens:
            age = SignalAge(self._context.broker, chance.market, chance.opens)
            self._ages[chance.market.name] = age
        return age

    def prepare(self, chance: Chance) -> OrderRecord | Skip:
        """Decide on fresh facts. Raises `TerminalError` if one of them cannot be had."""
        context, market, signal = self._context, chance.market, chance.signal
        self._looked_at = context.session.host.monotonic()
        exposure = self._tracker.reconcile(context.session.check())
        if skip := self._halts.refusal(exposure.account) or self._conflict(chance, exposure):
            return skip
        self._halts.measure(exposure.account, chance.opens)
        quote = context.session.quote(market.symbol)
        if quote.time < chance.opens - CLOCK_SLACK:
            raise NoPriceError(f"The last quote for {market.symbol} is older than its newest bar.")
        bracket = signal.plan.bracket(quote.opening(signal.side))
        priced = price_order(context.broker, chance.terms, bracket)
        if priced is None:
            return Skip("cannot_size", "the terminal gave no profit or margin figure for the order")
        terms, margin_per_lot = priced
        size = self._halts.refusal(exposure.account) or self._size(
            replace(chance, terms=terms), exposure, quote, bracket, margin_per_lot
        )
        if isinstance(size, Skip):
            return size
        return OrderRecord(
            signal=signal.id,
            attempt=chance.attempt,
            model=signal.model,
            account=exposure.account.key,
            symbol=signal.symbol,
            timeframe=signal.timeframe,
            bar_time=signal.bar_time,
            side=signal.side,
            magic=context.settings.service.magic,
            time=int(quote.time),
            lots=size.lots,
            price=bracket.entry,
            stop=bracket.stop,
            target=bracket.target,
            lot_value=terms.lot_value,
            planned_loss=size.planned_loss,
        )

    def _size(
        self, chance: Chance, exposure: Exposure, quote: Quote, bracket: Bracket, margin: float
    ) -> Size | Skip:
        context, market, account = self._context, chance.market, exposure.account
        broker, limits, age = context.broker, context.settings.limits, self._age(chance)
        caps = (limits.open_risk_percent, limits.daily_loss_percent, limits.drawdown_percent)
        at_risk = open_risk(broker, exposure) if any(caps) else OpenRisk()
        now = max(context.session.clock.now, quote.time)
        in_market = (market.symbol, market.timeframe)
        size = age.lateness(now) or decide(
            Situation(
                risk=market.risk,
                terms=chance.terms,
                account=account,
                quote=quote,
                bracket=bracket,
                atr=chance.signal.atr,
                now=now,
                age=now - age.start,
                margin_per_lot=margin,
                positions=sum((o.symbol, o.timeframe) == in_market for o in exposure.orders),
                open_risk=at_risk.from_entry,
                open_risk_percent=limits.open_risk_percent,
                slippage=chance.signal.plan.slippage,
                commission_allowance=commission_allowance(
                    broker, context.journal, market, account, chance.terms, quote
                ),
            )
        )
        if isinstance(size, Skip):
            return size
        is_flat = not (exposure.positions or exposure.orders)
        at_stake = at_risk.from_now + size.planned_loss
        return self._halts.lack_of_room(account, at_stake, is_flat) or size

    def _conflict(self, chance: Chance, exposure: Exposure) -> Skip | None:
        context, symbol, account = self._context, chance.market.symbol, exposure.account
        ours = [order for order in exposure.orders if order.symbol == symbol]
        if context.journal.has_traded(chance.signal):
            return Skip("already_traded", "this cross was traded under earlier settings")
        if any(order.is_unsettled for order in ours):
            return Skip("order_unsettled", "an earlier order on this symbol is still looked for")
        if any(position.symbol == symbol for position in exposure.strangers) or any(
            (deal.symbol, deal.magic, deal.kind)
            == (symbol, context.settings.service.magic, DealKind.ENTRY)
            and not context.journal.knows_position(account.key, deal.position_id)
            for deal in context.broker.deals_since(chance.opens)
        ):
            return Skip("unknown_position", "one has this bot's magic number but no journal entry")
        if account.netting and (ours or any(p.symbol == symbol for p in exposure.positions)):
            return Skip("symbol_in_use", "a netting account holds one position per symbol")
        return None

    def send(self, chance: Chance, order: OrderRecord) -> Chance | None:
        """Send an order whose intent is on disk. Return the next attempt, if one is safe."""
        context, sent_at = self._context, self._context.session.clock.now
        reply = self._transmit(chance, order)
        if reply.outcome in (OrderStatus.FILLED, OrderStatus.UNKNOWN):
            state = OrderState.ACCEPTED if reply.outcome is OrderStatus.FILLED else OrderState.SENT
            sent = replace(order, state=state, retcode=reply.retcode, ticket=reply.ticket or None)
            context.journal.update_order(sent)
            if reply.outcome is OrderStatus.UNKNOWN and reply.retcode != PLACED:
                message = (
                    f"{order.symbol}: the order's outcome is unknown ({reply.reason}, "
                    f"{reply.retcode}). It is being looked for, and will not be sent again."
                )
                context.logs.trouble("order_unknown", order.signal, message, signal_id=order.signal)
            self._tracker.reconcile(context.session.check())
            return None
        with context.journal.transaction():
            context.journal.update_order(
                replace(order, state=OrderState.FAILED, retcode=reply.retcode)
            )
            context.trade_event("order_failed", order, retcode=reply.retcode, reason=reply.reason)
        return self._next_attempt(replace(chance, attempt=order.attempt + 1), reply, sent_at)

    def _next_attempt(self, chance: Chance, reply: Reply, sent_at: float) -> Chance | None:
        if reply.retcode == MARKET_CLOSED:
            chance = replace(chance, times_shut=chance.times_shut + 1)
            may_open = self._age(chance).was_shut_at(sent_at)
            return chance if may_open and chance.times_shut < MOST_WHILE_SHUT else None
        if reply.retcode == INVALID_STOPS:
            chance = replace(chance, stops_refused=chance.stops_refused + 1)
            return chance if chance.stops_refused <= REFUSALS_OF_STOPS else None
        failures = chance.attempt - 1 - chance.times_shut - chance.stops_refused
        if reply.outcome is OrderStatus.REFUSED or failures >= MOST_ATTEMPTS:
            return None
        if reply.outcome is OrderStatus.RETRY_LATER:
            return replace(chance, not_before=self._context.session.clock.now + BUSY_SERVER_SECONDS)
        return chance

    def _transmit(self, chance: Chance, order: OrderRecord) -> Reply:
        """Look at the account and the time last of all: a disk or a terminal can stall for long."""
        broker, session = self._context.broker, self._context.session
        bracket = Bracket(order.side, order.price, order.stop, order.target)
        try:
            is_bare = self._must_go_bare(chance, order, bracket)
            levels = without_levels(bracket) if is_bare else bracket
            request = broker.entry(order.symbol, levels, order.lots, order.magic)
            session.check()
        except (TerminalError, InputError) as error:
            return Reply(OrderStatus.REFUSED, 0, f"not sent: {str(error).splitlines()[0]}")
        if late := self._age(chance).lateness(session.clock.now):
            return Reply(OrderStatus.REFUSED, 0, f"not sent: the signal is late ({late.detail})")
        if (held := session.host.monotonic() - self._looked_at) > FRESH_SECONDS:
            return Reply(
                OrderStatus.RETRY, 0, f"not sent: the host or terminal stalled {held:.0f} s"
            )
        reply = broker.send(request)
        if is_bare and reply.outcome is OrderStatus.FILLED:
            self._takes_no_stops.add(order.symbol)
        return reply

    def _must_go_bare(self, chance: Chance, order: OrderRecord, bracket: Bracket) -> bool:
        """Say whether the server refuses stops on any entry. `Exits` then sets them at once."""
        if chance.stops_refused < REFUSALS_OF_STOPS and order.symbol not in self._takes_no_stops:
            return False
        quote = self._context.session.quote(order.symbol)
        return not may_be_too_close(self._context.broker, order.symbol, bracket, order.lots, quote)
