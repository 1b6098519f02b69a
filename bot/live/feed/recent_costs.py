"""What a market's recent bars and quotes say of its costs, measured once a day."""

import numpy as np

from bot.broker.adapter import Broker
from bot.config.market import Market
from bot.decision.planning import Terms, spread_terms
from bot.fills.prices import Prices
from bot.fills.rollover import Widening, days_needed, widening
from bot.fills.spreads import is_raw_spread, quotes_zero
from bot.fills.swap import bars_a_week
from bot.market.bars import Bars, Floats, Times, is_sound
from bot.market.spacing import longer_bars
from bot.market.symbols import Quote
from bot.market.timeframes import DAY


class RecentCosts:
    """Gives the service the estimates that a backtest makes from a whole file."""

    def __init__(self, broker: Broker, market: Market, terms: Terms) -> None:
        self._broker, self._market, self._terms = broker, market, spread_terms(market, terms)
        self._step = min(market.timeframe.seconds, DAY)
        self._times: Times = np.zeros(0, np.int64)  # each time at which a bar could open

    def see(self, quote: Quote) -> None:
        if not self._terms.is_raw and is_raw_spread(quote.bid, quote.ask):
            self._terms = self._terms._replace(is_raw=True)

    def measure_ahead(self, forming: int) -> None:
        """Measure a new day in an idle poll, so that no order has to wait for it."""
        self._measure(self._first, forming, forming)

    def measure(self, bars: Bars, forming: int) -> None:
        """Be ready for these closed bars; `forming` is the time of the newest one."""
        first, last = bars["time"][[0, -1]].tolist() if len(bars) else (forming, forming)
        self._measure(first, last, forming)

    def _measure(self, first: int, last: int, forming: int) -> None:
        self._first = first
        if len(self._times) and self._times[0] <= first and last < self._times[-1] + self._step:
            return
        timeframe, point = self._market.timeframe, self._terms.point
        count = (forming - first + days_needed(timeframe.seconds) * DAY) // timeframe.seconds
        bars = self._broker.bars(self._market.symbol, timeframe, count + 1)
        bars = bars.compress(is_sound(bars) & ~longer_bars(bars["time"], timeframe))
        self._times = np.arange(first, (forming // DAY + 1) * DAY, self._step)
        self._wider = widening(bars, timeframe.seconds, point, self._times)
        self._weekly_bars = bars_a_week(bars["time"], timeframe.seconds, self._times)
        self._terms = self._terms._replace(
            quotes_zero=quotes_zero(bars["spread"], timeframe.seconds)
        )

    def prices(self, bars: Bars, forming: int) -> Prices:
        """Give bids and asks to closed bars."""
        self.measure(bars, forming)
        at = (bars["time"] - self._times[0]) // self._step
        return Prices(bars, self._terms, widening=Widening(*(column[at] for column in self._wider)))

    def weekly_bars(self, times: Times) -> Floats:
        counts: Floats = self._weekly_bars[(times - self._times[0]) // self._step]
        return counts
