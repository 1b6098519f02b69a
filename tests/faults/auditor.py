"""Holds the bot to its guarantees, by the broker's own books and the true bars."""

from collections import Counter
from dataclasses import dataclass

import pytest

from bot.config.settings import Settings
from bot.market.timeframes import DAY, iso
from bot.sim import constants as mt5
from bot.sim import dealer
from tests.world import MAGIC

CENTS = 0.05  # commission is known only from deals, which are rounded to the cent


class Broken(AssertionError):
    pass


def check(rule, holds, what):
    """`rule` is a guarantee's number, or a name."""
    if not holds:
        raise Broken(f"guarantee {rule}: {what}" if isinstance(rule, int) else f"{rule}: {what}")


@dataclass
class Entry:
    signal: str
    ticket: int


class Auditor:
    def __init__(self, world):
        self.world, self.books, self.exchange = world, world.books, world.exchange
        settings = Settings.model_validate(world.settings)
        self.markets, self.limits = {m.symbol: m for m in settings.markets}, settings.limits
        self.first_bars = {symbol: feed.index for symbol, feed in self.exchange.feeds.items()}
        self.entries = []
        self._planned = {}  # by ticket, the loss of one lot at the stop

    # As it happens

    def before_send(self, request):
        check(7, self.world.terminal.books is self.books, "an order went to another account")
        if request.position:
            deals = self.books.deals_of(getattr(self.books.by_ticket(request.position), "id", -1))
            check(
                4, all(map(self._is_ours, _entry_deals(deals))), f"#{request.position} was touched"
            )
        else:
            self._before_entry(request)

    def _before_entry(self, request):
        feed, market = self.exchange.feeds[request.symbol], self.markets[request.symbol]
        opened, signal_bar = feed.bars["time"][feed.index], feed.bars["time"][feed.index - 1]
        signal = f"{market.model_id}_{iso(signal_bar)}"
        check(
            5,
            self.exchange.now - opened <= market.risk.max_signal_age_seconds,
            f"{signal} was late",
        )
        journal = self.world.journal
        intents = journal.query("SELECT 1 FROM orders WHERE signal = ? AND state = 'sent'", signal)
        check(1, intents and not journal._db.in_transaction, f"{signal} had no intent on disk")
        loss = (
            abs(request.price - request.sl) * feed.listing.lot_value
            + feed.listing.commission_per_lot
        )
        allowed = min(self.books.balance, self.books.equity) * market.risk.percent / 100
        check(3, request.sl and request.tp, f"{signal} was sent without its bracket")
        check(
            3, request.volume * loss <= allowed + CENTS, f"{signal} risked {request.volume * loss}"
        )
        self._check_limits(market, signal, request.volume * loss)
        if self.books.netting:
            listed = [p for p in self.world.terminal._positions() if p.symbol == request.symbol]
            check(4, not listed, f"{signal} was netted against a listed position")
        self.entries.append(Entry(signal, self.exchange.last_ticket + 1))
        self._planned[self.entries[-1].ticket] = loss

    def _check_limits(self, market, signal, loss):
        books, limits = self.books, self.limits
        ours = [held for held in books.positions.values() if self._is_all_ours(held)]
        count = sum(held.symbol == market.symbol for held in ours)
        check("limits", count < market.risk.max_positions, f"{signal} joined {count} positions")
        at_risk = loss + sum(self._planned[held.id] * held.lots for held in ours)
        allowed = min(books.balance, books.equity) * limits.open_risk_percent / 100
        check("limits", at_risk <= allowed + CENTS, f"{signal} took open risk to {at_risk}")
        today = [deal for deal in books.deals if deal.time // DAY == self.exchange.now // DAY]
        if all(deal.type != mt5.DEAL_TYPE_BALANCE for deal in today):
            start = books.balance - sum(map(_net, today))
            fall = 100 * (1 - books.equity / start)
            check("limits", fall < limits.daily_loss_percent, f"{signal} came {fall}% down")

    def after_send(self):
        """Forget an entry that the server never numbered, as its ticket will go to another."""
        if self.entries and self.entries[-1].ticket > self.exchange.last_ticket:
            self.entries.pop()

    def _is_ours(self, deal):
        return deal.magic == MAGIC and deal.reason == mt5.DEAL_REASON_EXPERT

    def _is_all_ours(self, held):
        return all(map(self._is_ours, _entry_deals(self.books.deals_of(held.id))))

    def after_a_calm_spell(self):
        for held in self.books.positions.values():
            is_frozen = dealer.is_frozen(self.books, held)
            if (
                self._is_all_ours(held)
                and self.exchange.feeds[held.symbol].is_open
                and not is_frozen
            ):
                check(3, held.stop and held.target, f"#{held.id} has no stop or target")

    # At the end, with every position closed

    def at_the_end(self):
        events = self.world.events()
        told = Counter((e["event"], e["signal_id"]) for e in events if e["event"] != "order_failed")
        self._check_positions(events)
        check(2, set(told.values()) <= {1}, f"logged twice: {told.most_common(1)}")
        for symbol, market in self.markets.items():
            self._check_decisions(market, [event for event in events if event["symbol"] == symbol])

    def _check_positions(self, events):
        fills = {deal.order: deal for deal in self.books.deals if self._is_ours(deal)}
        filled = [entry for entry in self.entries if entry.ticket in fills]
        doubled = [s for s, count in Counter(entry.signal for entry in filled).items() if count > 1]
        check(1, not doubled, f"{doubled} filled more than once")
        labels = {event["signal_id"]: event for event in events if event["event"] == "labelled"}
        opened = {e["signal_id"]: e["position_id"] for e in events if e["event"] == "opened"}
        positions = {entry.signal: fills[entry.ticket].position_id for entry in filled}
        check(2, opened == positions, f"opened differs at {opened.items() ^ positions.items()}")
        for signal, position in positions.items():
            deals, label = self.books.deals_of(position), labels.get(signal)
            if (
                len(_entry_deals(deals)) > 1
                or not self._is_ours(deals[0])
                or self._is_blurred(deals)
            ):
                check(
                    4, not label or label["source"] == "shadow", f"learned from joined #{position}"
                )
                continue
            net = sum(map(_net, deals))
            check(2, label and label["position_id"] == position, f"#{position} has no label")
            check(2, label["profit"] == pytest.approx(net), f"#{position} made {net}: {label}")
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
        found = market.strategy.signals(feed.bars[: feed.index], self.first_bars[market.symbol] - 1)
        expected = {iso(signal.bar_time): (index, signal) for index, signal in found.items()}
        seen = [event["bar_time"] for event in events if event["event"] == "signal"]
        check(5, seen == list(expected), f"signals differ at {set(seen) ^ set(expected)}")
        latest_exit = ""
        for event in events:
            features = [*event.get("features", {}).values()]
            if event["event"] == "labelled":
                learner.learn(features, event["label"])
                latest_exit = max(latest_exit, event["exit_time"])
            elif event["event"] == "signal":
                index, signal = expected[event["bar_time"]]
                check(5, latest_exit < iso(feed.bars["time"][index + 1]), f"hindsight in {event}")
                check(
                    5, features == pytest.approx(signal.features, abs=1e-6), f"features of {event}"
                )
                check(
                    6, event["probability"] == learner.predict(features), f"another model: {event}"
                )
        model = self.world.service.roster.traders[market.model_id].model
        check(
            6, model.learner.state() == learner.state(), "the model is not a replay of its labels"
        )


def _net(deal):
    return deal.profit + deal.commission + deal.swap + deal.fee


def _entry_deals(deals):
    entries = (mt5.DEAL_ENTRY_IN, mt5.DEAL_ENTRY_INOUT)
    return [d for d in deals if d.entry in entries and d.reason != mt5.DEAL_REASON_ROLLOVER]
