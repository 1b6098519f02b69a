"""Each signal with all that came of it: its position, its label and its shadow trade."""

from bisect import bisect_right
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from bot.journal.records import HISTORY, LabelRecord, OrderRecord, OrderState, SignalRecord
from bot.market.symbols import Side
from bot.report.snapshot import Record
from bot.strategy.shadow import Tape


class Fate(StrEnum):
    HISTORY = "pre-training"
    COLD = "cold start"
    REFUSED = "refused"
    SKIPPED = "passed, not traded"
    TAKEN = "taken"


_BY_REASON = {HISTORY: Fate.HISTORY, "warming_up": Fate.COLD, "below_threshold": Fate.REFUSED}


class Shadow(NamedTuple):
    entry: float
    r: float | None  # None while it is open


@dataclass(frozen=True)
class Case:
    signal: SignalRecord
    label: LabelRecord | None
    order: OrderRecord | None  # the last attempt
    shadow: Shadow | None  # of a signal that got a position, if its bars are still kept

    @property
    def fate(self) -> Fate:
        if self.order and self.order.position_id is not None:
            return Fate.TAKEN
        return _BY_REASON.get(self.signal.reason, Fate.SKIPPED)

    @property
    def is_judged(self) -> bool:
        """Whether the gate passed or refused it on its merits, with the bot running."""
        return self.fate not in (Fate.HISTORY, Fate.COLD)

    @property
    def real_r(self) -> float | None:
        return self.order.r if self.order else None

    @property
    def shadow_r(self) -> float | None:
        if self.label and self.label.source == "shadow":
            return self.label.r
        return self.shadow.r if self.shadow else None

    @property
    def like_r(self) -> float | None:
        """The result to compare signals by: the shadow trade's, which traded ones have too."""
        if self.ended is None:
            return None
        return self.real_r if self.shadow_r is None else self.shadow_r

    @property
    def ended(self) -> int | None:
        if self.order and self.order.exit_time is not None:
            return self.order.exit_time
        return self.label.exit_time if self.label else None

    @property
    def ending(self) -> str:
        """How its position stands, or why it has none."""
        if self.order is None:
            return self.signal.reason.replace("_", " ")
        if self.order.is_unsettled:
            return "order unsettled"
        if self.order.state is OrderState.FAILED:
            return "order failed"
        return self.order.exit_reason or "open"


def cases_of(record: Record) -> list[Case]:
    """Return a case for each signal, oldest first."""
    labels = {label.signal: label for label in record.labels}
    orders = {order.signal: order for order in record.orders}

    @cache
    def tape(digits: int, spread_points: float | None) -> Tape:
        return Tape(record.bars, 10.0**-digits, spread_points)

    cases = []
    for signal in record.signals:
        label, order, shadow = labels.get(signal.id), orders.get(signal.id), None
        if order and order.position_id is not None:
            market = record.settings[label.start] if label else record.market
            shadow = _shadow(signal, tape(signal.plan.digits, market.costs.spread_points))
        cases.append(Case(signal, label, order, shadow))
    return cases


def _shadow(signal: SignalRecord, tape: Tape) -> Shadow | None:
    index = bisect_right(tape.time, signal.bar_time)
    if not 0 < index < len(tape.time) or tape.time[index - 1] != signal.bar_time:
        return None
    outcome = tape.follow(signal.plan, index)
    entry = tape.open[index] + (signal.side is Side.BUY) * tape.spread[index]
    return Shadow(entry, outcome.r if outcome else None)
