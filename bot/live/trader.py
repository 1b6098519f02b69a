"""One market, bar by bar: learn what has closed, then weigh the bar's signal."""

from collections.abc import Sequence
from dataclasses import replace
from time import monotonic

from bot.config.market import Market
from bot.decision.planning import check_costs, consult, plan_trade
from bot.execution.context import Context
from bot.execution.entries import Chance, Entries
from bot.execution.pricing import current_terms
from bot.journal.records import ACCEPTED, OrderRecord
from bot.learning.gate import Skip
from bot.live.closed_bars import Closed, ClosedBars
from bot.live.models.labelling import (
    Result,
    Unlabelled,
    learn,
    results_from_bars,
    results_from_deals,
)
from bot.live.models.model import Model
from bot.live.models.pretraining import signal_record
from bot.live.recent_costs import RecentCosts
from bot.market.account import Account
from bot.market.bars import BarRow, Bars
from bot.market.symbols import Quote
from bot.market.timeframes import iso
from bot.strategy.functions import FunctionError, NoValueError
from bot.strategy.signals import Signal, Strategy

BARS_PER_POLL = 500  # a long catch-up is spread out, so that open positions stay watched
SECONDS_PER_POLL = 2.0  # likewise, as a user's function may be slow
NANS_THAT_ARE_A_FAULT = 3  # skipped bars, with no value in between


