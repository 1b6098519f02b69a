"""Holds a bot that follows a program to its guarantees, and to the rules for making a copy."""

from collections import Counter

from bot.sim import constants as mt5
from tests.faults.auditor import Auditor
from tests.faults.expert import learning
from tests.faults.expert.copy_exits import Copy, CopyExitsAuditor
from tests.faults.expert.originals import FRESH_SECONDS, Originals
from tests.faults.expert.stops_of_following import FollowingAuditor
from tests.faults.rulebook import SLACK, TICK, Rulebook
from tests.faults.rules import check

MOST_RUN = 0.1


class ExpertAuditor(Auditor):
    """`terminal` is the real one, which in a dry run is not its world's."""

    def __init__(self, world, terminal):
        self._terminal, self.originals, self.counts = terminal, Originals(terminal.books), Counter()
        self._followed_from = {}  # by model, while it stays in the settings
        self._history = 0, 0  # the time and ticket at which it ended, as this poll began
        super().__init__(world)
        self.following = FollowingAuditor(world, self.originals, self.entries)
        self.exits = CopyExitsAuditor(world, self.entries, self.originals, self.next_ticket)
        feeds = self.exchange.feeds
        self._bars = {name: Rulebook(m, feeds[name], None) for name, m in self.markets.items()}

    def before_a_start(self):
        before = {market.model_id for market in self.markets.values()}
        super().before_a_start()
        models = {market.model_id for market in self.markets.values()}
        self._followed_from = {m: time for m, time in self._followed_from.items() if m in models}
        if before and models != before:
            self.following.forget_the_unseen()

    def _is_followed(self, entry):
        market = self.markets.get(entry.symbol)
        return market and entry.time >= self._followed_from.get(market.model_id, entry.time + 1)

    def before_a_poll(self):
        super().before_a_poll()
        until = self.exchange.now - self._terminal.faults.history_delay
        self._history = until, self.exchange.last_ticket
        self.following.follow(self._bars, self._is_followed)
        self.following.before_a_poll(until)

    def _before_entry(self, request):
        self.originals.follow()
        name, stop, target = self._intent("symbol", request.symbol)
        signal, market = self.world.journal.signal(name), self.markets[request.symbol]
        original, rules = self.originals.get(signal.program_position), self._rules[market.model_id]
        side = 1 if request.type == mt5.ORDER_TYPE_BUY else -1
        check(4, original, f"{name} copies a position that is not the program's")
        made = (copy for ticket, copy in self.entries.items() if self.books.deals_of(ticket))
        is_first = all(copy.original is not original for copy in made)
        check(1, is_first, f"#{original.id} already has a copy")
        is_alike = (original.symbol, original.side) == (request.symbol, side)
        check("copies", is_alike, f"{name} is not on the program's side")
        check(5, self.exchange.now - original.time <= FRESH_SECONDS, f"{name} was late")
        is_whole = original.share_left(*self._history) == 1
        check("copies", is_whole, f"{name} was sent after the program had closed some of it")
        self.following.before_entry(original)
        levels = learning.first_levels(signal, original)
        has_run = _overrun(original, rules, levels, request.price) > SLACK
        check("copies", not has_run, f"{name} was sent after the price had run")
        wanted = levels[0] or request.price - side * rules.risk.stop_atr * rules.atr(
            original.bar - 1
        )
        has_levels = -SLACK < side * (wanted - stop) < TICK and target == (levels[1] or 0)
        check(3, has_levels, f"{name} was sent with {stop} and {target}, not {levels}")
        loss_per_lot = self._check_risk(request, name, stop, target)
        about = name, rules, self.exchange.feeds[request.symbol].index, side, request.price
        copy = Copy(*about, stop, target, loss_per_lot, original=original)
        self.entries[self.next_ticket()] = copy

    def after_a_poll(self, sound_polls):
        """`sound_polls` are those in a row in which the terminal showed things as they are."""
        could_write = self.exits.can_write
        self.following.after_a_poll(sound_polls, could_write)
        if sound_polls:
            self.exits.after_a_sound_poll()
        else:
            self.exits.troubled_at = self.exchange.now
        for held, original in self.originals.open() if sound_polls >= 3 and could_write else ():
            if self._is_followed(original) and (feed := self.exchange.feeds[held.symbol]).is_open:
                original.stops_seen.setdefault(
                    (self.markets[held.symbol].model_id, held.stop), feed.index
                )

    def _check_ages(self):
        sql = "SELECT 1 FROM signals WHERE program_position = ? AND reason = 'late'"
        for _, original in self.originals.open():
            if self.exchange.now - original.time < FRESH_SECONDS and not original.exits:
                is_young = not self.world.journal.query(sql, original.id)
                check("age", is_young, f"#{original.id} was called late while it was young")

    def after_a_watched_act(self):
        """The program has just acted, with nothing wrong. One poll must decide on any entry."""
        if any("caught up with the balance" in text for text in self.world.service.logs.troubles):
            return  # the limits can doubt a history that has lagged, for ten minutes more
        sql = "SELECT id FROM signals WHERE model = ? AND program_position = ?"
        for held, original in self.originals.open():
            is_new = original.time == self.exchange.now and self._is_followed(original)
            if is_new and not self.exits.is_closing(held.symbol):  # for which an entry waits
                model, journal = self.markets[held.symbol].model_id, self.world.journal
                found = journal.query(sql, model, held.id)
                check("copies", found, f"#{held.id} was not followed within a poll")
                signal = journal.signal(found[0][0])
                price = self.exchange.feeds[held.symbol].quote(held.time).opening(held.side)
                levels = learning.first_levels(signal, original)
                has_run = _overrun(original, self._rules[model], levels, price) > -SLACK
                check("copies", has_run or signal.reason != "price_ran", f"#{held.id} had not run")

    def after_a_watched_move(self):
        """A program's entries have no levels to be reached."""

    def after_a_calm_spell(self):
        super().after_a_calm_spell()
        self.following.after_a_calm_spell()
        for symbol, market in self.markets.items():
            if self.exchange.feeds[symbol].is_open:
                self._followed_from.setdefault(model := market.model_id, self.exchange.now)
                sql = "SELECT program_position FROM signals WHERE model = ?"
                known = {number for (number,) in self.world.journal.query(sql, model)}
                for each in self.originals.values():
                    if each.symbol == symbol and self._is_followed(each) and each.id not in known:
                        check(2, self._is_left_out(each), f"the entry #{each.id} was missed")

    def _is_left_out(self, original):
        """Say whether its stop may lie within the spread, and the user has been told."""
        _, spread = self._bars[original.symbol].spreads(original.bar - 1)
        distances = (original.side * (original.price - stop) for stop, _ in original.first_levels)
        told = {line["program_position"] for line in self.world.logged("entry_skipped")}
        return original.id in told and any(0 < each < spread + SLACK for each in distances)

    def at_the_end(self):
        super().at_the_end()
        self.following.at_the_end(self.world.events())
        self.counts["program entries"] += len(self.originals)

    def _replay(self, rules, events, log):
        feed, journal = self.exchange.feeds[rules.market.symbol], self.world.journal
        learning.check_labels(rules, feed.listing, events, journal, self.originals, self.counts)
        return learning.replay(rules, feed, events, journal, self.originals)


def _overrun(original, rules, levels, price):
    """Return by how much a price is further from the program's entry than a copy's may be."""
    usual = rules.risk.stop_atr * rules.atr(original.bar - 1)
    most = MOST_RUN * min([usual, *(abs(level - original.price) for level in levels if level)])
    return abs(price - original.price) - most
