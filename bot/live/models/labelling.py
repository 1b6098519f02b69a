"""Finds the trades that have ended, real and shadow, and has the model learn them in order."""

from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

from bot.decision.labels import label_from_result, label_trade
from bot.execution.trade_events import add_trade_event
from bot.fills.shadow import Tape
from bot.journal.records import HISTORY, OrderRecord, SignalRecord
from bot.live.feed.closed_bars import History
from bot.live.feed.recent_costs import RecentCosts
from bot.live.models.health import check_health
from bot.live.models.model import Model
from bot.live.models.store import ModelStore
from bot.market.timeframes import iso

_Trade = tuple[SignalRecord, OrderRecord | None]  # with its closed position, unless it is a shadow


class EndedTrade(NamedTuple):
    signal: SignalRecord
    order: OrderRecord | None
    exit_time: int
    r: float
    label: float
    known_at: int  # later than the exit if the label's own barriers took longer


class Labeller:
    """It lasts for one poll. What it has not learned by then is found again at the next."""

    def __init__(self, store: ModelStore, model: Model, closed_orders: list[OrderRecord]) -> None:
        self._store, self._journal, self._model = store, store.journal, model
        self._ended: list[EndedTrade] = []
        self._on_bars: list[_Trade] = []  # those whose label only the bars can tell
        for order in closed_orders:
            if order.model != model.start.model:
                continue
            signal, (time, r) = self._journal.signal(order.signal), order.ending
            if signal.plan.barrier is None:
                label = label_from_result(model.market, r).value
                self._ended.append(EndedTrade(signal, order, time, r, label, known_at=time))
            else:
                self._on_bars.append((signal, order))

    @cached_property
    def _open_trades(self) -> list[_Trade]:
        shadows = self._journal.shadowed_signals(self._model.start.model)
        return [*((signal, None) for signal in shadows), *self._on_bars]

    def oldest_bar_needed(self) -> int:
        return min([self._model.last_bar, *(signal.bar_time for signal, _ in self._open_trades)])

    def follow_open_trades(self, history: History, costs: RecentCosts) -> None:
        """Find the trades that end on these bars, and drop any whose bars are gone for good."""
        for signal, _ in self._open_trades:
            if signal.bar_time < history.oldest and history.is_capped:
                self._journal.end_signal(signal.id)
                message = f"{signal.id} gets no label: the terminal no longer has its bars."
                self._store.logs.warning("shadow_dropped", message, signal_id=signal.id)
        trades = [trade for trade in self._open_trades if trade[0].bar_time >= history.oldest]
        since = min([self._model.last_bar + 1, *(signal.bar_time for signal, _ in trades)])
        self._bars, self._costs = history.bars[history.bars["time"].searchsorted(since) :], costs
        times = self._bars["time"].tolist() or [history.forming]
        costs.measure(times[0], times[-1], history.forming)
        for signal, order in trades:
            self.follow(signal, order)

    @cached_property
    def _tape(self) -> Tape:
        return self._costs.tape(self._bars)

    def follow(self, signal: SignalRecord, order: OrderRecord | None = None) -> None:
        """Follow one more trade on those bars."""
        if ended := follow_trade(self._model, self._tape, signal, order):
            self._ended.append(ended)

    def learn_before(self, moment: int) -> None:
        """Learn the trades that ended before the bar that opens at `moment`."""

        def exit_bar_then_signal_bar(trade: EndedTrade) -> tuple[int, int]:
            exit_bar = (trade.known_at - moment) // self._model.market.timeframe.seconds
            return exit_bar, trade.signal.bar_time

        due = [trade for trade in self._ended if trade.known_at < moment]
        for trade in sorted(due, key=exit_bar_then_signal_bar):
            self._learn(trade)
            self._ended.remove(trade)

    def _learn(self, trade: EndedTrade) -> None:
        """Journal the label, then learn it: a crash between the two is made good at start-up."""
        signal, order, exit_time, r, label, known_at = trade
        model, journal, source = self._model, self._journal, "deals" if order else "shadow"
        check_health(self._store, model)
        record = model.next_label(signal.id, label, source, r, known_at)
        with journal.transaction():
            journal.add_label(record)
            if signal.reason != HISTORY:
                add_trade_event(
                    journal,
                    self._store.logs,
                    "labelled",
                    signal,
                    **signal.opinion,
                    taken=order is not None,
                    source=source,
                    position_id=order and order.position_id,
                    label=label,
                    profit=order and order.profit,
                    r=r,
                    exit_time=iso(exit_time),
                    exit_reason=order and order.exit_reason,
                    learning_rate=model.learner.learning_rate,
                    labels=record.number,
                )
        model.learn(signal, label)
        if model.market.model.reset_on_alarm:  # otherwise it can wait until the orders are out
            check_health(self._store, model)


def follow_trade(
    model: Model, tape: Tape, signal: SignalRecord, order: OrderRecord | None
) -> EndedTrade | None:
    """Return how a trade ends on `tape`, whose bars must reach back to it, if it does."""
    entry_index = bisect_right(tape.time, signal.bar_time)
    if order:
        exit_time, r = order.ending
    elif outcome := tape.follow(signal.plan, entry_index):
        exit_time, r = tape.time[outcome.exit_index], outcome.r
    else:
        return None
    label = label_trade(model.market, r, signal.plan, tape, entry_index)
    if label is None:
        return None
    decided = exit_time if label.known_at is None else tape.time[label.known_at]
    return EndedTrade(signal, order, exit_time, r, label.value, max(exit_time, decided))