class Trader:
    """With no `entries`, the model is no longer in the settings and only finishes its labels.

    `strategy` is that of the settings in use: a model's stored ones hold no code.
    """

    def __init__(
        self,
        context: Context,
        model: Model,
        strategy: Strategy,
        history: ClosedBars,
        costs: RecentCosts,
        entries: Entries | None,
    ) -> None:
        self._context, self.model, self._history, self._entries = context, model, history, entries
        self._strategy, self._costs = strategy, costs
        self.is_failing = False  # a user's function has failed, and has not worked since
        self._skipped = 0  # bars since it last worked
        self._caught_up_to: int | None = None
        self._retry: Chance | None = None
        self._shut_until = -float("inf")  # server time until which a signal waits for the open
        self.handled: list[BarRow] = []  # bars that are done with, but not yet recorded

    @property
    def market(self) -> Market:
        return self.model.market

    @property
    def _awaits_the_open(self) -> bool:
        return self._context.session.clock.now < self._shut_until

    def poll(self, account: Account, quote: Quote, closed_orders: Sequence[OrderRecord]) -> bool:
        """Return whether the market is up to date."""
        if self._awaits_the_open:
            return True
        forming = self._history.forming()
        ends = forming + self.market.timeframe.seconds
        is_fresh = quote.time < ends
        if not is_fresh and forming != self._caught_up_to:
            return False
        journal = self._context.journal
        self._costs.see(quote)
        finished = [Unlabelled(journal.signal(order.signal), order) for order in closed_orders]
        results = results_from_deals(self.model, [t for t in finished if not t.needs_bars])
        if not (is_idle := forming == self._caught_up_to):
            self._retry = None
            trades = [Unlabelled(s) for s in journal.shadowed_signals(self.market.model_id)]
            trades += [trade for trade in finished if trade.needs_bars]
            oldest = min([self.model.last_bar, *(trade.signal.bar_time for trade in trades)])
            closed = self._history.since(oldest, forming)
            if not closed or not self._catch_up(account, quote, closed, trades, results):
                return self._awaits_the_open
        self._learn_before(ends, results)
        self._try_again()
        if is_idle:
            self._costs.prepare(forming)
        return is_fresh

    def _catch_up(
        self,
        account: Account,
        quote: Quote,
        closed: Closed,
        trades: list[Unlabelled],
        results: list[Result],
    ) -> bool:
        """Handle the bars that have closed since the last one. Return whether all are done."""
        model = self.model
        if closed.oldest > model.last_bar + 1:
            message = (
                f"{self.market.name}: the terminal's bars start at {iso(closed.oldest)}, after the "
                "last one handled. Signals in between are missed."
            )
            self._context.logs.trouble("bars_missing", self.market.name, message)
        else:
            self._context.logs.trouble_over("bars_missing", self.market.name)
        first = int(closed.bars["time"].searchsorted(model.last_bar, "right"))
        bars = closed.bars[: first + BARS_PER_POLL]
        trades = self._within_reach(trades, closed)
        since = min([model.last_bar + 1, *(trade.signal.bar_time for trade in trades)])
        followed = bars[bars["time"].searchsorted(since) :]
        times = followed["time"][[0, -1]].tolist() if len(followed) else [closed.forming] * 2
        self._costs.measure(times[0], times[-1], closed.forming)
        if trades:
            results += results_from_bars(model, trades, self._costs.tape(followed))
        until = monotonic() + SECONDS_PER_POLL
        try:
            for index in range(first, len(bars)):
                if self._strategy.functions and index > first and monotonic() > until:
                    return False
                opens = int(closed.next_opens[index])
                self._learn_before(opens, results)
                if self._entries and (signal := self._signal(bars[: index + 1])):
                    chance = self._score(signal, float(bars["close"][index]), opens, account, quote)
                    if not self._decide(self._entries, chance, quote, closed.forming):
                        return False
                    if index + 1 < len(bars):
                        tape = self._costs.tape(followed)
                        results += results_from_bars(model, [Unlabelled(chance.signal)], tape)
                model.last_bar = int(bars["time"][index])
        finally:
            done = bars["time"].searchsorted(model.last_bar, "right")
            self.handled += bars[first:done].tolist()
        if len(bars) == len(closed.bars):
            self._caught_up_to = closed.forming
        return len(bars) == len(closed.bars)

    def _signal(self, bars: Bars) -> Signal | None:
        """A function's failure costs that bar's signal, and warns once until all work again."""
        logs, name = self._context.logs, self.market.name
        try:
            signal = self._strategy.latest(bars)
        except FunctionError as error:
            self._skipped += 1
            is_fault = not isinstance(error, NoValueError) or self._skipped >= NANS_THAT_ARE_A_FAULT
            if self._skipped == 1:
                message = f"{name}: {error} Its signals are skipped while that lasts."
                logs.trouble("function_failed", name, message)
            self.is_failing, bar_time = self.is_failing or is_fault, iso(bars["time"][-1])
            logs.info("bar_skipped", f"{name}: no signal, as {error}", bar_time=bar_time)
            return None
        if self._skipped and (signal or self._strategy.has_values(bars)):
            self.is_failing, self._skipped = False, 0
            logs.trouble_over("function_failed", name, f"{name} gives signals again.")
        return signal

    def _within_reach(self, trades: list[Unlabelled], closed: Closed) -> list[Unlabelled]:
        oldest = closed.oldest
        for signal, _ in trades:
            if signal.bar_time < oldest and closed.is_capped:
                self._context.journal.end_signal(signal.id)
                message = f"{signal.id} gets no label: the terminal no longer has its bars."
                self._context.logs.warning("shadow_dropped", message, signal_id=signal.id)
        return [trade for trade in trades if trade.signal.bar_time >= oldest]

    def _learn_before(self, moment: int, results: list[Result]) -> None:
        """Learn, and remove, the results that ended before the bar opening at `moment`."""

        def exit_bar_then_signal_bar(result: Result) -> tuple[int, int]:
            exit_bar = (result.known_at - moment) // self.market.timeframe.seconds
            return exit_bar, result.signal.bar_time

        due = [result for result in results if result.known_at < moment]
        for result in sorted(due, key=exit_bar_then_signal_bar):
            learn(self._context, self.model, result)
            results.remove(result)

    def _score(
        self, signal: Signal, price: float, opens: int, account: Account, quote: Quote
    ) -> Chance:
        context, market, model = self._context, self.market, self.model
        terms = current_terms(context.broker, context.journal, market, account, quote)
        check_costs(market, terms, quote.bid)
        plan = plan_trade(market, terms, signal, price, self._costs.weekly_bars(signal.bar_time))
        opinion = consult(market, model.learner, model.labels, signal, plan)
        record = signal_record(market, signal, plan, opinion, opinion.refusal or Skip(ACCEPTED, ""))
        return Chance(market, terms, record, opens)

    def _decide(self, entries: Entries, chance: Chance, quote: Quote, forming: int) -> bool:
        """Journal the signal and trade it if allowed. False means: ask again at the next poll."""
        context, signal, verdict = self._context, chance.signal, None
        late = entries.lateness(chance, quote, forming)
        if not late and (shut_until := entries.shut_until(chance, quote)):
            self._shut_until = shut_until  # nobody can trade at this quote, so it decides nothing
            return False
        if not late and quote.time >= chance.opens and _is_charged(chance, quote):
            signal = replace(signal, plan=replace(signal.plan, seen=(quote.bid, quote.ask)))
        if signal.reason == ACCEPTED:
            if not late and not context.session.clock.is_live:
                return False
            verdict = late or entries.prepare(chance)
        if isinstance(verdict, Skip):
            signal = replace(signal, reason=verdict.reason, detail=verdict.detail)
        with context.journal.transaction():
            context.journal.add_signal(signal)
            context.journal.set_last_bar(signal.model, signal.bar_time)
            if isinstance(verdict, OrderRecord):
                context.journal.add_order(verdict)
            context.trade_event(
                "signal",
                signal,
                **signal.opinion,
                threshold=signal.threshold,
                taken=signal.reason == ACCEPTED,
                reason=signal.reason,
                detail=signal.detail,
            )
        self.model.last_bar = signal.bar_time
        if isinstance(verdict, OrderRecord):
            self._retry = entries.send(chance, verdict)
        return True

    def _try_again(self) -> None:
        """Repeat an order that was certainly not filled, priced and sized afresh."""
        context = self._context
        while self._entries and self._retry and self._entries.is_due(self._retry):
            chance = self._retry
            verdict = self._entries.prepare(chance)
            self._retry = None
            if isinstance(verdict, Skip):
                message = f"{self.market.name}: the order is not tried again ({verdict.detail})."
                context.logs.info(
                    "retry_dropped", message, signal_id=chance.signal.id, reason=verdict.reason
                )
                return
            context.journal.add_order(verdict)
            self._retry = self._entries.send(chance, verdict)


def _is_charged(chance: Chance, quote: Quote) -> bool:
    """Say whether a shadow trade pays this spread: not if the settings give a wider one, or 0."""
    usual = chance.market.costs.spread_points
    points = round((quote.ask - quote.bid) / chance.terms.spec.point, 6)
    return points >= 0 if usual is None else 0 < usual < points
