"""One market, from closed bar to order: learn what has ended, then find and trade the signal."""

from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from bot.config.market import Market
from bot.errors import TerminalError
from bot.execution.entry import Entry
from bot.execution.executor import Executor
from bot.execution.session import Session
from bot.journal.records import OrderRecord
from bot.live.exits.positions import PositionExits
from bot.live.feed.closed_bars import ClosedBars, History
from bot.live.feed.recent_costs import RecentCosts
from bot.live.functions.lookahead_check import LookaheadCheck
from bot.live.functions.processes import FunctionProcesses
from bot.live.functions.signal_finder import SignalFinder
from bot.live.levels import PASSED_UNSEEN, LevelWatch
from bot.live.models.labelling import Labeller
from bot.live.models.loader import ModelLoader
from bot.live.models.model import Model
from bot.live.models.shadows import Shadows
from bot.live.models.store import ModelStore
from bot.live.trader import Trader
from bot.market.account import Account
from bot.market.bars import BarRow, Bars
from bot.market.symbols import Quote
from bot.strategy.columns import LEVEL
from bot.strategy.functions import StillRunningError

BARS_PER_POLL = 500  # a long catch-up is spread out, so that open positions stay watched
SECONDS_PER_POLL = 2.0  # likewise, as a user's function may be slow
_BEHIND_SECONDS = 60


