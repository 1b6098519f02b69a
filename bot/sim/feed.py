"""One symbol's prices over time, and the terms it is traded on."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bot.market.bars import BAR, Bars, Floats
from bot.market.symbols import Quote, Side, SymbolSpec
from bot.market.timeframes import DAY, Timeframe
from bot.sim import constants as mt5

_FIRST_SUNDAY = 3 * DAY
_MINUTE = 60
_TOUCH = 1e-12


@dataclass
class Listing:
    """How the simulated broker treats a symbol."""

    spec: SymbolSpec
    commission_per_lot: float = 0.0  # half on entry, half on exit
    slippage_points: float = 0.0
    spread_points: float | None = None  # None: from the bars
    profit_rate: float = 1.0  # account currency per unit of profit currency
    tick_value_error: float = 1.0  # brokers misreport the tick value
    execution: int = mt5.SYMBOL_TRADE_EXECUTION_MARKET
    filling_mask: int = 2
    drops_entry_stops: bool = False
    refuses_entry_stops: bool = False  # and no property of the symbol says so
    order_gtc_mode: int = mt5.SYMBOL_ORDERS_GTC
    has_quotes: bool = True  # a continuous future has only bars
    freeze_level: int = 0  # points from a stop or target within which a position is untouchable
    trading_from: float = 0.0  # quotes flow earlier, but orders are refused
    daily_quotes_from: int = 0  # seconds after each midnight before which no quote comes
    daily_trading_from: int = 0  # and before which orders are refused
    rollover_points: int = 0  # of extra spread on each day's first quote, half on either side
    rollover_minutes: int = 10  # over which that fades, within the day's first bar
    # The terms of swap as `symbol_info` gives them. Those left out follow from `spec`.
    swap_mode: int | None = None
    trade_calc_mode: int | None = None
    currency_base: str = ""
    currency_profit: str = ""
    currency_margin: str = ""
    other_currency_rate: float = 1.0  # account currency per unit of any third currency

    @property
    def lot_value(self) -> float:
        return self.spec.contract_size * self.profit_rate


class Quoted(Protocol):
    """What an account needs to know of a symbol."""

    listing: Listing
    bid: float
    ask: float

    def quote(self, now: float) -> Quote: ...
    def is_trading(self, now: float) -> bool: ...


class Feed:
    """Plays bars forward. A bar's price stays at its open until its time is up.

    Only then does the rest of the bar happen, so nothing can be read from it early. `bars` are
    bids. `asks` are the ask's open, high, low and close for each; without them it is the bid plus
    the spread. `jumps` are how far each bar's quotes leap, as a price, when its spread widens.
    A bar that holds some of `ticks` is played quote by quote in their place.
    """

    def __init__(
        self,
        listing: Listing,
        timeframe: Timeframe,
        bars: Bars,
        asks: Sequence[Floats] | None = None,
        jumps: Floats | None = None,
        ticks: Sequence[Quote] = (),
    ) -> None:
        self.listing, self.timeframe = listing, timeframe
        self._asks = None if asks is None else np.column_stack(asks)
        if self._asks is not None and self._asks.shape != (len(bars), 4):
            raise ValueError("asks must be four arrays, each with one price for every bar")
        self._jumps = np.zeros(len(bars)) if jumps is None else np.asarray(jumps)
        if len(self._jumps) != len(bars):
            raise ValueError("jumps must hold one distance for every bar")
        opens = np.maximum(bars["time"], bars["time"] // DAY * DAY + listing.daily_quotes_from)
        is_quoted = opens < bars["time"] + timeframe.seconds
        if not is_quoted.all():
            bars, opens, self._jumps = bars[is_quoted], opens[is_quoted], self._jumps[is_quoted]
            self._asks = None if self._asks is None else self._asks[is_quoted]
        self._ticks: dict[int, list[Quote]] = {}  # by the index of their bar
        owners = bars["time"].searchsorted([tick.time for tick in ticks], "right") - 1
        for index, tick in zip(owners.tolist(), ticks, strict=True):
            self._ticks.setdefault(index, []).append(tick)
        if ticks:
            opens = opens.astype(np.float64)
            opens[[*self._ticks]] = [own[0].time for own in self._ticks.values()]
        self._bids, self._opens = bars, opens  # before any widening; when each is first quoted
        self._times = np.ascontiguousarray(bars["time"])
        self.bars = self._with_rollover_dips(bars) if listing.rollover_points else bars
        self._coarser: dict[Timeframe, np.ndarray] = {}
        self.seek(int(opens[0]))

    def _with_rollover_dips(self, bars: Bars) -> Bars:
        bars = bars.copy()
        for index in np.flatnonzero(self._opens % DAY == self.listing.daily_quotes_from).tolist():
            bars["open"][index] = self._quotes_of(index)[0].bid
        bars["low"] = np.minimum(bars["low"], bars["open"])
        return bars

    def _quotes_of(self, index: int) -> list[Quote]:
        """Return a bar's opening quote, and one for each minute in which its spread narrows."""
        if index in self._ticks:
            return self._ticks[index]
        listing, spec = self.listing, self.listing.spec
        time, (_, bid, *_, recorded, _) = self._opens.item(index), self._bids.item(index)
        if self._asks is None:
            points = listing.spread_points
            spread = (recorded if points is None else points) * spec.point
            ask = round(bid + spread, spec.digits + 2)
        else:
            ask = round(self._asks.item(index, 0), spec.digits + 6)
        if not listing.rollover_points or time % DAY != listing.daily_quotes_from:
            return [Quote(time, bid, ask)]
        minutes = min(listing.rollover_minutes, (self._end_of(index) - time - 1) // _MINUTE)
        quotes = []
        for minute in range(minutes + 1):
            extra = listing.rollover_points * spec.point * (1 - minute / max(minutes, 1))
            half = round(extra / 2 / spec.tick_size) * spec.tick_size
            prices = round(bid - half, spec.digits + 2), round(ask + half, spec.digits + 2)
            quotes.append(Quote(time + minute * _MINUTE, *prices))
        return quotes

    def _end_of(self, index: int) -> int:
        end: int = self._times.item(index) + self.timeframe.seconds
        return min(end, self._times.item(index + 1)) if index + 1 < len(self._times) else end

    def seek(self, now: float) -> None:
        self._open(max(int(np.searchsorted(self._opens, now, "right")) - 1, 0))
        while self.is_open and now >= self.next_change:
            self.change()

    def _open(self, index: int) -> None:
        self.index, self.is_open = index, True
        _, _, self._high, self._low, self._close, *_ = self._bids[index].item()
        self.next_open = self._opens.item(index + 1) if index + 1 < len(self.bars) else np.inf
        self.jump = self._jumps.item(index)
        self._coming = deque(self._quotes_of(index))
        self._seen_high, self._seen_low = 0.0, np.inf
        self.glide: tuple[float, int] | None = None  # when its price last moved, and up or down
        self._spread = self._coming[-1].ask - self._coming[-1].bid
        self._next_quote()

    def _next_quote(self) -> None:
        self._scheduled = self._coming.popleft()
        self.set_quote(self._scheduled.bid, self._scheduled.ask)
        self.next_change: float = self._coming[0].time if self._coming else self._end_of(self.index)

    @property
    def is_ending(self) -> bool:
        """Whether the next change finishes a bar."""
        return self.is_open and not self._coming

    def change(self) -> None:
        """Give the next quote of the bar that is forming, or finish it, or open the next one."""
        if self._coming:
            self._next_quote()
        elif self.is_open:
            self._last_tick = self.next_change - 1
            self.is_open, self.next_change = False, self.next_open
            if self.index in self._ticks:
                return
            self.set_price(self._close)
            if self._asks is not None:
                self.ask = round(self._asks.item(self.index, 3), self.listing.spec.digits + 6)
        else:
            self._open(self.index + 1)

    def set_price(self, bid: float, ask: float | None = None) -> None:
        if self._coming:
            self._coming, self.next_change = deque(), self._end_of(self.index)
        self.set_quote(bid, ask or round(bid + self._spread, self.listing.spec.digits + 2))

    def set_quote(self, bid: float, ask: float) -> None:
        self.bid, self.ask = bid, ask
        self._seen_high, self._seen_low = max(self._seen_high, bid), min(self._seen_low, bid)

    def first_reached(self, levels: Sequence[tuple[Side, float]]) -> tuple[float, float] | None:
        """Return the quote at the nearest of some entry prices that the forming bar will reach."""
        quotes, spread = [], self._spread
        for side, price in levels if self.is_open else ():
            high, low = self.closing_range(side.opposite)
            if low - _TOUCH * price <= price <= high + _TOUCH * price:
                quotes.append(
                    (price - spread, price) if side is Side.BUY else (price, price + spread)
                )
        return min(quotes, key=lambda quote: abs(quote[0] - self.bid), default=None)

    def was_entered_against(self, side: Side, opened: int) -> bool:
        """Say whether a position was opened as the price glided the other way in this bar."""
        return bool(self.glide and opened >= int(self.glide[0]) and self.glide[1] != side)

    def last_price(self, side: Side) -> float:
        """Return the price at which `side` can be closed as the forming bar ends."""
        return float(self._close + self._spread * (side is Side.SELL))

    def closing_range(self, side: Side) -> tuple[float, float]:
        """Return the forming bar's highest and lowest price at which `side` can be closed."""
        if self.index in self._ticks:  # it has all been played
            return (self.bid, self.bid) if side is Side.BUY else (self.ask, self.ask)
        if side is Side.BUY:
            return self._high, self._low
        if self._asks is None:
            spread = self.ask - self.bid
            return self._high + spread, self._low + spread
        _, high, low, _ = self._asks[self.index].tolist()
        return high, low

    def quote(self, now: float) -> Quote:
        return Quote(now if self.is_open else self._last_tick, self.bid, self.ask)

    def is_trading(self, now: float) -> bool:
        listing = self.listing
        has_begun = now >= listing.trading_from and now % DAY >= listing.daily_trading_from
        return self.is_open and has_begun

    def ticks(self, since: float, until: float) -> Iterator[Quote]:
        """Yield the quotes on record: each bar's first, and those of a rollover's widening."""
        if not self.listing.has_quotes:
            return
        first = max(int(np.searchsorted(self._opens, since, "right")) - 1, 0)
        for index in range(first, int(np.searchsorted(self._opens, until, "right"))):
            yield from (quote for quote in self._quotes_of(index) if since <= quote.time <= until)

    def rates(self, timeframe: Timeframe, count: int, index: int) -> Bars | None:
        """Return the last `count` bars up to bar `index`, or None if they are finer than ours."""
        if timeframe is self.timeframe:
            return self._played(max(index + 1 - count, 0), index)
        if timeframe.seconds % self.timeframe.seconds:
            return None
        if timeframe not in self._coarser:
            changes = np.diff(_period_starts(self._times, timeframe), prepend=-1)
            self._coarser[timeframe] = np.flatnonzero(changes)
        starts = self._coarser[timeframe]
        starts = starts[: np.searchsorted(starts, index, "right")][-count:]
        return _merge(self._played(starts[0], index), starts - starts[0], timeframe)

    def _played(self, first: int, last: int) -> Bars:
        bars = np.frombuffer(bytearray(self.bars[first : last + 1].tobytes()), BAR)  # a quick copy
        if last == self.index and self.is_open:
            time, price, _, _, _, _, spread, _ = bars.item(-1)
            high, low = max(price, self._seen_high), min(price, self._seen_low)
            bars[-1] = (time, price, high, low, self.bid, 1, spread, 0)
        return bars


def _period_starts(times: np.ndarray, timeframe: Timeframe) -> np.ndarray:
    if timeframe is Timeframe.MN1:
        return times.astype("M8[s]").astype("M8[M]").astype("M8[s]").astype(np.int64)
    origin = _FIRST_SUNDAY if timeframe is Timeframe.W1 else 0
    starts: np.ndarray = times - (times - origin) % timeframe.seconds
    return starts


def _merge(fine: Bars, starts: np.ndarray, timeframe: Timeframe) -> Bars:
    bars = np.zeros(len(starts), BAR)
    bars["time"] = _period_starts(fine["time"][starts], timeframe)
    bars["open"] = fine["open"][starts]
    bars["close"] = fine["close"][np.append(starts[1:], len(fine)) - 1]
    combine = {"high": np.maximum, "low": np.minimum, "spread": np.minimum, "tick_volume": np.add}
    for field, how in combine.items():
        bars[field] = how.reduceat(fine[field], starts)
    return bars
