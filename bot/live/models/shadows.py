"""Follows a market's shadow trades as each bar closes, and gives those that have ended."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bot.config.market import Market
from bot.decision.exit_rules import exit_rules, values_for_exits
from bot.decision.labels import with_labels
from bot.fills.exit_rules import NO_RULES, ExitRules
from bot.fills.exits import find_exits
from bot.fills.outcomes import outcomes_of
from bot.fills.prices import Prices
from bot.journal.journal import Journal
from bot.journal.records import OrderRecord, SignalRecord
from bot.live.exits.followed import FollowedTrades
from bot.live.exits.rules import recent_table
from bot.live.feed.closed_bars import History
from bot.live.feed.recent_costs import RecentCosts
from bot.ops.logs import Logs
from bot.strategy.functions import FunctionError

BARS_OF_FAILURE = 24  # of a function that shadow trades need, before they are given up

Positions = Mapping[str, OrderRecord]  # by signal: closed ones whose label only the bars can tell


class EndedTrade(NamedTuple):
    signal: str
    order: OrderRecord | None  # its closed position, unless it is a shadow
    exit_time: int
    r: float
    label: float
    known_at: int  # later than the exit if the label's own barriers took longer


class Shadows:
    def __init__(self, market: Market, journal: Journal, logs: Logs, costs: RecentCosts) -> None:
        self._market, self._journal, self._logs, self._costs = market, journal, logs, costs
        self._followed, self._failed_bars = FollowedTrades(), set[int]()
        self.values: dict[int, dict[str, float]] = {}  # the strategy's, by bar, not yet recorded

    def oldest_bar_needed(self, positions: Positions, last_bar: int) -> int:
        return self._followed.oldest_bar_needed(self._not_yet_followed(positions), last_bar)

    def follow(self, history: History, positions: Positions) -> list[EndedTrade]:
        """Return the trades that end by the last bar of `history`, and are not yet learned."""
        market, followed, bars = self._market, self._followed, history.bars
        new, newest = self._not_yet_followed(positions, history.oldest), int(bars["time"][-1])
        if history.is_capped:
            gone = [signal.id for signal in new if signal.bar_time < history.oldest]
            self._drop(gone, "the terminal no longer has its bars")
        new = [signal for signal in new if history.oldest <= signal.bar_time < newest]
        first = followed.first_bar_needed(bars, new)
        try:
            table = recent_table(market, bars, first)
        except FunctionError as error:
            self._failed_bars.add(newest)
            if len(self._failed_bars) >= BARS_OF_FAILURE:
                why = f"its exits cannot be worked out. {error}".replace("\n", " ").rstrip(".")
                self._drop([*followed.ids, *(signal.id for signal in new)], why)
            return []
        self._failed_bars.clear()
        if values := values_for_exits(table):
            self.values[newest] = values
        if not (followed.ids or new):
            return []
        prices = self._costs.prices(bars[first:], history.forming)
        followed.move_to(prices, new)
        for row in np.flatnonzero(followed.trades.is_void).tolist():
            self._journal.end_signal(followed.ids[row])  # it could not have been entered
        rules = exit_rules(market, table, prices, followed.tick_size)
        return _ended(market, prices, rules, followed, positions)

    def _not_yet_followed(self, positions: Positions, since: float = -np.inf) -> list[SignalRecord]:
        wanted = dict.fromkeys([*self._journal.shadowed_signals(self._market.model_id), *positions])
        self._followed.keep_only(wanted, since)
        known = set(self._followed.ids)
        return [self._journal.signal(each) for each in wanted if each not in known]

    def _drop(self, signals: list[str], why: str) -> None:
        for signal in signals:
            self._journal.end_signal(signal)
            self._logs.warning(
                "shadow_dropped", f"{signal} gets no label: {why}.", signal_id=signal
            )


def follow_trades(
    market: Market, prices: Prices, signals: Sequence[SignalRecord], positions: Positions
) -> list[EndedTrade]:
    """Return the fixed brackets whose labels are decided on `prices`, which reach back to them."""
    followed = FollowedTrades()
    followed.move_to(prices, signals)
    return _ended(market, prices, NO_RULES, followed, positions)


def _ended(
    market: Market, prices: Prices, rules: ExitRules, followed: FollowedTrades, positions: Positions
) -> list[EndedTrade]:
    plans, trades, ids = followed.plans, followed.trades, followed.ids
    exits, ended = find_exits(prices, plans, trades, rules), []
    if exits.is_closed.any() or positions:  # not on most bars, which spares most of the work
        found = outcomes_of(prices, plans, trades, exits, rules)
        for row in (row for row, each in enumerate(ids) if each in positions):
            found.exit_time[row], found.r[row] = positions[ids[row]].ending
        found = with_labels(market, found, plans, prices, trades.entry_bar)
        columns = (found.exit_time, found.r, found.label, found.known_time)
        ended = [
            EndedTrade(ids[row], positions.get(ids[row]), *(c[row].item() for c in columns))
            for row in np.flatnonzero(found.is_labelled).tolist()
        ]
    if market.label_kind != "triple_barrier":  # whose own barriers are followed from the entry
        followed.advance(prices, exits)
    return ended
