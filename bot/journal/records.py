"""The rows of the journal. Times are server times."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from enum import StrEnum
from math import nan
from typing import Any

import numpy as np

from bot.config.market import Market
from bot.fills.plans import Plans
from bot.fills.shadow import Barrier, Plan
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
    settings: Any
    learner: dict[str, Any]

    @property
    def market(self) -> Market:
        return Market.model_validate(self.settings)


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
    plan: Plan
    pending: bool = True  # still to be labelled

    @property
    def opinion(self) -> dict[str, Any]:
        """What the model saw and said, as the trade log gives it."""
        expected = {} if self.expected_r is None else {"expected_r": self.expected_r}
        return {"features": self.features, "probability": self.probability, **expected}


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
    target: float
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
class LabelRecord:
    model: str
    start: int
    number: int  # the model's count of labels once this one is learned
    signal: str
    label: float
    source: str  # deals or shadow
    r: float
    exit_time: int  # of the trade, or of the `triple_barrier` label's own if that was later


def plan_records(plans: Plans) -> list[Plan]:
    """Return each row of `plans` in the form that is stored. None has seen a quote yet."""
    records = []
    for values in zip(*(column.tolist() for column in vars(plans).values()), strict=True):
        row = dict(zip(vars(plans), values, strict=True))
        barrier = Barrier(*map(row.pop, ("barrier_stop", "barrier_target", "barrier_bars")))
        side, _, _ = map(row.pop, ("side", "seen_bid", "seen_ask"))
        records.append(Plan(Side(side), **row, barrier=barrier if barrier.bars else None))
    return records


def as_plans(records: Iterable[Plan]) -> Plans:
    """Return stored plans as the rows of one table."""
    rows = [
        (
            *(p.side, p.to_stop, p.to_target, p.tick_size, p.digits, p.commission, p.slippage),
            *(p.swap, p.triple_swap_day, p.nights),
            *(astuple(p.barrier) if p.barrier else (nan, nan, 0)),
            *(p.seen or (nan, nan)),
        )
        for p in records
    ]
    return Plans(*(np.array([row[at] for row in rows]) for at in range(len(fields(Plans)))))
