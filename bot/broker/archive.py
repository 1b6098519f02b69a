"""Long stretches of bars or ticks, from a terminal that fetches them only once it is asked."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bot.broker.adapter import Broker
from bot.errors import InputError, TerminalError
from bot.market.bars import BAR, Bars
from bot.market.files.ticks import TICK, Ticks
from bot.market.symbols import Side
from bot.market.timeframes import DAY, Timeframe
from bot.strategy.bracket import place_bracket

CHUNK_BARS = 20_000
MOST_PASSES = 20
MOST_ROWS = 14_000_000  # a file of more may be too large to read back
_TRIES = 5

Answer = TypeVar("Answer")
Rows = NDArray[np.void]


class Archive:
    """Times are the server's. A period runs from `since` up to, but not including, `until`.

    `pause` is called between passes, and `on_chunk` with the pass and the share of it done.
    """

    def __init__(
        self,
        mt5: Any,
        broker: Broker,
        symbol: str,
        pause: Callable[[], None],
        on_chunk: Callable[[int, float], None] = lambda number, share: None,
    ) -> None:
        self._mt5, self._broker, self._symbol = mt5, broker, symbol
        self._pause, self._on_chunk = pause, on_chunk
        broker.account()
        self.spec, self.quote = self._patiently(lambda: (broker.spec(symbol), broker.quote(symbol)))

    def lot_value(self) -> float:
        spec = self.spec
        move = max(self.quote.bid / 1000, spec.tick_size)
        probe = place_bracket(Side.SELL, self.quote.bid, move, move, spec.tick_size, spec.digits)
        if value := self._broker.lot_value(spec, probe):
            return value
        raise TerminalError(f"The terminal cannot say what a lot of {self._symbol} is worth.")

    def bars(self, timeframe: Timeframe, since: int, until: int) -> Bars:
        """Return closed bars, as far back as the terminal's 'Max bars in chart' lets it go."""
        code, most = getattr(self._mt5, f"TIMEFRAME_{timeframe}"), self._broker.most_bars

        def chunk(start: int, end: int) -> Rows | None:
            found = self._mt5.copy_rates_range(self._symbol, code, start, end - 1)
            return None if found is None else _within(found, "time", start, end, BAR)

        def one_pass(number: int) -> Rows:
            forming = int(self._broker.bars(self._symbol, timeframe, 1)["time"][-1])
            first = since
            if (forming - since) // timeframe.seconds >= most:  # asking beyond the limit fails
                first = max(since, int(self._broker.bars(self._symbol, timeframe, most)["time"][0]))
            span = min(CHUNK_BARS, most) * timeframe.seconds
            return self._gather(chunk, first, min(until, forming), span, BAR, number)

        return self._settled(one_pass)

    def ticks(self, since: int, until: int) -> Ticks:
        def chunk(start: int, end: int) -> Rows | None:
            found = self._mt5.copy_ticks_range(self._symbol, start, end, self._mt5.COPY_TICKS_INFO)
            if found is None:
                return None
            return _within(found, "time_msc", start * 1000, end * 1000, TICK)

        return self._settled(lambda number: self._gather(chunk, since, until, DAY, TICK, number))

    def _gather(
        self,
        chunk: Callable[[int, int], Rows | None],
        since: int,
        until: int,
        span: int,
        kind: np.dtype[np.void],
        number: int,
    ) -> Rows:
        parts, count, starts = [np.zeros(0, kind)], 0, range(since, until, span)
        for done, start in enumerate(starts, 1):
            rows = chunk(start, min(start + span, until))
            if rows is None and not count and done < len(starts):
                continue  # a period before the broker's history begins fails, like any other fault
            if rows is None:
                code, text = self._mt5.last_error()
                raise TerminalError(f"The terminal did not give its history: {text} ({code}).")
            parts.append(rows)
            if (count := count + len(rows)) > MOST_ROWS:
                raise InputError(f"That is over {MOST_ROWS:,} rows. Ask for a shorter period.")
            self._on_chunk(number, done / len(starts))
        return np.concatenate(parts)

    def _settled(self, one_pass: Callable[[int], Rows]) -> Rows:
        """A first request starts a download and gives what is ready, so ask until two agree."""
        before = -1
        for number in range(1, MOST_PASSES + 1):
            rows = self._patiently(partial(one_pass, number))
            if len(rows) == before and (len(rows) or number > _TRIES):
                return rows
            before = len(rows)
            self._pause()
        raise TerminalError("The terminal is still fetching this history. Try again in a minute.")

    def _patiently(self, call: Callable[[], Answer]) -> Answer:
        for _ in range(_TRIES - 1):
            try:
                return call()
            except TerminalError:
                self._pause()
        return call()


def _within(found: Rows, field: str, start: int, end: int, kind: np.dtype[np.void]) -> Rows:
    """Keep what was asked for: with nothing in a period, the terminal may give another's bar."""
    inside = found[(found[field] >= start) & (found[field] < end)]
    return inside[list(kind.names or ())].astype(kind)
