"""What a reply to `order_send` says about the order."""

from enum import Enum, auto
from typing import NamedTuple


class OrderStatus(Enum):
    FILLED = auto()
    RETRY = auto()  # certainly not filled; a fresh quote may do
    RETRY_LATER = auto()  # certainly not filled; the server may take it after a while
    REFUSED = auto()  # certainly not filled, and it would be refused again
    UNKNOWN = auto()  # it may have filled: look for it, and never send it again


PLACED = 10008
INVALID_STOPS = 10016
MARKET_CLOSED = 10018
NO_CHANGES = 10025
OLDEST_FIRST = 10045

_CODES = {
    OrderStatus.FILLED: {10009: "done", 10010: "partly filled"},
    OrderStatus.RETRY: {
        10004: "requote",
        10015: "invalid price",
        10020: "price changed",
        10021: "no quotes",
    },
    OrderStatus.RETRY_LATER: {
        MARKET_CLOSED: "market closed",
        10024: "too many requests",
        10029: "position frozen",
    },
    OrderStatus.REFUSED: {
        -2: "the package refused the arguments",
        -8: "trading from Python is disabled in the terminal's options",
        -10004: "no link to the terminal",
        10006: "rejected",
        10007: "cancelled",
        10013: "invalid request",
        10014: "invalid volume",
        INVALID_STOPS: "invalid stops",
        10017: "trading is disabled",
        10019: "not enough money",
        10022: "invalid expiry",
        NO_CHANGES: "no changes",
        10026: "the server has disabled algo trading",
        10027: "Algo Trading is off in the terminal",
        10030: "filling mode not supported",
        10032: "real accounts only",
        10033: "too many orders",
        10034: "volume limit reached",
        10035: "invalid order type",
        10036: "position already closed",
        10038: "close volume too large",
        10040: "too many positions",
        10041: "activation rejected",
        10042: "long only",
        10043: "short only",
        10044: "close only",
        OLDEST_FIRST: "the oldest position must close first",
        10046: "hedging is not allowed",
    },
    OrderStatus.UNKNOWN: {
        PLACED: "placed",
        10011: "server error",
        10012: "timed out",
        10023: "order changed",
        10028: "locked",
        10031: "no connection to the server",
        10039: "a close is already pending",
    },
}


class Reply(NamedTuple):
    """`retcode` is the server's, or the package's own negative code if there was no reply."""

    outcome: OrderStatus
    retcode: int
    reason: str
    ticket: int = 0


def reply_for(retcode: int, ticket: int = 0) -> Reply:
    """Class a return code. One that is not known to mean "not filled" may have filled.

    >>> reply_for(10004).outcome, reply_for(10012).outcome, reply_for(-10005).outcome
    (<OrderStatus.RETRY: 2>, <OrderStatus.UNKNOWN: 5>, <OrderStatus.UNKNOWN: 5>)
    """
    for outcome, reasons in _CODES.items():
        if retcode in reasons:
            return Reply(outcome, retcode, reasons[retcode], ticket)
    return Reply(OrderStatus.UNKNOWN, retcode, "no clear reply", ticket)
