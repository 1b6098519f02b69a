"""Decides, as each bar closes, where the stop of each position belongs and whether it must close.

It needs no model, and knows nothing of pauses and halts, so none of them holds up an exit.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from bot.config.market import Market
from bot.decision.exit_rules import exit_rules
from bot.decision.planning import Terms
from bot.execution.session import Session
from bot.fills.exit_rules import REASONS, Ending, ExitRules
from bot.fills.exits import Exits, find_exits
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.search import PRICE_SLACK
from bot.fills.stops import stop_endings
from bot.fills.trades import Trades
from bot.journal.journal import Journal
from bot.journal.records import OrderRecord
from bot.live.exits.followed import FollowedTrades
from bot.live.exits.rules import recent_table
from bot.live.feed.closed_bars import ClosedBars
from bot.live.feed.recent_costs import RecentCosts
from bot.live.functions.processes import FunctionProcesses
from bot.market.bars import Bars, Floats
from bot.market.columns import Indices
from bot.market.symbols import Quote, Side, SymbolSpec
from bot.ops.logs import Logs
from bot.strategy.functions import FunctionError, StillRunningError


class ExitWatcher:
    """Watches the positions of one model, by the rules that `market` has stored for it."""

    def __init__(
        self,
        market: Market,
        session: Session,
        journal: Journal,
        logs: Logs,
        processes: FunctionProcesses,
    ) -> None:
        self.market, self.name = market, f"the exits of {market.name} ({market.model_id[-8:]})"
        self._broker, self._journal, self._logs = session.broker, journal, logs
        self._processes, self._bars = processes, ClosedBars(session, journal, logs, market)
        self._followed = FollowedTrades()
        self._done: tuple[int, set[str]] = (-1, set())  # the forming bar, and for which signals

    def is_behind(self, order: OrderRecord, forming: int) -> bool:
        return self._done[0] < forming or order.signal not in self._done[1]

    def review(self, orders: list[OrderRecord], quote: Quote | None) -> list[OrderRecord]:
        """Return those of the open `orders` that have a new `rule_stop` or `close_reason`.

        The bars are enough, so no exit waits while the `quote` is missing or not believed.
        Each bar is followed once, so nothing that can fail may come between that and the return.
        """
        orders = found = [order for order in orders if not order.close_reason]
        newest = self._bars.forming_bar()
        forming = int(newest["time"][0])
        if quote:
            self._costs.see(quote)
        if any(self.is_behind(order, forming) for order in orders):
            with self._processes.calls_of(self.name), suppress(StillRunningError):
                found = self._on_new_bars(orders, forming)
        if quote and quote.time >= forming >= self._done[0]:  # else it may be older than the stops
            found = [self._in_this_bar(order, quote, newest) for order in found]
        return [new for new, old in zip(found, orders, strict=True) if new != old]

    def rest(self) -> None:
        """Stop waiting for a function or for bars, as no position needs them any longer."""
        self._processes.abandon(self.name)
        self._logs.trouble_over("bars_missing", self.name)

    @cached_property
    def _spec(self) -> SymbolSpec:
        return self._broker.spec(self.market.symbol)

    @cached_property
    def _costs(self) -> RecentCosts:
        terms = Terms(self._spec, 1.0, 0.0)  # only spreads are asked
        return RecentCosts(self._broker, self.market, terms)

    def _on_new_bars(self, orders: list[OrderRecord], forming: int) -> list[OrderRecord]:
        market, followed = self.market, self._followed
        by_signal = {order.signal: order for order in orders}
        followed.keep_only(by_signal)
        new = [self._journal.signal(each) for each in by_signal if each not in followed.ids]
        oldest = followed.oldest_bar_needed(new, forming)
        warm_up = market.strategy.warm_up * market.exits_follow_strategy
        history = self._bars.since(oldest, forming, warm_up)
        if history is None or not len(bars := history.bars):
            return orders
        new = [signal for signal in new if signal.bar_time < bars["time"][-1]]
        if followed.ids or new:
            first = followed.first_bar_needed(bars, new)
            prices = self._costs.prices(bars[first:], history.forming)
            try:
                table = recent_table(market, bars, first)
            except FunctionError as error:
                return self._close_all(orders, error)
            followed.move_to(prices, new)
            rules = exit_rules(market, table, prices, followed.tick_size, history.forming)
            by_signal |= self._follow(prices, rules, [by_signal[each] for each in followed.ids])
        if history.is_capped or bars["time"].searchsorted(oldest, "right") > warm_up:
            self._done = history.forming, set(by_signal)
            self._logs.trouble_over("bars_missing", self.name)
        else:
            self._wait_for_more_bars()
        return list(by_signal.values())

    def _wait_for_more_bars(self) -> None:
        """Have the next poll follow each position from its entry again."""
        self._followed.keep_only(())
        message = (
            f"{self.market.name}: an exit may come late, as the terminal has not yet given all "
            "the bars that its open positions need."
        )
        self._logs.trouble("bars_missing", self.name, message)

    def _follow(
        self, prices: Prices, rules: ExitRules, orders: list[OrderRecord]
    ) -> dict[str, OrderRecord]:
        """Follow each position from its real fill. The broker fires the levels that it has."""
        followed, count = self._followed, len(orders)
        stop, is_new = (
            np.array([o.stop for o in orders]),
            followed.trades.step == followed.trades.entry_bar,
        )
        plans = replace(followed.plans, slippage=np.zeros(count))
        followed.trades = trades = replace(
            followed.trades,
            entry=np.array([order.filled_price for order in orders]),
            stop=stop,
            stop_now=np.where(is_new, stop, followed.trades.stop_now),
            target=np.full(count, np.nan),
            is_void=np.zeros(count, np.bool_),
            fills_inside=np.zeros(count, np.bool_),
        )
        exits = self._missed_by_the_broker(prices, plans, trades, rules, orders)
        followed.advance(prices, exits)
        moves, found = stop_endings(plans, trades, exits.stop), {}
        for row, order in enumerate(orders):
            stop_wanted = exits.stop.item(row)
            if order.side * (stop_wanted - (order.rule_stop or order.stop)) > 0:
                order = replace(order, rule_stop=stop_wanted, rule_reason=str(REASONS[moves[row]]))
            if exits.ending[row] != Ending.OPEN:
                order = replace(order, close_reason=str(exits.reason[row]))
            found[order.signal] = order
        return found

    def _missed_by_the_broker(
        self,
        prices: Prices,
        plans: Plans,
        trades: Trades,
        rules: ExitRules,
        orders: list[OrderRecord],
    ) -> Exits:
        """Find the exits, but for a stop that the broker had in the bar that reached it."""

        def in_force(bars: Indices) -> Floats:
            ends = prices.time.take(bars, mode="clip") + prices.seconds
            return np.array([*map(self._stop_in_force, orders, ends.tolist())])

        bars, at_broker = trades.step, in_force(trades.step)
        while True:
            exits = find_exits(prices, plans, trades, rules, broker_stop=at_broker)
            bars = np.where(exits.is_closed, np.maximum(exits.bar, bars), bars)
            if np.array_equal(by_then := in_force(bars), at_broker):
                return exits
            at_broker = by_then

    def _stop_in_force(self, order: OrderRecord, before: int) -> float:
        """Return the tightest of its rules' stops that the broker had `before` a time."""
        side, first = order.side, order.stop
        seen, asked = self._journal.stop_before(order, before) or first, order.rule_stop or first
        return side * max(min(side * seen, side * asked), side * first)

    def _close_all(self, orders: list[OrderRecord], error: FunctionError) -> list[OrderRecord]:
        message = f"{self.market.name}: {error} Its positions need it to exit, so they are closed."
        self._logs.warning("exit_rule_failed", message.replace("\n", " "), **self.market.log_fields)
        return [replace(order, close_reason=Ending.RULE_FAILED.reason) for order in orders]

    def _in_this_bar(self, order: OrderRecord, quote: Quote, forming: Bars) -> OrderRecord:
        """Close a position whose price has reached a stop that the broker does not have yet."""
        side, stop = order.side, order.rule_stop
        if stop is None or side * (stop - (order.stop_now or order.stop)) <= PRICE_SLACK * stop:
            return order
        if side is Side.BUY:
            worst = min(quote.bid, forming["low"].item())
        else:  # bars are bids, and record their narrowest spread
            spread = forming["spread"].item() * self._spec.point
            worst = max(quote.ask, forming["high"].item() + min(spread, quote.ask - quote.bid))
        is_reached = side * (worst - stop) <= PRICE_SLACK * stop
        return replace(order, close_reason=order.rule_reason) if is_reached else order
