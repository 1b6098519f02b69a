"""One market, from closed bar to order: learn, find the signal, score, decide, journal, send."""

from contextlib import suppress
from dataclasses import replace
from time import monotonic

from bot.config.market import Market
from bot.decision.labels import break_even_rates
from bot.decision.planning import check_costs, plan_trades
from bot.errors import TerminalError
from bot.execution.entry import Entry, SignalAge
from bot.execution.executor import Executor
from bot.execution.pricing import Pricer
from bot.execution.session import Session
from bot.execution.tracker import add_trade_event
from bot.journal.records import ACCEPTED, OrderRecord, SignalRecord
from bot.learning.gate import Skip
from bot.live.feed.closed_bars import ClosedBars
from bot.live.feed.recent_costs import RecentCosts
from bot.live.functions.lookahead_check import LookaheadCheck
from bot.live.functions.processes import FunctionProcesses
from bot.live.functions.signal_finder import SignalFinder
from bot.live.models.labelling import Labeller
from bot.live.models.loader import ModelLoader
from bot.live.models.model import Model, signal_records
from bot.live.models.store import ModelStore
from bot.market.account import Account
from bot.market.bars import BarRow, Floats
from bot.market.symbols import Quote
from bot.strategy.functions import StillRunningError
from bot.strategy.signals import Signals

BARS_PER_POLL = 500  # a long catch-up is spread out, so that open positions stay watched
SECONDS_PER_POLL = 2.0  # likewise, as a user's function may be slow
_BEHIND_SECONDS = 60


