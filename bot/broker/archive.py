"""Long stretches of bars or ticks, from a terminal that fetches them only once it is asked."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bot.broker.adapter import Broker
from bot.errors import InputError, NoPriceError, TerminalError
from bot.files.ticks import TICK, Ticks
from bot.market.account import AccountTerms
from bot.market.bars import BAR, Bars
from bot.market.symbols import Quote, Side
from bot.market.tick_spreads import TickSpreads, measure_spreads
from bot.market.timeframes import DAY, Timeframe

CHUNK_BARS = 20_000
MOST_PASSES = 20
MOST_ROWS = 14_000_000  # a file of more may be too large to read back
SPREAD_DAYS = 14
_TRIES = 5

Answer = TypeVar("Answer")
Rows = NDArray[np.void]
Fetch = Callable[[int, int], Rows | None]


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
        self._netting = broker.account().netting
        self.spec = self._patiently(partial(broker.spec, symbol))
        try:
            self.quote = self._patiently(partial(broker.quote, symbol))
        except NoPriceError:  # a continuous future has only bars
            last = self._patiently(partial(broker.bars, symbol, Timeframe.D1, 1))[-1]
            self.quote = Quote(int(last["time"]) + DAY - 1, *[float(last["close"])] * 2)

    def lot_value(self) -> float | None:
        """Return what a lot gains when the price moves by 1, if the terminal can tell."""
        return self._broker.lot_value_near(self.spec, self.quote.bid)

    def account_terms(self, lot_value: float) -> AccountTerms:
        terms, price, lots = AccountTerms(self._netting), self.quote.ask, self.spec.volume_max
        if margin := self._broker.margin(self._symbol, Side.BUY, float(lots), price):
            terms = terms._replace(leverage=round(price * lots * lot_value / margin, 2))
        account = self._mt5.account_info()
        if account and account.margin_so_mode == self._mt5.ACCOUNT_STOPOUT_MODE_PERCENT:
            terms = terms._replace(stop_out_percent=account.margin_so_so)
        return terms

    def tick_spreads(self, bars: Bars, timeframe: Timeframe) -> TickSpreads | None:
        """Measure the spread on the ticks of the last of `bars`, if the terminal has any."""
        until = int(bars["time"][-1]) + timeframe.seconds
        bars = bars[bars["time"] >= until - SPREAD_DAYS * DAY]
        if timeframe.seconds > DAY:
            return None
        try:
            ticks = self.ticks(int(bars["time"][0]), until)
        except (TerminalError, InputError):  # the bars are worth saving without them
            return None
        return measure_spreads(bars, timeframe, ticks, self.spec.point)

    def bars(self, timeframe: Timeframe, since: int, until: int) -> Bars:
        """Return closed bars, as far back as the terminal's 'Max bars in chart' lets it go."""
        code, most = getattr(self._mt5, f"TIMEFRAME_{timeframe}"), self._broker.most_bars

        def fetch(start: int, end: int) -> Any:
            return self._mt5.copy_rates_range(self._symbol, code, start, end - 1)

        def one_pass(number: int) -> Rows:
            forming = int(self._broker.bars(self._symbol, timeframe, 1)["time"][-1])
            first = since
            if (forming - since) // timeframe.seconds >= most:  # asking beyond the limit fails
                first = max(since, int(self._broker.bars(self._symbol, timeframe, most)["time"][0]))
            span = min(CHUNK_BARS, most) * timeframe.seconds
            return self._gather(fetch, range(first, min(until, forming), span), BAR, number)

        return self._settled(one_pass)

    def ticks(self, since: int, until: int) -> Ticks:
        def fetch(start: int, end: int) -> Any:
            return self._mt5.copy_ticks_range(self._symbol, start, end, self._mt5.COPY_TICKS_INFO)

        return self._settled(partial(self._gather, fetch, range(since, until, DAY), TICK))

    def _gather(self, fetch: Fetch, starts: range, kind: np.dtype[np.void], number: int) -> Rows:
        """Make pass `number` over a period, in chunks that begin at `starts`."""
        parts, count = [np.zeros(0, kind)], 0
        for done, start in enumerate(starts, 1):
            end = min(start + starts.step, starts.stop)
            rows = fetch(start, end)
            if rows is None and not count and done < len(starts):
                continue  # a period before the broker's history begins fails, like any other fault
            if rows is None:
                code, text = self._mt5.last_error()
                raise TerminalError(f"The terminal did not give its history: {text} ({code}).")
            # With nothing in a period, the terminal may give another's bar.
            rows = rows[(rows["time"] >= start) & (rows["time"] < end)]
            parts.append(rows[list(kind.names or ())].astype(kind))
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