class MarketRunner:
    """A market that `is_retired` has left the settings, and only finishes its labels."""

    model: Model  # these exist once it `is_started`
    shadows: Shadows
    _trader: Trader
    _finder: SignalFinder

    def __init__(
        self,
        market: Market,
        session: Session,
        store: ModelStore,
        processes: FunctionProcesses,
        executor: Executor,
        exits: PositionExits,
        is_retired: bool = False,
    ) -> None:
        self.market, self.is_retired, self.is_started = market, is_retired, False
        self.name = f"{market.name} ({market.model_id[-8:]})" if is_retired else market.name
        self._session, self._store, self._processes = session, store, processes
        self._executor, self._exits = executor, exits
        self._journal, self._logs = journal, logs = store.journal, store.logs
        self._bars = ClosedBars(session, journal, logs, market)
        runs_no_code = is_retired or not market.strategy.functions
        self.lookahead = LookaheadCheck(
            market, self._bars, session.host, journal, logs, processes, has_passed=runs_no_code
        )
        self._loader = ModelLoader(self._bars, session, store, self.lookahead, is_retired)
        self.handled: list[BarRow] = []  # bars that are done with, but not yet recorded
        self.reset_request: int | None = None
        self.levels: LevelWatch | None = None  # those of the last bar handled, until one is reached
        self._has_lost_levels = True  # as after a start
        self._caught_up_to: int | None = None  # the bar that was forming when none was left
        self._behind_since: tuple[float, float] | None = None  # by the host and by the quotes

    @property
    def has_function_trouble(self) -> bool:
        return (self.is_started and self._finder.is_failing) or self.lookahead.is_refused

    def poll(self, account: Account, quote: Quote, closed_orders: list[OrderRecord]) -> None:
        """Do all that is due. Raises `TerminalError` once its bars have long lagged its quotes."""
        now = self._session.host.monotonic()
        with self._processes.calls_of(self.name), suppress(StillRunningError):
            if loaded := self._loader.load_if_due(account, quote):
                self._start(*loaded)
            if self.is_started and self.reset_request is not None:
                self._store.reset(self.model, "you asked", self.reset_request)
                self.reset_request, self._has_lost_levels, self._caught_up_to = None, True, None
            if self.is_started and self._advance(account, quote, closed_orders):
                self._behind_since = None
            elif self.lookahead.has_passed:
                since, quoted = self._behind_since = self._behind_since or (now, quote.time)
                if min(now - since, quote.time - quoted) > _BEHIND_SECONDS:
                    raise TerminalError(f"{self.market.name} is still catching up on its bars.")

    def _start(self, model: Model, costs: RecentCosts) -> None:
        self.market = market = self.lookahead.market  # which knows its function's columns
        self.model, self._finder = model, SignalFinder(market, self._logs)
        self.shadows = Shadows(market, self._journal, self._logs, costs)
        parts = self._session, self._store, self._executor, self._exits
        self._trader = Trader(market, model, costs, *parts)
        self.is_started, self._has_lost_levels, self._caught_up_to = True, True, None

    def _advance(self, account: Account, quote: Quote, closed_orders: list[OrderRecord]) -> bool:
        """Handle new bars, levels, closed positions and retries. Say whether it is up to date."""
        trader = self._trader
        if trader.awaits_the_open:
            return True
        newest = self._bars.forming_bar()
        forming = int(newest["time"][0])
        ends = forming + self.market.timeframe.seconds
        is_fresh, is_idle = quote.time < ends, forming == self._caught_up_to
        if not (is_fresh or is_idle):
            return False
        trader.costs.see(quote)
        labeller = Labeller(self._store, self.model, self.shadows, closed_orders)
        if not is_idle and not self._handle_new_bars(account, quote, forming, labeller):
            return trader.awaits_the_open
        if self.levels and self.levels.opens == forming <= quote.time < ends:
            self._watch(self.levels, quote, newest)
        labeller.learn_before(ends)
        self._executor.retry(self.market.model_id, self._caught_up_to)
        if is_idle:
            trader.costs.measure_ahead(forming)
        return is_fresh

    def _handle_new_bars(
        self, account: Account, quote: Quote, forming: int, labeller: Labeller
    ) -> bool:
        """Take each newly closed bar in turn. Return whether all are done."""
        window = self.market.strategy.window
        if (closed := self._bars.since(labeller.oldest_bar_needed(), forming, window)) is None:
            return False

        def find_levels(index: int) -> None:
            if self._has_lost_levels:
                self._find_levels_again(closed, index, account, quote)

        def take_bar(index: int) -> bool:
            self._shadow_a_missed_level(closed.bars[: index + 1], closed.forming)
            labeller.follow(closed._replace(bars=closed.bars[: index + 1]))
            labeller.learn_before(int(closed.next_opens[index]))
            entries = [] if self.is_retired else self._score(closed, index, account, quote)
            if entries and entries[0].signal.plan.level is not None:
                self.levels = LevelWatch(entries)
                return True
            return not entries or self._trader.trade(entries[0], quote, closed.forming)

        return self._take_bars(closed, take_bar, find_levels)

    def _take_bars(
        self,
        closed: History,
        take: Callable[[int], bool],
        prepare: Callable[[int], None] = lambda index: None,
    ) -> bool:
        """Call `take` with the index of each new bar, until it says no or the poll has had enough.

        `prepare` is first given the index of the last bar handled.
        """
        model = self.model
        self._bars.warn_of_a_gap(closed, model.last_bar)
        first = int(closed.bars["time"].searchsorted(model.last_bar, "right"))
        bars, until = closed.bars[: first + BARS_PER_POLL], monotonic() + SECONDS_PER_POLL
        self._trader.costs.measure(bars[max(first - 2, 0) :], closed.forming)
        prepare(first - 1)
        try:
            for index in range(first, len(bars)):
                is_slow = self.market.strategy.functions and index > first and monotonic() > until
                if is_slow or not take(index):
                    return False
                model.last_bar = int(bars["time"][index])
        finally:  # a failure after an order was sent still leaves its bar handled
            done = bars["time"].searchsorted(model.last_bar, "right")
            self.handled += bars[first:done].tolist()
        if is_done := len(bars) == len(closed.bars):
            self._caught_up_to = closed.forming
        return is_done

    def _score(self, closed: History, index: int, account: Account, quote: Quote) -> list[Entry]:
        signals = self._finder.latest(closed.bars[: index + 1])
        return self._trader.score(signals, closed, index, account, quote) if signals else []

    def _find_levels_again(
        self, closed: History, index: int, account: Account, quote: Quote
    ) -> None:
        """Levels are not journalled until one is reached, so work out the last handled bar's."""
        has_levels = not self.is_retired and set(LEVEL.values()) & set(self.market.columns)
        entries = self._score(closed, index, account, quote) if has_levels and index >= 0 else []
        is_level = entries and entries[0].signal.plan.level is not None
        self.levels, self._has_lost_levels = LevelWatch(entries) if is_level else None, False

    def _watch(self, levels: LevelWatch, quote: Quote, forming: Bars) -> None:
        entry = levels.touched(quote, forming, max(self._session.clock.now, quote.time))
        if entry and (self._is_journalled(entry) or self._trader.trade(entry, quote, levels.opens)):
            self.levels = None

    def _shadow_a_missed_level(self, bars: Bars, forming: int) -> None:
        """Settle the levels that the last of `bars` could have reached."""
        if self.levels and self.levels.opens == bars["time"][-1]:
            entry = self.levels.reached_in(self._trader.costs.prices(bars[-2:], forming))
            if entry and not self._is_journalled(entry):
                self._trader.skip(entry, PASSED_UNSEEN)
        self.levels = None

    def _is_journalled(self, entry: Entry) -> bool:
        return self._journal.has_signal(entry.signal.id)
