"""Holds the bot to its guarantees, by the broker's own books and the true bars."""

from collections import Counter, defaultdict

import pytest

from bot.config.settings import Settings
from bot.market.timeframes import DAY, HOUR, iso
from bot.sim import constants as mt5
from bot.sim import dealer
from bot.strategy.columns import NAMES
from tests.faults import decisions
from tests.faults.exits import ExitsAuditor, Trade
from tests.faults.levels import LevelsAuditor
from tests.faults.limits import LimitsAuditor
from tests.faults.rulebook import Rulebook
from tests.faults.rules import check, entry_deals, is_all_ours, is_ours, net
from tests.faults.setups import strategy_file

CENT = 0.01


class Auditor:
    def __init__(self, world):
        self.world, self.books, self.exchange = world, world.books, world.exchange
        self.limits = LimitsAuditor(world, Settings.model_validate(world.settings).limits)
        self.entries = {}  # by ticket
        self.exits, self.levels = ExitsAuditor(world, self.entries), LevelsAuditor(self.exchange)
        self.markets = {}  # by symbol: those that the bot was last started with
        self._rules = {}  # by model, of every start
        self._bars_watched = defaultdict(set)  # by model
        self._last_watched = {}  # by model, while it stays in the settings
        self._shut_until = {}  # by symbol, as the server's replies have it
        self.server_is_stubborn = False
        self._kept_open = set()  # positions whose close FIFO has refused
        self.before_a_start()
        for symbol, market in self.markets.items():
            self._last_watched[market.model_id] = self.exchange.feeds[symbol].index

    # As it happens

    def before_a_start(self):
        """Read the settings and the strategy file, as the bot is about to."""
        settings, file = Settings.model_validate(self.world.settings), strategy_file(self.world)
        self.markets = {}
        for market in settings.markets:
            if market.signal.function and not file.exists():
                continue
            self.markets[market.symbol] = market
            if market.model_id not in self._rules:
                source = market.signal.function and file.read_text(encoding="utf-8")
                rules = Rulebook(market, self.exchange.feeds[market.symbol], source)
                if source:
                    rules.market = market.with_columns(
                        tuple(n for n in NAMES if n in rules.columns)
                    )
                self._rules[market.model_id] = rules
        models = {market.model_id for market in self.markets.values()}
        self._last_watched = {m: bar for m, bar in self._last_watched.items() if m in models}

    def before_a_poll(self):
        self.exits.before_a_poll()
        self.levels.note_quotes()

    def before_send(self, request):
        check(7, self.world.terminal.books is self.books, "an order went to another account")
        is_at_once = request.action in (mt5.TRADE_ACTION_DEAL, mt5.TRADE_ACTION_SLTP)
        check("levels", is_at_once, "an order was left to rest at the broker")
        if request.position:
            held = self.books.by_ticket(request.position)
            is_own = held and is_all_ours(self.books, held.id)
            check(4, is_own, f"#{request.position} was touched")
            self.exits.before_send(request, held, held.id in self._kept_open)
        else:
            self._before_entry(request)

    def _before_entry(self, request):
        feed, market = self.exchange.feeds[request.symbol], self.markets[request.symbol]
        signal = self._newest_signal(market)
        rules, side = self._rules[market.model_id], 1 if request.type == mt5.ORDER_TYPE_BUY else -1
        set_off = self.exchange.now - market.risk.max_signal_age_seconds
        was_shut = self._tradable_from(market) > rules.time[feed.index]
        self.levels.before_entry(signal, rules, side, since=0 if was_shut else set_off)
        opens = rules.time[feed.index]
        check(9, not rules.is_flat(opens, opens + HOUR), f"{signal} was sent in flat hours")
        check(5, not self._is_late(market), f"{signal} was late")
        _, stop, target = self._intent("signal", signal)
        has_target = market.risk.target_atr or "target_long" in rules.columns
        check(3, bool(target) == bool(has_target), f"{signal} has the target {target}")
        loss_per_lot = self._check_risk(request, signal, stop, target)
        levels = request.price, stop, target
        trade = Trade(signal, rules, feed.index, side, *levels, loss_per_lot)
        self.entries[self.next_ticket()] = trade

    def _intent(self, column, value):
        """Return the signal, stop and target of the order that is being sent."""
        journal = self.world.journal
        sql = f"SELECT signal, stop, target FROM orders WHERE {column} = ? AND state = 'sent'"
        intents = journal.query(sql, value)
        check(1, intents and not journal._db.in_transaction, f"{value} had no intent on disk")
        return intents[-1]

    def _check_risk(self, request, signal, stop, target):
        """Check what holds for any entry, and return what a lot of it loses at its stop."""
        feed, market = self.exchange.feeds[request.symbol], self.markets[request.symbol]
        listing = feed.listing
        has_bracket = (request.sl, request.tp) == (stop, target)
        check(3, has_bracket or listing.refuses_entry_stops, f"{signal} was sent with no bracket")
        check("quotes", feed.bid <= feed.ask, f"{signal} was sent on a crossed quote")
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
        return loss_per_lot

    def next_ticket(self):
        return self.exchange.last_ticket + 1

    def _newest_signal(self, market):
        feed = self.exchange.feeds[market.symbol]
        return f"{market.model_id}_{iso(feed.bars['time'][feed.index - 1])}"

    def _tradable_from(self, market, by_replies=True):
        feed = self.exchange.feeds[market.symbol]
        stamp = int(feed.bars["time"][feed.index])
        return max(
            stamp,
            stamp // DAY * DAY + feed.listing.daily_trading_from,
            self._shut_until.get(market.symbol, 0) if by_replies else 0,
        )

    def _is_late(self, market, by_replies=True):
        """The age of an entry at a level runs from the touch."""
        rules, start = self._rules[market.model_id], self._tradable_from(market, by_replies)
        if not abs(rules.value("side", self.exchange.feeds[market.symbol].index - 1)) > 0:
            start = max(start, self.levels.reached_at(rules) or self.exchange.now)
        return self.exchange.now - start > market.risk.max_signal_age_seconds

    def after_send(self, result):
        """Forget an entry that the server never numbered, as its ticket will go to another."""
        self.entries.pop(self.next_ticket(), None)
        self.exits.after_send(result)
        if result and result.retcode == mt5.TRADE_RETCODE_MARKET_CLOSED:
            self._shut_until[result.request.symbol] = (self.exchange.now // 60 + 1) * 60
        if result and result.retcode == mt5.TRADE_RETCODE_FIFO_CLOSE:
            self._kept_open.add(self.books.by_ticket(result.request.position).id)

    def after_a_calm_poll(self):
        self._check_ages()
        for held in self._ours_that_can_be_changed():
            opening = self.books.deals_of(held.id)[0]
            if opening.time == self.exchange.now:
                has_both = not self.entries[held.id].is_bare(held)
                check(3, has_both or self._is_excused(held), f"#{held.id} did not get its stop")

    def _check_ages(self):
        for market in self.markets.values():
            signal = self._newest_signal(market)
            sql = "SELECT 1 FROM signals WHERE id = ? AND reason = 'late'"
            rules, bar = self._rules[market.model_id], self.exchange.feeds[market.symbol].index
            if abs(rules.value("side", bar - 1)) > 0 and self.world.journal.query(sql, signal):
                is_late = self._is_late(market, by_replies=False)
                check("age", is_late, f"{signal} was called late while it was young")

    def after_a_watched_move(self):
        """The price has moved in front of a bot that was looking a moment ago."""
        for market in self.markets.values():
            rules, signal = self._rules[market.model_id], self._newest_signal(market)
            is_new = self.levels.reached_at(rules, perhaps=True) == self.exchange.now
            is_new &= not self.exits.is_closing(market.symbol)  # for which an entry waits a little
            if is_new and self.levels.sides_at_their_level(rules) and self._is_working(market):
                sql = "SELECT 1 FROM signals WHERE id = ? AND reason != 'late'"
                check("levels", self.world.journal.query(sql, signal), f"{signal} was missed")

    def _is_working(self, market):
        """Say whether its function has worked since the bar began, and the bot has begun on it."""
        feed = self.exchange.feeds[market.symbol]
        skipped = {line["bar_time"] for line in self.world.logged("bar_skipped")}
        has_skipped = iso(feed.bars["time"][feed.index - 1]) in skipped
        return self.world.service.runners[market.model_id].is_started and not has_skipped

    def _is_excused(self, held):
        """Say whether the server takes no request for a position, and the user has been told."""
        is_told = any(self.exits.was_said(each, held) for each in ("stop_missing", "close_failed"))
        return self.server_is_stubborn and is_told

    def after_a_calm_spell(self):
        self.limits.after_a_calm_spell()
        self.exits.after_a_calm_spell()
        for symbol, market in self.markets.items():
            model, feed = market.model_id, self.exchange.feeds[symbol]
            if self.world.service.runners[model].is_started and feed.is_open:
                first = self._last_watched.get(model, feed.index + 1)
                self._bars_watched[model].update(range(first, feed.index + 1))
                self._last_watched[model] = feed.index
        check("levels", not self.books.working_orders, "an order rests at the broker")
        for held in self._ours_that_can_be_changed():
            if self.exchange.feeds[held.symbol].is_trading(self.exchange.now - 80):
                trade = self.entries[held.id]
                is_protected = held.stop and held.stop in {trade.stop, *trade.sent, *trade.by_hand}
                is_protected = is_protected and not trade.is_bare(held)
                if held.id in self._kept_open:  # the price may be past a level that it lost
                    is_protected = held.stop
                check(
                    3, is_protected or self._is_excused(held), f"#{held.id} has no stop or target"
                )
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
        may_repeat = ("order_failed", "stop_moved")
        told = Counter((e["event"], e["signal_id"]) for e in events if e["event"] not in may_repeat)
        self._check_positions(events)
        check(2, set(told.values()) <= {1}, f"logged twice: {told.most_common(1)}")
        log = self.world.logged()
        for model, rules in self._rules.items():
            own = [event for event in events if event["signal_id"].startswith(model)]
            learner = self._replay(rules, own, log)
            if (runner := self.world.service.runners.get(model)) and runner.is_started:
                is_replay = runner.model.learner.state() == learner.state()
                check(6, is_replay, "the model is not a replay of its labels")

    def _replay(self, rules, events, log):
        """Check a model's signals, and return the learner that its labels make."""
        skipped = {line["bar_time"] for line in log if line["event"] == "bar_skipped"}
        decisions.check_signals(rules, events, self._bars_watched[rules.market.model_id], skipped)
        feed = self.exchange.feeds[symbol := rules.market.symbol]
        closes = (line for line in log if line["event"] == "bar_closed")
        handled = {e["bar_time"]: e["timestamp"] for e in closes if e["symbol"] == symbol}
        return decisions.replay(rules, feed.bars[: feed.index], events, self.world.journal, handled)

    def _check_positions(self, events):
        fills = {deal.order: deal for deal in self.books.deals if is_ours(deal)}
        filled = {ticket: entry for ticket, entry in self.entries.items() if ticket in fills}
        origins = Counter(entry.origin for entry in filled.values())
        doubled = [origin for origin, count in origins.items() if count > 1]
        check(1, not doubled, f"{doubled} filled more than once")
        labels = {event["signal_id"]: event for event in events if event["event"] == "labelled"}
        opened = {e["signal_id"]: e["position_id"] for e in events if e["event"] == "opened"}
        positions = {entry.signal: fills[ticket].position_id for ticket, entry in filled.items()}
        check(2, opened == positions, f"opened differs at {opened.items() ^ positions.items()}")
        moves = defaultdict(list)
        for event in self.world.events("stop_moved"):
            moves[event["signal_id"]].append(event["stop"])
        for entry in filled.values():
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
            self.exits.at_the_end(entry, label, moves[signal])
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
