"""One market's signals, from found to sent: plan, score, decide, journal, send."""

from dataclasses import dataclass, replace

import numpy as np

from bot.config.market import Market
from bot.decision.costs import known_costs, spreads_around
from bot.decision.labels import break_even_rates
from bot.decision.planning import check_costs, plan_trades
from bot.execution.entry import Entry, SignalAge
from bot.execution.executor import Executor
from bot.execution.pricing import Pricer
from bot.execution.session import Session
from bot.execution.tracker import add_trade_event
from bot.fills.plans import Plans
from bot.journal.records import ACCEPTED, OrderRecord, SignalRecord
from bot.learning.gate import Skip
from bot.learning.online_filter import Candidate
from bot.live.exits.positions import PositionExits
from bot.live.feed.closed_bars import History
from bot.live.feed.recent_costs import RecentCosts
from bot.live.models.model import Model, signal_records
from bot.live.models.store import ModelStore
from bot.market.account import Account
from bot.market.bars import Floats
from bot.market.symbols import Quote
from bot.strategy.signals import Signals

_EXIT_SECONDS = 10  # that an entry waits for a position on its symbol to close


@dataclass
class Trader:
    market: Market
    model: Model
    costs: RecentCosts
    session: Session
    store: ModelStore
    executor: Executor
    exits: PositionExits
    _age: SignalAge | None = None  # of the newest signal
    _shut_until: float = -float("inf")  # server time until which that waits for the open

    @property
    def awaits_the_open(self) -> bool:
        return self.session.clock.now < self._shut_until

    def score(
        self, signals: Signals, closed: History, index: int, account: Account, quote: Quote
    ) -> list[Entry]:
        """Plan one closed bar's signals at today's costs, and put each to the model and gate."""
        market, session, journal = self.market, self.session, self.store.journal
        bars, opens = closed.bars[index : index + 2], int(closed.next_opens[index])
        terms = Pricer(session.broker, journal, market, account, quote).terms()
        check_costs(market, terms, quote.bid)
        weekly_bars = self.costs.weekly_bars(signals.bar_time)
        plans = plan_trades(market, terms, signals, bars["close"][:1], weekly_bars)
        usual, opening = spreads_around(self.costs.prices(bars, closed.forming), np.array([0]))
        if len(bars) == 1 and _is_charged(market, terms.spec.point, quote):
            opening[:] = quote.ask - quote.bid
        records = self.judge(signals, plans, known_costs(market, plans, usual, opening))
        if self._age is None or self._age.opens != opens:
            self._age = SignalAge(session, market, records[0].side, opens)
        return [Entry(market, terms.spec, record, self._age) for record in records]

    def judge(self, signals: Signals, plans: Plans, cost_r: Floats) -> list[SignalRecord]:
        """Put planned signals to the model and the gate."""
        market, journal = self.market, self.store.journal
        told = [
            *map(
                Candidate,
                signals.features.tolist(),
                break_even_rates(market, plans).tolist(),
                cost_r.tolist(),
                [journal.unlabelled(market.model_id, side) for side in signals.side.tolist()],
            )
        ]
        opinions = map(self.model.filter.score, told)
        return list(signal_records(market, signals, plans, told, opinions, ACCEPTED))

    def trade(self, entry: Entry, quote: Quote, forming: int) -> bool:
        """Decide on a signal, journal it, then send its order. False means: ask at a later poll."""
        clock, signal, age = self.session.clock, entry.signal, entry.age
        decision: OrderRecord | Skip | None = age.check(quote, forming)
        if decision is None:
            if clock.is_live and age.is_still_shut(max(clock.now, quote.time), quote):
                self._shut_until = age.start  # nobody can trade at this quote: it decides nothing
                return False
            if quote.time >= age.opens and _is_charged(entry.market, entry.spec.point, quote):
                signal = replace(signal, plan=replace(signal.plan, seen=(quote.bid, quote.ask)))
            if signal.reason == ACCEPTED:
                if not clock.is_live or self._waits_for_an_exit(age):
                    return False
                decision = self.executor.builder.build(entry)
        if isinstance(decision, Skip):
            self.skip(replace(entry, signal=signal), decision)
        else:
            self._record(replace(entry, signal=signal), decision)
            if decision:
                self.executor.send(entry, decision)
        return True

    def skip(self, entry: Entry, why: Skip) -> None:
        """Journal a signal that is not traded. The gate's own refusal comes before `why`."""
        if (signal := entry.signal).reason == ACCEPTED:
            signal = replace(signal, reason=why.reason, detail=why.detail)
        self._record(replace(entry, signal=signal), None)

    def _waits_for_an_exit(self, age: SignalAge) -> bool:
        patience = min(_EXIT_SECONDS, self.market.risk.max_signal_age_seconds / 2)
        is_young = self.session.clock.now - age.start < patience
        return is_young and self.exits.are_under_way(self.market, age.opens)

    def _record(self, entry: Entry, order: OrderRecord | None) -> None:
        """Journal a signal and the intent to trade it together, before anything is sent."""
        journal, signal = self.store.journal, entry.signal
        with journal.transaction():
            journal.add_signal(signal)
            if entry.program:
                journal.add_program_position(entry.program)
            journal.set_last_bar(signal.model, max(signal.bar_time, self.model.last_bar))
            if order:
                journal.add_order(order)
            add_trade_event(
                journal,
                self.store.logs,
                "signal",
                signal,
                **signal.opinion,
                threshold=signal.threshold,
                taken=order is not None,
                reason=signal.reason,
                detail=signal.detail,
            )
        self.model.last_bar = max(signal.bar_time, self.model.last_bar)


def _is_charged(market: Market, point: float, quote: Quote) -> bool:
    """Say whether a shadow trade pays this spread: not if the settings give a wider one, or 0."""
    usual = market.costs.spread_points
    points = round((quote.ask - quote.bid) / point, 6)
    return points >= 0 if usual is None else 0 < usual < points
