"""Reads the quotes, bars and ticks that paper positions are settled on."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import inf
from typing import NamedTuple

import numpy as np

from bot.broker.adapter import NO_TICKS, Broker
from bot.config.settings import Settings
from bot.errors import NoPriceError, TerminalError
from bot.execution.clock import Clock, ServerClock
from bot.files.ticks import Ticks
from bot.fills.spreads import SpreadTerms, is_raw_spread, recorded_points
from bot.market.bars import Bars, is_sound
from bot.market.symbols import Quote
from bot.market.timeframes import DAY, Timeframe, readable_time
from bot.paper.exits import Exit, Mark, Stretch, first_exit, price_path, with_quote
from bot.sim.books import Holding

SHUT_AFTER_SECONDS = 120  # without a quote; the terminal does not give a symbol's trading hours
STEADY_SECONDS = 10  # for which a gap in the bars must stay, after a break, to be believed
TICKS_WAIT_SECONDS = 60  # for a terminal that fails to give ticks, before bars are used instead
_BREAK_SECONDS = 60  # with no look at a symbol, as when the computer sleeps
_RACE_SECONDS = 2  # by which a quote and a bar, read one after the other, may differ
_CLOCK_LAG_SECONDS = 5  # the most by which a quote that comes late sets the clock back
_ASK_ONLY_SECONDS = 300  # a tick that moves only the ask opens no bar


class Look(NamedTuple):
    """What has happened in a symbol since it was last looked at."""

    last: Quote  # the newest price that was looked at
    is_quoted: bool  # whether that is the terminal's present quote
    exits: dict[int, Exit]  # by position


class PriceReader:
    """Raises `TerminalError` while any history is missing, so that no exit can pass unseen."""

    def __init__(
        self, broker: Broker, settings: Settings, host: Clock, utc_offset: int | None
    ) -> None:
        """`utc_offset` is the server's in an earlier run."""
        self._broker, self._settings, self._host = broker, settings, host
        self.clock, self._utc_offset = ServerClock(host, utc_offset), utc_offset
        self._unbroken: dict[str, float] = {}  # when each was last followed, unless touch was lost
        self._ticks_failed: dict[str, tuple[float, float]] = {}  # when first, and when last
        self._raw: set[str] = set()  # symbols whose spread has been seen to be next to nothing
        self._gaps: dict[str, tuple[int, int, float]] = {}  # newest bar, bars up to it, since when

    def lose_touch(self) -> None:
        self._unbroken.clear()
        self._gaps.clear()

    def quote(self, symbol: str) -> Quote | None:
        """Return the last quote, unless it is empty or crossed. Only its bar can prove its date."""
        try:
            quote = self._broker.quote(symbol)
        except NoPriceError:
            return None
        self.clock.observe(symbol, quote)
        return None if quote.bid > quote.ask else quote

    def is_fresh(self, quote: Quote) -> bool:
        """Say whether a quote is known to be recent, so that its market seems open.

        Yesterday's never is: a fill at it would escape the night's swap.
        """
        now = self.clock.now
        if now == -inf and self._utc_offset is not None:
            now = self._host.utc() + self._utc_offset
        midnight = (quote.time // DAY + 1) * DAY
        return -inf < now < min(quote.time + SHUT_AFTER_SECONDS, midnight - _CLOCK_LAG_SECONDS)

    def mark(self, symbol: str, quote: Quote) -> Mark:
        """Note the bar of `quote`, on the shortest timeframe that the terminal has up to date."""
        for timeframe in self._timeframes(symbol):
            with suppress(TerminalError):
                bars = self._broker.bars(symbol, timeframe, 2)
                bars = bars[bars["time"] <= quote.time]
                if len(bars) and self._reach(symbol, bars, timeframe, quote):
                    time, _, high, low, close, *_ = bars.item(-1)
                    return Mark(quote, timeframe, time, high, low, close)
        raise TerminalError(f"The terminal has no {symbol} bars as new as its quote.")

    def look(self, symbol: str, positions: Sequence[Holding], mark: Mark, last: Quote) -> Look:
        """Follow positions on from `last`, the newest price that was looked at before."""
        quote, now = self.quote(symbol), self._host.utc()  # a monotonic clock may stop in a sleep
        if abs(now - self._unbroken.get(symbol, now)) > _BREAK_SECONDS:
            del self._unbroken[symbol]
        if quote == last and symbol in self._unbroken:
            self._unbroken[symbol] = now
            return Look(last, True, {})
        if any(each and is_raw_spread(each.bid, each.ask) for each in (mark.quote, last, quote)):
            self._raw.add(symbol)
        timeframe, bars = self._bars_since(symbol, mark.timeframe, last.time)
        newest, *_, close, _, _, _ = bars.item(-1)
        if quote and (
            quote.time < max(last.time, newest - _RACE_SECONDS)
            or (self.clock.is_ahead(quote) and quote.time >= newest + timeframe.seconds)
        ):
            quote = None
        is_behind = quote and not self._reach(symbol, bars, timeframe, quote)
        if is_behind or self._may_be_loading(symbol, bars, timeframe):
            raise _missing(symbol, timeframe, last.time)
        exits = self._exits(symbol, positions, mark, timeframe, bars, quote)
        if quote is None:
            from_bar = Quote(newest, close, close + last.ask - last.bid)
            return Look(from_bar if newest > last.time else last, False, exits)
        if self.is_fresh(quote):
            self._unbroken[symbol] = now
        return Look(quote, True, exits)

    def _exits(
        self,
        symbol: str,
        positions: Sequence[Holding],
        mark: Mark,
        timeframe: Timeframe,
        bars: Bars,
        quote: Quote | None,
    ) -> dict[int, Exit]:
        newest = int(bars["time"][-1])
        last_second = newest + timeframe.seconds - 1
        until = quote.time if quote else min(max(self.clock.now, newest), last_second)
        exits: dict[int, Exit | None] = dict.fromkeys(held.id for held in positions)
        for stretch in self._stretches(symbol, timeframe, bars, int(max(until, last_second)) + 1):
            path = price_path(stretch, mark, until)
            exits = {held.id: exits[held.id] or first_exit(held, path) for held in positions}
            if all(exits.values()):
                break
        if quote:
            is_mid_bar = quote.time < last_second
            exits = {p.id: with_quote(p, exits[p.id], quote, is_mid_bar) for p in positions}
        return {position: found for position, found in exits.items() if found}

    def _timeframes(self, symbol: str) -> list[Timeframe]:
        traded = {market.timeframe for market in self._settings.markets if market.symbol == symbol}
        usual = {Timeframe.M1, Timeframe.H1, Timeframe.D1}
        return [each for each in Timeframe if each in traded | usual and each.seconds <= DAY]

    def _bars_since(self, symbol: str, finest: Timeframe, time: float) -> tuple[Timeframe, Bars]:
        """Return the bars from the one that holds `time`: longer ones, if they are too many."""
        longer = [each for each in self._timeframes(symbol) if each.seconds > finest.seconds]
        for timeframe in (finest, *longer):
            bars = self._broker.bars(symbol, timeframe, 2)
            if bars["time"][0] > time:
                count = int(bars["time"][-1] - time) // timeframe.seconds + 3
                bars = self._broker.bars(symbol, timeframe, count)
            if bars["time"][0] <= time:
                return timeframe, bars[bars["time"].searchsorted(time, "right") - 1 :]
            if len(bars) < self._broker.most_bars:
                break
        raise _missing(symbol, timeframe, time)

    def _reach(self, symbol: str, bars: Bars, timeframe: Timeframe, quote: Quote) -> bool:
        """Say whether the bars are as new as the quote."""
        time, *_, close, _, _, _ = bars.item(-1)
        lag = quote.time - time - timeframe.seconds
        if lag < _RACE_SECONDS or (lag < _ASK_ONLY_SECONDS and quote.bid == close):
            return True
        return self._broker.last_trade(symbol) == close

    def _may_be_loading(self, symbol: str, bars: Bars, timeframe: Timeframe) -> bool:
        """After a break, a gap can be a weekend or bars that have yet to arrive."""
        times, now = bars["time"], self._host.monotonic()
        if symbol in self._unbroken or (np.diff(times) <= timeframe.seconds).all():
            self._gaps.pop(symbol, None)
            return False
        newest, count, since = self._gaps.get(symbol, (0, -1, now))
        if (times <= newest).sum() != count:
            self._gaps[symbol] = int(times[-1]), len(times), now
            return True
        return now - since < STEADY_SECONDS

    def _stretches(
        self, symbol: str, timeframe: Timeframe, bars: Bars, end: int
    ) -> Iterator[Stretch]:
        """Add the ticks, a day at a time, as weeks of them would fill the memory."""
        start, point = int(bars["time"][0]), self._broker.spec(symbol).point
        bars, is_raw = bars[is_sound(bars)], symbol in self._raw
        recorded = recorded_points(bars, SpreadTerms(point, timeframe.seconds, quotes_zero=is_raw))
        spreads = np.maximum(recorded, self._settings.costs_of(symbol).spread_points or 0) * point
        charted = "bid" if self._broker.bars_are_bids(symbol) else "last"
        for since in range(start, end, DAY):
            ticks = self._ticks(symbol, since, min(since + DAY, end))
            own = (bars["time"] >= since) & (bars["time"] < since + DAY)
            yield Stretch(timeframe, bars[own], spreads[own], ticks, ticks[charted])

    def _ticks(self, symbol: str, since: int, until: int) -> Ticks:
        """Bars are kinder to a stop than ticks are, so a terminal that fails is given time."""
        now = self._host.monotonic()
        try:
            ticks = self._broker.ticks(symbol, since, until)
        except TerminalError:
            first, _ = self._ticks_failed.get(symbol, (now, now))
            self._ticks_failed[symbol] = first, now
            if now - first < TICKS_WAIT_SECONDS:
                raise
            return NO_TICKS
        if now - self._ticks_failed.get(symbol, (now, now))[1] > TICKS_WAIT_SECONDS:
            del self._ticks_failed[symbol]
        return ticks


def _missing(symbol: str, timeframe: Timeframe, since: float) -> TerminalError:
    return TerminalError(
        f"The terminal has not loaded all {symbol} {timeframe} bars yet. The paper account needs "
        f"those since {readable_time(since)} to see whether a stop or target was reached."
    )
