"""Tells a market that is shut from a symbol that will never have a usable quote."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bot.config.market import Market
from bot.errors import NoPriceError, TerminalError
from bot.execution.session import Session
from bot.market.symbols import Quote
from bot.market.timeframes import DAY, HOUR

LONGEST_CLOSURE_DAYS = 5  # a weekend with holidays on both sides
# How long its bars may move without a quote. One that has had quotes may be in an auction.
_NEVER_QUOTED_SECONDS, _ONCE_QUOTED_SECONDS = 60, HOUR


@dataclass
class _Wait:
    since: float
    bar: Any = None
    first_move: float | None = None
    moving_for: float = 0.0


class QuoteWait:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._quoted: set[str] = set()
        self._waits: dict[str, _Wait] = {}

    def quote(self, market: Market) -> Quote:
        """Raise `NoPriceError` while waiting may help, and after that `TerminalError`."""
        try:
            quote = self._session.quote(market.symbol)
        except NoPriceError as error:
            self._give_up_if_hopeless(market)
            raise NoPriceError(f"Waiting for a quote. {error}") from None
        if quote.bid > quote.ask:
            self._give_up_if_hopeless(market)
        else:
            self._quoted.add(market.symbol)
            self._waits.pop(market.symbol, None)
        return quote

    def _give_up_if_hopeless(self, market: Market) -> None:
        host = self._session.host
        now = host.monotonic()
        wait = self._waits.setdefault(market.symbol, _Wait(now))
        idle = now - wait.since
        with suppress(TerminalError):
            bar = self._session.broker.bars(market.symbol, market.timeframe, 1)[-1].tolist()
            if wait.bar not in (None, bar):
                wait.first_move = now if wait.first_move is None else wait.first_move
                wait.moving_for = now - wait.first_move
            wait.bar = bar
            if idle >= _NEVER_QUOTED_SECONDS:  # at first, its newest bars may still be loading
                idle = max(idle, host.utc() - bar[0] - market.timeframe.seconds)
        limit = _ONCE_QUOTED_SECONDS if market.symbol in self._quoted else _NEVER_QUOTED_SECONDS
        if wait.moving_for >= limit:
            sign = "though its bars move"
        elif idle > LONGEST_CLOSURE_DAYS * DAY:
            sign = f"and has had none for over {LONGEST_CLOSURE_DAYS} days"
        else:
            return
        raise TerminalError(
            f"{market.symbol} is not traded: it has no usable bid and ask, {sign}. If it is "
            "only a chart, as a continuous future is, put a tradable symbol in 'markets'."
        ) from None
