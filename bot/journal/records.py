"""The rows of the journal. Times are server times."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from bot.config.market import Market
from bot.fills.plans import Plans
from bot.journal.stored_settings import from_stored, to_stored
from bot.learning.online_filter import Candidate
from bot.market.symbols import Side

ACCEPTED = "accepted"
HISTORY = "history"


@dataclass(frozen=True, slots=True)
class ModelRecord:
    id: str
    last_bar: int  # every signal up to this bar is in the journal


@dataclass(frozen=True, slots=True)
class StartRecord:
    """A state that a model grew from. It gains one when it is reset or its settings change."""

    model: str
    number: int
    labels: int
    market: Annotated[Market, PlainValidator(from_stored), PlainSerializer(to_stored)]
    learner: dict[str, Any]


@dataclass(frozen=True, slots=True)
class BarrierRecord:
    """The stop, target and time limit of the `triple_barrier` label."""

    to_stop: float
    to_target: float
    bars: int


@dataclass(frozen=True, slots=True)
class PlanRecord:
    """A row of `Plans`. Distances and costs are price moves."""

    side: Side
    to_stop: float
    to_target: float | None
    tick_size: float
    digits: int
    commission: float
    slippage: float
    swap: float
    triple_swap_day: int
    barrier: BarrierRecord | None
    nights: float = 0.0  # version 0.1.0 stored neither this nor `seen`
    seen: tuple[float, float] | None = None  # the bid and ask at which a running bot could enter
    level: float | None = None
    is_breakout: bool = False
    stop_level: float | None = None
    target_level: float | None = None
    to_trail: float | None = None
    to_break_even: float | None = None
    max_bars: int = 0


# The fields of a stored plan that are columns of `Plans` under the same name.
_SAME: dict[str, Any] = {
    **dict.fromkeys(("to_stop", "to_target", "to_trail", "to_break_even", "tick_size"), float),
    **dict.fromkeys(("commission", "slippage", "swap", "nights"), float),
    **dict.fromkeys(("level", "stop_level", "target_level"), float),
    **dict.fromkeys(("digits", "triple_swap_day", "max_bars"), np.int64),
    "is_breakout": np.bool_,
}


def plan_records(plans: Plans) -> list[PlanRecord]:
    """Return each row in the form that is stored."""

    def record(row: int) -> PlanRecord:
        same = {name: getattr(plans, name).item(row) for name in _SAME}
        same |= {name: None for name, value in same.items() if math.isnan(value)}
        levels = plans.barrier_stop.item(row), plans.barrier_target.item(row)
        bars = plans.barrier_bars.item(row)
        bid, ask = plans.seen_bid.item(row), plans.seen_ask.item(row)
        return PlanRecord(
            side=Side(plans.side.item(row)),
            barrier=BarrierRecord(*levels, bars) if bars else None,
            seen=None if math.isnan(bid) else (bid, ask),
            **same,
        )

    return [record(row) for row in range(len(plans))]


def as_plans(records: Iterable[PlanRecord]) -> Plans:
    """Return stored plans as columns, of any number of rows."""
    plans = list(records)
    barriers = [plan.barrier or BarrierRecord(math.nan, math.nan, 0) for plan in plans]
    seen = [plan.seen or (math.nan, math.nan) for plan in plans]
    return Plans(
        side=np.array([plan.side for plan in plans], np.int8),
        **{name: np.array([getattr(p, name) for p in plans], kind) for name, kind in _SAME.items()},
        barrier_stop=np.array([barrier.to_stop for barrier in barriers], float),
        barrier_target=np.array([barrier.to_target for barrier in barriers], float),
        barrier_bars=np.array([barrier.bars for barrier in barriers], np.int64),
        seen_bid=np.array([bid for bid, _ in seen], float),
        seen_ask=np.array([ask for _, ask in seen], float),
    )


@dataclass(frozen=True, slots=True)
class SignalRecord:
    """`reason` is `ACCEPTED`, `HISTORY` if it was met in pre-training, or why it was skipped."""

    id: str
    model: str
    symbol: str
    timeframe: str
    bar_time: int
    side: Side
    atr: float
    features: dict[str, float]
    probability: float
    expected_r: float | None
    threshold: float
    reason: str
    detail: str
    plan: PlanRecord
    pending: bool = True  # still to be labelled
    break_even: float = 0.0  # these three are as in `Candidate`
    cost_r: float = 0.0
    overlap: int = 0
    program_position: int = 0  # the Expert Advisor's position, if its entry was the signal

    @property
    def candidate(self) -> Candidate:
        return Candidate([*self.features.values()], self.break_even, self.cost_r, self.overlap)

    @property
    def opinion(self) -> dict[str, Any]:
        """What the model saw and said, as the trade log gives it."""
        expected = {} if self.expected_r is None else {"expected_r": self.expected_r}
        told = {"cost_r": self.cost_r, "overlap": self.overlap}
        return {"features": self.features, "probability": self.probability, **expected, **told}


@dataclass(frozen=True, slots=True)
class ProgramPosition:
    """An Expert Advisor's position. Its first stop and target are in its signal's plan."""

    signal: str
    model: str
    account: str
    position_id: int
    time: int
    lots: float
    price: float
    loosened_stop: bool = False
    exit_time: int | None = None
    profit: float | None = None  # these two stay None if its deals were never seen
    r: float | None = None  # after costs, with the copy's stop distance as 1 R


class OrderState(StrEnum):
    SENT = "sent"  # or about to be; nothing is known of its fate
    ACCEPTED = "accepted"  # the server says it filled; the position has not been seen yet
    OPEN = "open"
    CLOSED = "closed"  # and waiting to be learned
    LABELLED = "labelled"
    FAILED = "failed"  # it opened nothing
    VOID = "void"  # its position's deals do not tell the result of the bot's own trade


@dataclass(frozen=True, slots=True)
class OrderRecord:
    """An intent to open a position, and then all that became of it."""

    signal: str
    attempt: int
    model: str
    account: str
    symbol: str
    timeframe: str
    bar_time: int
    side: Side
    magic: int
    time: int  # of the quote it was priced on
    lots: float
    price: float
    stop: float
    target: float  # 0 is none
    lot_value: float
    planned_loss: float
    state: OrderState = OrderState.SENT
    retcode: int | None = None
    ticket: int | None = None
    position_id: int | None = None
    filled_lots: float | None = None
    filled_price: float | None = None
    exit_time: int | None = None
    exit_reason: str | None = None
    profit: float | None = None
    commission: float | None = None
    r: float | None = None
    stop_now: float | None = None  # where the broker was last seen to have it, once it has moved
    stop_reason: str | None = None
    rule_stop: float | None = None  # where the trade's rules want it, once they have moved it
    rule_reason: str | None = None
    close_reason: str | None = None  # set once its rules want it closed
    program_position: int = 0  # the one that it copies
    rule_target: float | None = None  # once that position's target has moved; 0 is none
    rule_lots: float | None = None  # what is to be left, once part of that position has closed

    @property
    def instructions(self) -> dict[str, Any]:
        keys = ("rule_stop", "rule_reason", "close_reason", "rule_target", "rule_lots")
        return {key: getattr(self, key) for key in keys}

    @property
    def tightest_stop(self) -> float:
        """The tighter of its first stop and the one last seen at the broker."""
        return (max if self.side is Side.BUY else min)(self.stop, self.stop_now or self.stop)

    @property
    def stop_due(self) -> float | None:
        """The stop that its rules ask for, if the broker was last seen with a looser one."""
        is_due = self.side.is_tighter(self.rule_stop, self.stop_now or self.stop)
        return self.rule_stop if is_due else None

    @property
    def target_wanted(self) -> float:
        """Its first target, until its rules move that. 0 is none."""
        return self.target if self.rule_target is None else self.rule_target

    @property
    def is_unsettled(self) -> bool:
        return self.state in (OrderState.SENT, OrderState.ACCEPTED)

    @property
    def ending(self) -> tuple[int, float]:
        """The exit time and result in R of a position that has closed."""
        if self.exit_time is None or self.r is None:
            raise ValueError(f"the position of {self.signal} has not closed")
        return self.exit_time, self.r


@dataclass(frozen=True, slots=True)
class StopMove:
    signal: str
    time: int
    stop: float
    reason: str


@dataclass(frozen=True, slots=True)
class LabelRecord:
    model: str
    start: int
    number: int  # the model's count of labels once this one is learned
    signal: str
    label: float
    source: str  # deals or shadow
    r: float
    exit_time: int  # of the trade, or of the `triple_barrier` label's own if that was later
