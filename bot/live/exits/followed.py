"""Open trades and how far each has been followed, so that an old one costs no more than a new."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from bot.fills.exits import Exits
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.trades import Trades, enter
from bot.journal.records import SignalRecord, as_plans
from bot.market.bars import Bars, Times


class FollowedTrades:
    """It is kept in memory only. After a restart each trade is followed again from its entry."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.plans: Plans  # these two exist while there are `ids`
        self.trades: Trades
        self._until: Times = np.zeros(0, np.int64)  # the last bar that each was followed through

    @property
    def tick_size(self) -> float:
        return float(self.plans.tick_size[-1])

    def keep_only(self, ids: Collection[str], since: float = -np.inf) -> None:
        """Forget the trades that are not among `ids`, and those that need bars before `since`."""
        keeps = np.array([each in ids for each in self.ids], np.bool_) & (self._until >= since)
        if not keeps.all():
            self.ids = [each for each, is_kept in zip(self.ids, keeps, strict=True) if is_kept]
            self.plans, self.trades, self._until = (
                self.plans[keeps],
                self.trades[keeps],
                self._until[keeps],
            )

    def oldest_bar_needed(self, new: Sequence[SignalRecord], newest: int) -> int:
        return min([int(self._until.min(initial=newest)), *(signal.bar_time for signal in new)])

    def first_bar_needed(self, bars: Bars, new: Sequence[SignalRecord]) -> int:
        """Return an index into `bars`, early enough for a level that was set two bars back."""
        oldest = self.oldest_bar_needed(new, int(bars["time"][-1]) - 1)
        return max(int(bars["time"].searchsorted(oldest, "right")) - 2, 0)

    def move_to(self, prices: Prices, new: Sequence[SignalRecord]) -> None:
        """Count each trade's bars from the start of `prices`, and enter the `new` signals there."""
        if self.ids:
            shift = prices.time.searchsorted(self._until, "right") - self.trades.step
            moved = self.trades.entry_bar + shift, self.trades.step + shift
            self.trades = replace(self.trades, entry_bar=moved[0], step=moved[1])
        if not new:
            return
        plans, times = as_plans(s.plan for s in new), np.array([s.bar_time for s in new])
        trades = enter(prices, plans, prices.time.searchsorted(times, "right"))
        if self.ids:
            plans, trades = Plans.joined([self.plans, plans]), Trades.joined([self.trades, trades])
        self.ids += [signal.id for signal in new]
        self.plans, self.trades, self._until = plans, trades, np.append(self._until, times)

    def advance(self, prices: Prices, exits: Exits) -> None:
        """Note that the trades which are still open have been through all of `prices`."""
        trades, is_open = self.trades, ~exits.is_closed
        trades.step[is_open], self._until[is_open] = len(prices.time), prices.time[-1]
        self.trades = replace(
            trades,
            stop_now=np.where(is_open, exits.stop, trades.stop_now),
            fills_inside=trades.fills_inside & ~is_open,
        )
