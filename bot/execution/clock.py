"""The host's clock, and the server's as told by its quotes."""

import time
from math import inf
from typing import NamedTuple, Protocol

from bot.market.symbols import Quote
from bot.market.timeframes import HOUR

_AGREEMENT_SECONDS = 5
_JUMP_SECONDS = 30
_HALF_HOUR = 1800
_SUMMER_TIME = HOUR + _HALF_HOUR  # the most that a change of the clocks explains
_SHORT_DOUBT_SECONDS = 10  # for which such a change must last to be believed
_LONG_DOUBT_SECONDS = 600  # the same for a longer jump


class Clock(Protocol):
    def utc(self) -> float: ...

    def monotonic(self) -> float: ...


class HostClock:
    utc = staticmethod(time.time)
    monotonic = staticmethod(time.monotonic)


class _LastQuote(NamedTuple):
    """A symbol's last quote."""

    time: float
    lead: float  # its time less monotonic time when it was first seen
    steady_since: float  # monotonic time since which its quotes have had about that lead
    has_moved: bool


class ServerClock:
    """The time of the newest quote seen to advance, plus monotonic time since.

    The terminal hands out its last quote however old, so one that stands still tells nothing. A
    quote can also be misdated, so no single one moves the clock far, either way. `usual_offset` is
    the server's UTC offset in an earlier run, by which the first quotes are judged.
    """

    def __init__(self, host: Clock, usual_offset: int | None = None) -> None:
        self._host, self._usual_offset = host, usual_offset
        self._lead = self._agreed_at = -inf  # server time less monotonic time
        self._wall_lead = -inf  # server time less the host's date
        self._last: dict[str, _LastQuote] = {}
        self.is_live = False
        self.utc_offset = 0

    @property
    def now(self) -> float:
        """Minus infinity until a quote has advanced."""
        return self._host.monotonic() + self._lead

    def lose_touch(self) -> None:
        self._last.clear()
        self.is_live = False

    def is_ahead(self, quote: Quote) -> bool:
        """Say whether a quote is stamped later than it can be now."""
        return self._gap(quote) > (_JUMP_SECONDS if self._lead > -inf else _SUMMER_TIME)

    def is_an_hour_behind(self, quote: Quote) -> bool:
        """Say whether summer time may just have ended. The next quote will tell."""
        return abs(self._gap(quote) + HOUR) < _JUMP_SECONDS and self._lead > -inf

    def observe(self, symbol: str, quote: Quote) -> None:
        moment = self._host.monotonic()
        lead = quote.time - moment
        last = self._last.setdefault(symbol, _LastQuote(quote.time, lead, moment, has_moved=False))
        if quote.time == last.time:
            return
        is_steady = abs(lead - last.lead) < _JUMP_SECONDS
        steady_since = last.steady_since if is_steady else moment
        self._last[symbol] = _LastQuote(quote.time, lead, steady_since, has_moved=True)
        unopposed_for = moment - self._agreed_at
        if abs(self._gap(quote)) > _SUMMER_TIME:
            is_believed = min(moment - steady_since, unopposed_for) >= _LONG_DOUBT_SECONDS
        elif self._lead == -inf:
            is_believed = is_steady
        elif self.is_ahead(quote):
            is_believed = moment - steady_since >= _SHORT_DOUBT_SECONDS
        else:
            # One quote behind the clock was merely delivered late. Two in a row, equally behind,
            # with no symbol saying otherwise, mean that the server's clock was set back.
            is_believed = lead > self._lead - _AGREEMENT_SECONDS or (
                last.has_moved
                and abs(lead - last.lead) < _AGREEMENT_SECONDS
                and unopposed_for > _SHORT_DOUBT_SECONDS
            )
        if is_believed:
            self._lead, self._agreed_at, self.is_live = lead, moment, True
            self._wall_lead = quote.time - self._host.utc()
            self.utc_offset = round(self._wall_lead / _HALF_HOUR) * _HALF_HOUR

    def _gap(self, quote: Quote) -> float:
        """Return how far a quote is ahead of the time expected, or 0 if none is expected.

        Monotonic time may stand still while the host sleeps, so its date can excuse a quote too.
        """
        if self._lead == -inf:
            usual = self._usual_offset
            return 0.0 if usual is None else quote.time - self._host.utc() - usual
        gap = quote.time - self.now
        return min(gap, max(quote.time - self._host.utc() - self._wall_lead, 0.0))
