"""The host's clock, and the server's as told by its quotes."""

import time
from typing import Protocol

from bot.market.symbols import Quote

_AGREEMENT_SECONDS = 5
_HALF_HOUR = 1800


class Clock(Protocol):
    def utc(self) -> float: ...

    def monotonic(self) -> float: ...


class HostClock:
    utc = staticmethod(time.time)
    monotonic = staticmethod(time.monotonic)


class ServerClock:
    """The time of the newest quote seen to advance, plus monotonic time since.

    The terminal hands out its last quote however old, so one that stands still tells nothing.
    """

    def __init__(self, host: Clock) -> None:
        self._host = host
        self._lead = self._agreed_at = -float("inf")  # server time less monotonic time
        self._last: dict[str, tuple[float, float]] = {}
        self.is_live = False
        self.utc_offset = 0

    @property
    def now(self) -> float:
        """Minus infinity until a quote has advanced."""
        return self._host.monotonic() + self._lead

    def lose_touch(self) -> None:
        self._last.clear()
        self.is_live = False

    def observe(self, symbol: str, quote: Quote) -> None:
        last_time, last_lead = self._last.setdefault(symbol, (quote.time, float("inf")))
        if quote.time == last_time:
            return
        moment = self._host.monotonic()
        lead = quote.time - moment
        self._last[symbol] = (quote.time, lead)
        # One quote behind the clock was merely delivered late. Two in a row, equally behind,
        # with no symbol saying otherwise, mean that the server's clock was set back.
        set_back = (
            abs(lead - last_lead) < _AGREEMENT_SECONDS
            and moment - self._agreed_at > 2 * _AGREEMENT_SECONDS
        )
        if lead > self._lead - _AGREEMENT_SECONDS or set_back:
            self._lead, self._agreed_at, self.is_live = lead, moment, True
            self.utc_offset = round((quote.time - self._host.utc()) / _HALF_HOUR) * _HALF_HOUR
