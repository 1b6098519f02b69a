"""An account, its positions and its deals, as the broker reports them."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from bot.market.symbols import Side

LOT_SLACK = 1e-7  # rounding error in a sum of lots


@dataclass(frozen=True, slots=True)
class Account:
    """Money is in `currency`. `equity` leaves out credit, which is the broker's money."""

    login: int
    server: str
    kind: str
    currency: str
    netting: bool
    balance: float
    equity: float
    free_margin: float
    cannot_trade: str | None = None
    is_exchange: bool = False  # `balance` is then cash, which a purchase lowers and a sale raises
    is_fifo: bool = False  # a symbol's oldest position must close first

    @property
    def key(self) -> str:
        return f"{self.login}@{self.server}"

    @property
    def capital(self) -> float:
        """What risk is a percentage of."""
        return self.equity if self.is_exchange else min(self.balance, self.equity)


@dataclass(frozen=True, slots=True)
class Position:
    """`id` is for life and is on every deal; `ticket` goes in requests and can change."""

    id: int
    ticket: int
    symbol: str
    side: Side
    magic: int
    time: int
    lots: float
    price: float
    stop: float
    target: float
    current_price: float  # what it would close at


class DealKind(Enum):
    ENTRY = auto()
    EXIT = auto()
    REVERSAL = auto()  # netting: closes a position and opens the other way
    ROLLOVER = auto()  # either half of the broker closing and reopening a position
    CANCELLED = auto()
    TRANSFER = auto()  # deposit or withdrawal
    CHARGE = auto()  # any other change of balance: monthly commission, interest, dividends

    @property
    def is_trade(self) -> bool:
        return self in (DealKind.ENTRY, DealKind.EXIT, DealKind.REVERSAL, DealKind.ROLLOVER)


@dataclass(frozen=True, slots=True)
class Deal:
    """`net` is the deal's whole effect on the balance; `commission` is the part paid as fees."""

    ticket: int
    order: int
    position_id: int
    symbol: str
    kind: DealKind
    side: Side
    magic: int
    time: int
    lots: float
    price: float
    net: float
    commission: float
    price_gain: float  # the part that comes from the price
    reason: str
    # The position's levels at this deal, so an entry has the first ones. 0 is none; None, unknown.
    stop: float | None = None
    target: float | None = None


@dataclass(frozen=True, slots=True)
class WorkingOrder:
    """An order that the broker has accepted and not yet finished with."""

    ticket: int
    symbol: str
    side: Side
    magic: int
    time: int
    lots: float


class AccountTerms(NamedTuple):
    """What limits a backtest. `leverage` is one symbol's: a position's value over its margin."""

    netting: bool = False
    leverage: float = 100.0
    stop_out_percent: float = 50.0  # equity, as a share of margin, at which positions are closed
