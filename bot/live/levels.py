"""A bar's entries at a level, watched through the next bar. Nothing rests at the broker."""

from math import inf

import numpy as np

from bot.execution.entry import Entry
from bot.fills.bracket import on_grid
from bot.fills.levels import filled_rows
from bot.fills.prices import Prices
from bot.fills.trades import is_reached
from bot.journal.records import as_plans
from bot.learning.gate import Skip
from bot.market.bars import Bars
from bot.market.symbols import Quote, Side

PASSED_UNSEEN = Skip("late", "the price passed its level while the bot was not looking")


class LevelWatch:
    """`entries` are scored already. The first to be reached cancels the other."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries, self._plans = entries, as_plans(entry.signal.plan for entry in entries)
        self.bar_time, self._age = entries[0].signal.bar_time, entries[0].age
        self._narrowest, self._widest = inf, 0.0

    @property
    def opens(self) -> int:
        return self._age.opens

    def trigger_prices(self) -> list[tuple[Side, float]]:
        """Return the first price at which each entry would be sent: an ask for a buy."""
        plans = self._plans
        prices = plans.level - plans.side * plans.tick_size * ~plans.is_breakout
        return [*zip(map(Side, plans.side), on_grid(prices, plans.digits).tolist(), strict=True)]

    def touched(self, quote: Quote, forming: Bars, now: float) -> Entry | None:
        """Return the entry whose level `quote` reaches, unless the other may have come first.

        `forming` is the newest bar so far, which shows a touch between two looks. The signal's age
        runs from the last look at which no level had been reached.
        """
        plans, spread = self._plans, quote.ask - quote.bid
        self._narrowest, self._widest = min(self._narrowest, spread), max(self._widest, spread)
        price, is_buy = quote.as_row().opening(plans.side), plans.side > 0
        at_level = is_reached(plans, price, price)
        low, high = (
            forming["low"] + is_buy * self._widest,
            forming["high"] + is_buy * self._narrowest,
        )
        was_reached = at_level | is_reached(plans, low, high)
        if not was_reached.any():
            self._age.start = max(self._age.start, now)
        if was_reached.sum() != 1 or not at_level.any():
            return None
        return self.entries[int(at_level.argmax())]

    def reached_in(self, prices: Prices) -> Entry | None:
        """Return the entry that the last bar of `prices` would have filled."""
        bar = np.full(len(self._plans), len(prices.time) - 1)
        rows = filled_rows(prices, self._plans, bar).row
        return self.entries[rows[0]] if len(rows) else None
