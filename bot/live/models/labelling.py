"""Finished trades, real and shadow, and the one place where a model learns from them."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

from bot.decision.labels import label_from_result, label_trade
from bot.execution.context import Context
from bot.fills.shadow import Tape
from bot.journal.records import HISTORY, OrderRecord, SignalRecord
from bot.live.models.model import Model
from bot.live.models.recovery import reset_model
from bot.market.timeframes import iso

HEALTH_EVERY = 10


class Unlabelled(NamedTuple):
    signal: SignalRecord
    order: OrderRecord | None = None  # its closed position, or None for a shadow trade

    @property
    def needs_bars(self) -> bool:
        return self.order is None or self.signal.plan.barrier is not None


class Result(NamedTuple):
    signal: SignalRecord
    order: OrderRecord | None
    exit_time: int
    r: float
    label: float
    known_at: int  # later than the exit if the label's own barriers took longer


def results_from_deals(model: Model, trades: Sequence[Unlabelled]) -> list[Result]:
    endings = ((signal, order, *order.ending) for signal, order in trades if order)
    return [
        Result(signal, order, time, r, label_from_result(model.market, r).value, known_at=time)
        for signal, order, time, r in endings
    ]


def results_from_bars(model: Model, trades: Sequence[Unlabelled], tape: Tape) -> list[Result]:
    """Return the trades that are decided on `tape`, whose closed bars must reach back to them."""
    results = []
    for signal, order in trades:
        entry_index = bisect_right(tape.time, signal.bar_time)
        if order:
            exit_time, r = order.ending
        elif outcome := tape.follow(signal.plan, entry_index):
            exit_time, r = tape.time[outcome.exit_index], outcome.r
        else:
            continue
        if label := label_trade(model.market, r, signal.plan, tape, entry_index):
            decided = exit_time if label.known_at is None else tape.time[label.known_at]
            results.append(
                Result(signal, order, exit_time, r, label.value, max(exit_time, decided))
            )
    return results


def learn(context: Context, model: Model, result: Result) -> None:
    """Journal the label, then learn it: a crash between the two is made good at start-up."""
    signal, order, exit_time, r, label, known_at = result
    check_health(context, model)
    source = "deals" if order else "shadow"
    record = model.next_label(signal.id, label, source, r, known_at)
    with context.journal.transaction():
        context.journal.add_label(record)
        if signal.reason != HISTORY:
            context.trade_event(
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
        check_health(context, model)


def check_health(context: Context, model: Model) -> None:
    """Judge the model, once after each label."""
    if model.is_checked:
        return
    model.is_checked = True
    market, health = model.market, model.health()
    fields = {"symbol": market.symbol, "timeframe": market.timeframe, **asdict(health)}
    fields |= model.beliefs() | {"window": health.labels, "labels": model.labels}
    if health.alarm_began:
        message = (
            f"{market.name}: the model has scored losers above winners for too long to be chance."
        )
        context.logs.warning("model_alarm", message, **fields)
    elif model.labels % HEALTH_EVERY == 0 and health.separation is not None:
        message = (
            f"{market.name}: over the last {health.labels} labels, separation "
            f"{health.separation:+.3f}, log-loss {health.log_loss:.3f} against "
            f"{health.base_rate_log_loss:.3f} for a constant."
        )
        context.logs.info("model_health", message, **fields)
    if health.alarm and market.model.reset_on_alarm:
        reset_model(context, model, "model.reset_on_alarm is set")
