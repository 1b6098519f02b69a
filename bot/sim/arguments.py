"""The checks that the MetaTrader5 package makes on arguments before it asks the terminal."""

from datetime import datetime
from typing import Any

from bot.sim import constants as mt5
from bot.sim.structs import TradeRequest, make

_FLOATS = ("volume", "price", "stoplimit", "sl", "tp")
_TEXTS = ("symbol", "comment")
_LONGEST_TEXT = 29


class CallError(Exception):
    """Makes a call fail the package's way: no exception, and the cause in `last_error()`."""


def invalid(name: str) -> CallError:
    return CallError(mt5.RES_E_INVALID_PARAMS, f'Invalid "{name}" argument')


def trade_request(args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if args and (keywords or len(args) > 1 or not isinstance(args[0], dict)):
        raise CallError(mt5.RES_E_INVALID_PARAMS, "Unnamed arguments not allowed")
    given = args[0] if args else keywords
    known = {name: given[name] for name in TradeRequest.__match_args__ if name in given}
    for name, value in known.items():
        if not isinstance(value, float if name in _FLOATS else str if name in _TEXTS else int):
            raise invalid(name)
        if isinstance(value, str) and len(value.encode("utf-16-le")) > 2 * _LONGEST_TEXT:
            raise invalid(name)
        if isinstance(value, int) and name != "expiration" and not 0 <= value < 2**64:
            raise SystemError(f"{name} is out of range")
    return make(TradeRequest, **known)


def date(value: Any) -> int:
    """Return epoch seconds, wrapped to the 32 bits that the package keeps."""
    if not isinstance(value, int | float | datetime):
        raise CallError(mt5.RES_E_INVALID_PARAMS, "Invalid arguments")
    seconds = int(value.timestamp() if isinstance(value, datetime) else value)
    return (seconds + 2**31) % 2**32 - 2**31


def check_login(given: dict[str, Any]) -> None:
    for name, kind in {"path": str, "login": int, "password": str, "server": str}.items():
        if name in given and not isinstance(given[name], kind):
            raise invalid(name)
