"""The rows of the journal. Times are server times."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from bot.config.market import Market
from bot.fills.shadow import Plan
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
