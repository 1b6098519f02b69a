"""Finds the trades that have ended, real and shadow, and has the model learn them in order."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bot.config.market import Market
from bot.decision.labels import label_from_r, logged_label, with_labels
from bot.execution.tracker import add_trade_event
from bot.fills.exits import find_exits
from bot.fills.outcomes import shadow_trades
from bot.fills.prices import Prices
from bot.journal.records import HISTORY, LabelRecord, OrderRecord, SignalRecord, as_plans
from bot.live.feed.closed_bars import History
from bot.live.feed.recent_costs import RecentCosts
from bot.live.models.model import Model
from bot.live.models.store import ModelStore
from bot.market.timeframes import iso

HEALTH_EVERY = 10

Trade = tuple[SignalRecord, OrderRecord | None]  # with its closed position, unless it is a shadow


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
        self._on_bars: list[Trade] = []  # those whose label only the bars can tell
        for order in closed_orders:
            if order.model != model.start.model:
                continue
            signal, (time, r) = self._journal.signal(order.signal), order.ending
            if signal.plan.barrier is None:
                label = label_from_r(model.market, r)
                self._ended.append(EndedTrade(signal, order, time, r, label, known_at=time))
            else:
                self._on_bars.append((signal, order))

    @cached_property
    def _open_trades(self) -> list[Trade]:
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
        self.follow(trades)

    def follow(self, trades: Sequence[Trade]) -> None:
        """Find which of some more trades end on the same bars."""
        if trades and len(self._bars):
            self._ended += follow_trades(self._model.market, self._prices, trades)

    @cached_property
    def _prices(self) -> Prices:
        return self._costs.prices(self._bars)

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
        start, number = model.start.number, model.labels + 1
        record = LabelRecord(signal.model, start, number, signal.id, label, source, r, known_at)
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
                    label=logged_label(model.market, label),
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


def follow_trades(market: Market, prices: Prices, trades: Sequence[Trade]) -> list[EndedTrade]:
    """Return the trades whose labels are decided on `prices`, which must reach back to them."""
    plans = as_plans(signal.plan for signal, _ in trades)
    entry_bar = prices.time.searchsorted([signal.bar_time for signal, _ in trades], "right")
    exits = find_exits(prices, prices.enter(plans, entry_bar), entry_bar)
    if not (exits.is_closed.any() or any(order for _, order in trades)):
        return []  # as on most bars, and it spares most of the work
    found = shadow_trades(prices, plans, entry_bar)
    for row, (_, order) in enumerate(trades):
        if order:
            found.exit_time[row], found.r[row] = order.ending
    found = with_labels(market, found, plans, prices, entry_bar)
    columns = (found.exit_time, found.r, found.label, found.known_time)
    return [
        EndedTrade(*trades[row], *(column[row].item() for column in columns))
        for row in np.flatnonzero(found.is_labelled).tolist()
    ]


def check_health(store: ModelStore, model: Model) -> None:
    """Judge the model, once after each label."""
    if model.is_checked:
        return
    model.is_checked = True
    market, health = model.market, model.filter.health()
    fields = market.log_fields | asdict(health) | model.filter.beliefs()
    fields |= {"window": health.labels, "labels": model.labels}
    if health.alarm_began:
        message = (
            f"{market.name}: the model has scored losers above winners for too long to be chance."
        )
        store.logs.warning("model_alarm", message, **fields)
    elif model.labels % HEALTH_EVERY == 0 and health.separation is not None:
        message = (
            f"{market.name}: over the last {health.labels} labels, separation "
            f"{health.separation:+.3f}, log-loss {health.log_loss:.3f} against "
            f"{health.base_rate_log_loss:.3f} for a constant."
        )
        store.logs.info("model_health", message, **fields)
    if health.alarm and market.model.reset_on_alarm:
        store.reset(model, "model.reset_on_alarm is set")