class MarketRunner:
    """A market that `is_retired` has left the settings, and only finishes its labels."""

    model: Model  # these two exist once it `is_started`
    _costs: RecentCosts

    def __init__(
        self,
        market: Market,
        session: Session,
        store: ModelStore,
        processes: FunctionProcesses,
        executor: Executor,
        is_retired: bool = False,
    ) -> None:
        self.market, self.is_retired, self.is_started = market, is_retired, False
        self._session, self._store, self._processes = session, store, processes
        self._executor = executor
        self._journal, self._logs = journal, logs = store.journal, store.logs
        self._bars = ClosedBars(session, journal, logs, market)
        runs_no_code = is_retired or not market.strategy.functions
        self.lookahead = LookaheadCheck(
            market, self._bars, session.host, journal, logs, processes, has_passed=runs_no_code
        )
        self._loader = ModelLoader(market, self._bars, session, store, self.lookahead, is_retired)
        self._finder = SignalFinder(market, logs)
        self.handled: list[BarRow] = []  # bars that are done with, but not yet recorded
        self.reset_request: int | None = None
        self._caught_up_to: int | None = None  # the bar that was forming when none was left
        self._behind_since: tuple[float, float] | None = None  # by the host and by the quotes
        self._age: SignalAge | None = None  # of the newest signal
        self._shut_until = -float("inf")  # server time until which that waits for the open

    @property
    def has_function_trouble(self) -> bool:
        return self._finder.is_failing or self.lookahead.is_refused

    def poll(self, account: Account, quote: Quote, closed_orders: list[OrderRecord]) -> None:
        """Do all that is due. Raises `TerminalError` once its bars have long lagged its quotes."""
        now = self._session.host.monotonic()
        with self._processes.calls_of(self.market.name), suppress(StillRunningError):
            if loaded := self._loader.load_if_due(account, quote):
                self.model, self._costs = loaded
                self.is_started, self._caught_up_to = True, None
            if self.is_started and self.reset_request is not None:
                self._store.reset(self.model, "you asked", self.reset_request)
                self.reset_request = None
            if self.is_started and self._advance(account, quote, closed_orders):
                self._behind_since = None
            elif self.lookahead.has_passed:
                since, quoted = self._behind_since = self._behind_since or (now, quote.time)
                if min(now - since, quote.time - quoted) > _BEHIND_SECONDS:
                    raise TerminalError(f"{self.market.name} is still catching up on its bars.")

    @property
    def _awaits_the_open(self) -> bool:
        return self._session.clock.now < self._shut_until

    def _advance(self, account: Account, quote: Quote, closed_orders: list[OrderRecord]) -> bool:
        """Handle new bars, closed positions and retries. Return whether it is up to date."""
        if self._awaits_the_open:
            return True
        forming = self._bars.forming()
        ends = forming + self.market.timeframe.seconds
        is_fresh, is_idle = quote.time < ends, forming == self._caught_up_to
        if not (is_fresh or is_idle):
            return False
        self._costs.see(quote)
        labeller = Labeller(self._store, self.model, closed_orders)
        if not is_idle and not self._handle_new_bars(account, quote, forming, labeller):
            return self._awaits_the_open
        labeller.learn_before(ends)
        self._executor.retry(self.market.model_id, self._caught_up_to)
        if is_idle:
            self._costs.measure_ahead(forming)
        return is_fresh

    def _handle_new_bars(
        self, account: Account, quote: Quote, forming: int, labeller: Labeller
    ) -> bool:
        """Take each newly closed bar in turn. Return whether all are done."""
        model, strategy = self.model, self.market.strategy
        closed = self._bars.since(labeller.oldest_bar_needed(), forming)
        if closed is None:
            return False
        self._bars.warn_of_a_gap(closed, model.last_bar)
        first = int(closed.bars["time"].searchsorted(model.last_bar, "right"))
        bars, until = closed.bars[: first + BARS_PER_POLL], monotonic() + SECONDS_PER_POLL
        labeller.follow_open_trades(closed._replace(bars=bars), self._costs)
        try:
            for index in range(first, len(bars)):
                if strategy.functions and index > first and monotonic() > until:
                    return False
                opens = int(closed.next_opens[index])
                labeller.learn_before(opens)
                if not self.is_retired and (signal := self._finder.latest(bars[: index + 1])):
                    entry = self._score(signal, bars["close"][[index]], opens, account, quote)
                    if not self._trade(entry, quote, closed.forming):
                        return False
                    if index + 1 < len(bars):
                        labeller.follow([(entry.signal, None)])
                model.last_bar = int(bars["time"][index])
        finally:  # a failure after an order was sent still leaves its bar handled
            done = bars["time"].searchsorted(model.last_bar, "right")
            self.handled += bars[first:done].tolist()
        if is_done := len(bars) == len(closed.bars):
            self._caught_up_to = closed.forming
        return is_done

    def _score(
        self, signal: Signals, close: Floats, opens: int, account: Account, quote: Quote
    ) -> Entry:
        """Plan the signal's trade at today's costs, and put it to the model and the gate."""
        market = self.market
        terms = Pricer(self._session.broker, self._journal, market, account, quote).terms()
        check_costs(market, terms, quote.bid)
        plan = plan_trades(market, terms, signal, close, self._costs.weekly_bars(signal.bar_time))
        break_even = break_even_rates(market, plan).item()
        opinion = self.model.filter.score(signal.features[0].tolist(), break_even)
        (record,) = signal_records(market, signal, plan, [opinion], ACCEPTED)
        if self._age is None or self._age.opens != opens:
            self._age = SignalAge(self._session, market, record.side, opens)
        return Entry(market, terms.spec, record, self._age)

    def _trade(self, entry: Entry, quote: Quote, forming: int) -> bool:
        """Decide on a signal, journal it, then send its order. False means: ask at a later poll."""
        clock, signal, age = self._session.clock, entry.signal, entry.age
        decision: OrderRecord | Skip | None = age.check(quote, forming)
        if decision is None:
            if clock.is_live and age.is_still_shut(max(clock.now, quote.time), quote):
                self._shut_until = age.start  # nobody can trade at this quote: it decides nothing
                return False
            if quote.time >= age.opens and _is_charged(entry, quote):
                signal = replace(signal, plan=replace(signal.plan, seen=(quote.bid, quote.ask)))
            if signal.reason == ACCEPTED:
                if not clock.is_live:
                    return False
                decision = self._executor.builder.build(entry)
        if isinstance(decision, Skip) and signal.reason == ACCEPTED:
            signal = replace(signal, reason=decision.reason, detail=decision.detail)
        order = decision if isinstance(decision, OrderRecord) else None
        self._record(signal, order)
        if order:
            self._executor.send(entry, order)
        return True

    def _record(self, signal: SignalRecord, order: OrderRecord | None) -> None:
        """Journal a signal and the intent to trade it together, before anything is sent."""
        journal = self._journal
        with journal.transaction():
            journal.add_signal(signal)
            journal.set_last_bar(signal.model, signal.bar_time)
            if order:
                journal.add_order(order)
            add_trade_event(
                journal,
                self._logs,
                "signal",
                signal,
                **signal.opinion,
                threshold=signal.threshold,
                taken=order is not None,
                reason=signal.reason,
                detail=signal.detail,
            )
        self.model.last_bar = signal.bar_time


def _is_charged(entry: Entry, quote: Quote) -> bool:
    """Say whether a shadow trade pays this spread: not if the settings give a wider one, or 0."""
    usual = entry.market.costs.spread_points
    points = round((quote.ask - quote.bid) / entry.spec.point, 6)
    return points >= 0 if usual is None else 0 < usual < points
