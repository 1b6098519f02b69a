"""Finished trades, real and shadow, and the one place where a model learns from them."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bot.decision.planning import label_for
from bot.journal.records import HISTORY, OrderRecord, SignalRecord
from bot.live.context import Context
from bot.live.model import Model
from bot.market.bars import Bars
from bot.market.timeframes import iso
from bot.strategy.shadow import Tape


class Result(NamedTuple):
    signal: SignalRecord
    exit_time: int
    r: float
    order: OrderRecord | None = None  # None for a shadow trade


def position_results(context: Context, orders: Iterable[OrderRecord]) -> list[Result]:
    return [
        Result(context.journal.signal(order.signal), order.exit_time, order.r, order)
        for order in orders
        if order.exit_time is not None and order.r is not None
    ]


def shadow_results(model: Model, signals: Sequence[SignalRecord], bars: Bars) -> list[Result]:
    """Follow each signal through closed `bars`, which must reach back to it."""
    if not signals:
        return []
    first = bars["time"].searchsorted(min(signal.bar_time for signal in signals))
    tape = Tape(bars[first:], 10.0 ** -signals[0].plan.digits, model.market.costs.spread_points)
    outcomes = ((s, tape.follow(s.plan, bisect_right(tape.time, s.bar_time))) for s in signals)
    return [Result(signal, tape.time[end.exit_index], end.r) for signal, end in outcomes if end]


def learn(context: Context, model: Model, result: Result) -> None:
    """Journal the label, then learn it: a crash between the two is made good at start-up."""
    signal, order = result.signal, result.order
    label, source = label_for(model.market, result.r), "deals" if order else "shadow"
    record = model.next_label(signal.id, label, source, result.r, result.exit_time)
    with context.journal.transaction():
        context.journal.add_label(record)
        if signal.reason != HISTORY:
            context.trade_event(
                "labelled",
                signal,
                features=signal.features,
                probability=signal.probability,
                taken=order is not None,
                source=source,
                position_id=order and order.position_id,
                label=label,
                profit=order and order.profit,
                r=result.r,
                exit_time=iso(result.exit_time),
                exit_reason=order and order.exit_reason,
                learning_rate=model.learner.learning_rate,
                labels=record.number,
            )
    model.catch_up(context.journal)
