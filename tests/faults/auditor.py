"""Holds the bot to its guarantees, by the broker's own books and the true bars."""

from collections import Counter
from dataclasses import dataclass

import pytest

from bot.config.settings import Settings
from bot.market.timeframes import DAY, iso
from bot.sim import constants as mt5
from bot.sim import dealer
from tests.faults.limits import LimitsAuditor
from tests.faults.rules import check, entry_deals, is_all_ours, is_ours, net

CENT = 0.01


@dataclass
class Entry:
    signal: str
    ticket: int
    price: float
    stop: float
    loss_per_lot: float  # at the stop, with commission and any slippage that the settings give


class Auditor:
    def __init__(self, world):
        self.world, self.books, self.exchange = world, world.books, world.exchange
        settings = Settings.model_validate(world.settings)
        self.markets = {market.symbol: market for market in settings.markets}
        self.limits = LimitsAuditor(world, settings.limits)
        self.first_bars = {symbol: feed.index for symbol, feed in self.exchange.feeds.items()}
        self.entries = {}  # by ticket
        self._shut_until = {}  # by symbol, as the server's replies have it
        self._kept_open = set()  # positions whose close FIFO has refused

    # As it happens

    def before_send(self, request):
        check(7, self.world.terminal.books is self.books, "an order went to another account")
        if request.position:
            held = getattr(self.books.by_ticket(request.position), "id", -1)
            check(4, is_all_ours(self.books, held), f"#{request.position} was touched")
        else:
            self._before_entry(request)

    def _before_entry(self, request):
        feed, market = self.exchange.feeds[request.symbol], self.markets[request.symbol]
        signal, listing, journal = self._newest_signal(market), feed.listing, self.world.journal
        check(5, not self._is_late(market), f"{signal} was late")
        intents = journal.query(
            "SELECT stop FROM orders WHERE signal = ? AND state = 'sent'", signal
        )
        check(1, intents and not journal._db.in_transaction, f"{signal} had no intent on disk")
        has_bracket = request.sl and request.tp
        check(3, has_bracket or listing.refuses_entry_stops, f"{signal} was sent with no bracket")
        check("quotes", feed.bid <= feed.ask, f"{signal} was sent on a crossed quote")
        stop = request.sl or intents[0][0]
        move = abs(request.price - stop) + 2 * market.costs.slippage_points * listing.spec.point
        loss_per_lot = move * listing.lot_value + listing.commission_per_lot
        loss, allowed = (
            request.volume * loss_per_lot,
            self.limits.capital * market.risk.percent / 100,
        )
        check(3, loss <= allowed + CENT, f"{signal} risked {loss} of {allowed}")
        self.limits.before_entry(market, signal, loss, self.entries)
        if self.books.netting:
            listed = [p for p in self.world.terminal._positions() if p.symbol == request.symbol]
            check(4, not listed, f"{signal} was netted against a listed position")
        ticket = self.exchange.last_ticket + 1
        self.entries[ticket] = Entry(signal, ticket, request.price, stop, loss_per_lot)

    def _newest_signal(self, market):
        feed = self.exchange.feeds[market.symbol]
        return f"{market.model_id}_{iso(feed.bars['time'][feed.index - 1])}"

    def _is_late(self, market, by_replies=True):
        feed = self.exchange.feeds[market.symbol]
        stamp = int(feed.bars["time"][feed.index])
        tradable = max(
            stamp,
            stamp // DAY * DAY + feed.listing.daily_trading_from,
            self._shut_until.get(market.symbol, 0) if by_replies else 0,
        )
        return self.exchange.now - tradable > market.risk.max_signal_age_seconds

    def after_send(self, result):
        """Forget an entry that the server never numbered, as its ticket will go to another."""
        self.entries.pop(self.exchange.last_ticket + 1, None)
        if result and result.retcode == mt5.TRADE_RETCODE_MARKET_CLOSED:
            self._shut_until[result.request.symbol] = (self.exchange.now // 60 + 1) * 60
        if result and result.retcode == mt5.TRADE_RETCODE_FIFO_CLOSE:
            self._kept_open.add(self.books.by_ticket(result.request.position).id)

    def after_a_calm_poll(self):
        for market in self.markets.values():
            signal = self._newest_signal(market)
            sql = "SELECT 1 FROM signals WHERE id = ? AND reason = 'late'"
            if self.world.journal.query(sql, signal):
                is_late = self._is_late(market, by_replies=False)
                check("age", is_late, f"{signal} was called late while it was young")
        for held in self._ours_that_can_be_changed():
            opening = self.books.deals_of(held.id)[0]
            if opening.time == self.exchange.now:
                check(3, held.stop and held.target, f"#{held.id} did not get its stop at once")

    def after_a_calm_spell(self):
        self.limits.after_a_calm_spell()
        for held in self._ours_that_can_be_changed():
            if self.exchange.feeds[held.symbol].is_trading(self.exchange.now - 80):
                is_protected = held.stop == self.entries[held.id].stop and held.target
                if held.id in self._kept_open:  # the price may be past a level that it lost
                    is_protected = held.stop
                check(3, is_protected, f"#{held.id} has no stop or target")
        unfilled = (order for order in self.books.past_orders.values() if order.volume_current)
        dead = {order.ticket for order in unfilled if order.time_done < self.exchange.now}
        sql = "SELECT ticket FROM orders WHERE state IN ('sent', 'accepted')"
        awaited = dead & {ticket for (ticket,) in self.world.journal.query(sql)}
        check("orders", not awaited, f"{awaited} was rejected, and is still waited for")

    def _ours_that_can_be_changed(self):
        return [
            held
            for held in self.books.positions.values()
            if is_all_ours(self.books, held.id)
            and self.exchange.feeds[held.symbol].is_trading(self.exchange.now)
            and not dealer.is_frozen(self.books, held)
        ]

    # At the end, with every position closed

    def at_the_end(self):
        events = self.world.events()
        told = Counter((e["event"], e["signal_id"]) for e in events if e["event"] != "order_failed")
        self._check_positions(events)
        check(2, set(told.values()) <= {1}, f"logged twice: {told.most_common(1)}")
        for symbol, market in self.markets.items():
            self._check_decisions(market, [event for event in events if event["symbol"] == symbol])

    def _check_positions(self, events):
        fills = {deal.order: deal for deal in self.books.deals if is_ours(deal)}
        filled = [entry for entry in self.entries.values() if entry.ticket in fills]
        doubled = [s for s, count in Counter(entry.signal for entry in filled).items() if count > 1]
        check(1, not doubled, f"{doubled} filled more than once")
        labels = {event["signal_id"]: event for event in events if event["event"] == "labelled"}
        opened = {e["signal_id"]: e["position_id"] for e in events if e["event"] == "opened"}
        positions = {entry.signal: fills[entry.ticket].position_id for entry in filled}
        check(2, opened == positions, f"opened differs at {opened.items() ^ positions.items()}")
        for entry in filled:
            signal, position = entry.signal, positions[entry.signal]
            deals, label = self.books.deals_of(position), labels.get(signal)
            if len(entry_deals(deals)) > 1 or not is_ours(deals[0]) or self._is_blurred(deals):
                check(
                    4, not label or label["source"] == "shadow", f"learned from joined #{position}"
                )
                continue
            made = sum(map(net, deals))
            check(2, label and label["position_id"] == position, f"#{position} has no label")
            check(2, label["profit"] == pytest.approx(made), f"#{position} made {made}: {label}")
            units = deals[0].volume * self.exchange.feeds[deals[0].symbol].listing.lot_value
            risked = units * abs(entry.price - entry.stop)
            check(
                "R",
                label["r"] == pytest.approx(made / risked),
                f"#{position} risked {risked}: {label}",
            )
        from_deals = {signal for signal, label in labels.items() if label["source"] == "deals"}
        check(4, from_deals <= positions.keys(), "learned from a position that is not its own")

    def _is_blurred(self, deals):
        """Here a hedge is always the later position, so only which of them came first matters."""
        orders = {deal.order for deal in deals if deal.entry == mt5.DEAL_ENTRY_OUT_BY}
        others = [d for d in self.books.deals if d.order in orders and d not in deals]
        return any(deal.profit for deal in others)

    def _check_decisions(self, market, events):
        """Live through the trade log with a learner of our own."""
        feed, learner = self.exchange.feeds[market.symbol], market.new_learner()
        first = self.first_bars[market.symbol] - 1
        found = market.strategy.find_signals(feed.bars[: feed.index], first)
        expected = {iso(time): row for row, time in enumerate(found.bar_time)}
        seen = [event["bar_time"] for event in events if event["event"] == "signal"]
        check(5, seen == list(expected), f"signals differ at {set(seen) ^ set(expected)}")
        latest_exit = ""
        for event in events:
            features = [*event.get("features", {}).values()]
            if event["event"] == "labelled":
                learner.learn(features, event["label"])
                latest_exit = max(latest_exit, event["exit_time"])
            elif event["event"] == "signal":
                row = expected[event["bar_time"]]
                opens, true_features = feed.bars["time"][found.bar[row] + 1], found.features[row]
                check(5, latest_exit < iso(opens), f"hindsight in {event}")
                check(5, features == pytest.approx(true_features, abs=1e-6), f"features of {event}")
                check(
                    6, event["probability"] == learner.predict(features), f"another model: {event}"
                )
        model = self.world.service.runners[market.model_id].model
        check(
            6, model.learner.state() == learner.state(), "the model is not a replay of its labels"
        )
