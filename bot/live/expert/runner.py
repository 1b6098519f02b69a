"""One followed market: each entry of the program is scored, and copied if the gate passes it."""

from collections import deque
from math import inf
from typing import Any

import numpy as np

from bot.decision.copying import plan_copies
from bot.execution.entry import CopyAge, Entry
from bot.execution.pricing import Pricer
from bot.journal.records import OrderRecord
from bot.learning.gate import Skip
from bot.live.expert.copy_shadows import CopyShadows
from bot.live.expert.following import Following, closed_copies
from bot.live.expert.program import ProgramEntry, ProgramView, check_hedging
from bot.live.feed.closed_bars import History
from bot.live.feed.recent_costs import RecentCosts
from bot.live.models.labelling import Labeller
from bot.live.models.model import Model
from bot.live.runner import MarketRunner
from bot.market.account import Account
from bot.market.program import adds_to_a_loser
from bot.market.symbols import Quote
from bot.market.timeframes import DAY

_LATE_DEALS = DAY  # how far back the history is read again, for a deal that it gave late
_LEFT_OUT_KEPT = 1000
_ALREADY_CLOSED = Skip("late", "the program had closed all or part of it when it was seen")


class ExpertRunner(MarketRunner):
    """A result is learned once the bar of its exit has closed, as it is in an audit."""

    shadows: CopyShadows

    def __init__(self, following: Following, *parts: Any) -> None:
        """`parts` are those of any `MarketRunner`."""
        super().__init__(*parts)
        self._following, self._since = following, 0
        self._note = f"follows {self.market.model_id}"  # the time from which entries count
        self._left_out_note = f"left out {self.market.model_id}"  # entries that cannot be scored
        self._handled: set[int] = set()  # recent positions that are journalled, or left out

    def poll(self, account: Account, quote: Quote, closed_orders: list[OrderRecord]) -> None:
        if not self.is_retired:
            check_hedging(self.market, account)
        super().poll(account, quote, closed_orders)

    def _start(self, model: Model, costs: RecentCosts) -> None:
        """Entries before a model's first start, or in its retirement, are not its signals."""
        market, journal = self.market, self._journal
        if (since := journal.note(self._note)) is None:
            journal.set_note(self._note, since := model.last_bar + market.timeframe.seconds)
        super()._start(model, costs)
        self.shadows, self._since = CopyShadows(market, journal, self._logs, costs), since

    def _advance(self, account: Account, quote: Quote, closed_orders: list[OrderRecord]) -> bool:
        market, session, forming = self.market, self._session, self._bars.forming()
        ends = forming + market.timeframe.seconds
        is_fresh, is_idle = quote.time < ends, forming == self._caught_up_to
        if not (is_fresh or is_idle):
            return False
        self._trader.costs.see(quote)
        view = ProgramView(session.broker, market, self.model.last_bar - _LATE_DEALS)
        entries = self._new_entries(view)
        if session.check().key != account.key:
            return False
        if account.kind != "paper":
            for sign in closed_copies(view, market, self._journal, self._executor.magic):
                self._following.stop(market, sign)
        self._following.store()
        pricer = Pricer(session.broker, self._journal, market, account, quote)
        self.shadows.see(view, session, pricer)
        labeller = Labeller(self._store, self.model, self.shadows, closed_orders)
        if self.is_retired and not is_idle:
            self._journal.set_note(self._note, forming)
        if (entries or not is_idle) and not self._catch_up(entries, forming, labeller, pricer):
            return False
        labeller.learn_before(forming)
        self._executor.retry(market.model_id, self._caught_up_to, self._refusal)
        if is_idle:
            self._trader.costs.measure_ahead(forming)
        return is_fresh

    def _new_entries(self, view: ProgramView) -> deque[ProgramEntry]:
        market, journal = self.market, self._journal
        since = max(self._since, self.model.last_bar - _LATE_DEALS)
        times = {key: time for key, time in view.entry_times().items() if time >= since}
        self._handled = {
            key
            for key in times
            if key in self._handled
            or journal.knows_program_position(market.model_id, view.account, key)
            or [view.account, key] in self._left_out()
        }
        new = sorted(times.keys() - self._handled, key=lambda key: (times[key], key))
        clock = self._session.clock
        fresh_from = clock.now - market.risk.max_signal_age_seconds if clock.is_live else inf
        return deque(
            () if self.is_retired else filter(None, (view.entry(k, fresh_from) for k in new))
        )

    def _catch_up(
        self, entries: deque[ProgramEntry], forming: int, labeller: Labeller, pricer: Pricer
    ) -> bool:
        """Take the new bars and entries in the order in which they came. Say if all are done."""
        seconds = self.market.timeframe.seconds
        oldest = min([labeller.oldest_bar_needed(), *(e.trade.time - seconds for e in entries)])
        closed = self._bars.since(oldest, forming, self.market.strategy.window)
        if closed is None or closed.forming != forming:  # a bar has closed since the view was read
            return False

        def enter_before(moment: int) -> bool:
            while entries and entries[0].trade.time < moment:
                if not self._enter(entries[0], closed, pricer):
                    return False
                self._handled.add(entries.popleft().position_id)
            return True

        def take_bar(index: int) -> bool:
            if not enter_before(ends := int(closed.next_opens[index])):
                return False
            labeller.follow(closed._replace(bars=closed.bars[: index + 1]))
            labeller.learn_before(ends)
            return True

        if not self._take_bars(closed, take_bar):
            return False
        labeller.learn_before(closed.forming)
        return enter_before(closed.forming + seconds)

    def _enter(self, found: ProgramEntry, closed: History, pricer: Pricer) -> bool:
        """Score an entry from the bars closed before it, and trade it. False: ask again later."""
        market, trade, view, trader = self.market, found.trade, self.shadows.view, self._trader
        closes = np.minimum(closed.bars["time"] + market.timeframe.seconds, closed.next_opens)
        bars = closed.bars[: closes.searchsorted(trade.time, "right")][-market.strategy.window :]
        terms, signal_bar = pricer.terms(), np.array([len(bars) - 1])
        planned, why = None, f"only {len(bars):,} bars came before it, too few to score it"
        if len(bars) > market.strategy.warm_up:
            why = "the bars cannot describe it"
            prices = trader.costs.prices(bars[-2:], closed.forming)
            planned = self._finder.attempt(
                bars, lambda: plan_copies(market, terms, bars, prices, [trade], signal_bar)
            )
        if planned is None or not len(planned.rows) or planned.is_too_tight[0]:
            why = "its stop lies within the spread" if planned and len(planned.rows) else why
            self._leave_out(found.position_id, why)
            return True
        (scored,) = trader.judge(planned.signals, planned.plans, planned.cost_r)
        signal, program = found.records(scored, view.account)
        if adds_to_a_loser(trade, view.trades_before(found), signal.atr):
            why = f"it added #{found.position_id} to a losing {trade.side.word} on {market.symbol}"
            self._following.stop(market, (f"entry {found.position_id}", why))
        age = CopyAge(self._session, market, trade.side, closed.forming, trade.time)
        entry = Entry(market, terms.spec, signal, age, program)
        if skip := self._refusal(entry):
            trader.skip(entry, skip)
            return True
        return trader.trade(entry, pricer.quote, closed.forming)

    def _left_out(self) -> list[list[str | int]]:
        return self._journal.note(self._left_out_note) or []

    def _leave_out(self, position_id: int, why: str) -> None:
        """Note it, or a restart might score it after all, with what has been learned since."""
        entries = [*self._left_out(), [self.shadows.view.account, position_id]]
        self._journal.set_note(self._left_out_note, entries[-_LEFT_OUT_KEPT:])
        message = f"{self.market.name}: the program's #{position_id} is left out, as {why}."
        self._logs.info("entry_skipped", message, program_position=position_id)

    def _refusal(self, entry: Entry) -> Skip | None:
        """Say why the program's own doings forbid a copy, at its first attempt or a later one."""
        if skip := self._following.refusal(self.market):
            return skip
        held = entry.program
        is_whole = held and self.shadows.view.is_whole(held.position_id, held.lots)
        return None if is_whole else entry.age.lateness(self._session.clock.now) or _ALREADY_CLOSED
