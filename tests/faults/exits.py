"""Holds each position's stop and exit to its rules: guarantees 3 and 9."""

from dataclasses import dataclass, field
from itertools import pairwise
from math import inf

from bot.decision.limits import LossMarks
from bot.sim import constants as mt5
from tests.faults.rulebook import SLACK, Pair, Rulebook
from tests.faults.rules import check, is_all_ours

RETRY_SECONDS = 85  # the bot's longest pause between two tries, as the polls of a calm spell see it
DONE = {mt5.TRADE_RETCODE_DONE, mt5.TRADE_RETCODE_DONE_PARTIAL, mt5.TRADE_RETCODE_NO_CHANGES}
NO_STOP = Pair(-inf, -inf)
MOVED_STOP = {"trailing_stop", "break_even"}
BY_RULE = {"rule", "max_bars", "opposite_signal", "flat_hours", "rule_failed"}


@dataclass
class Trade:
    """An entry that the bot sent. The stops after `filled` are times the side."""

    signal: str
    rules: Rulebook
    bar: int  # in which it was sent
    side: int
    price: float
    stop: float
    target: float
    loss_per_lot: float  # at the stop, with commission and any slippage that the settings give
    filled: float = 0.0
    bars_followed: int = 0
    wanted: Pair = NO_STOP  # the stop that its rules ask for, once that is a tighter one
    due: Pair = field(default_factory=lambda: Pair(set(), set()))  # the reasons to close it
    tightest_held: float = -inf  # by the broker, at any time
    known_stop: float = -inf  # that the bot cannot have missed, and nobody has moved since
    by_hand: set = field(default_factory=set)  # the stops and targets that the trader has set
    sent: set = field(default_factory=set)  # the stops that the bot has asked for
    moved_at: float = -inf  # when the bot last asked to set its stop
    closed_at: float = -inf  # or to close it
    closed_before: float = -inf  # and the time before that
    was_bare: bool = False  # it has lacked its stop or target in this poll

    @property
    def origin(self):
        """What may give only one position."""
        return self.rules.market.symbol, self.bar

    @property
    def needs_target(self):
        return bool(self.target)

    def is_bare(self, held):
        return not held.stop or (self.needs_target and not held.target)

    def lags(self, held):
        return held.stop and self.side * held.stop < self.wanted.surely - SLACK

    def targets_allowed(self, held):
        return {held.target or self.target}


class ExitsAuditor:
    def __init__(self, world, trades):
        self.world, self.books, self.exchange = world, world.books, world.exchange
        self._trades = trades
        self.function_fails_from = inf
        self._said = set()
        self._refused = []  # in this poll: what must be logged, under which rule, for what position

    def follow(self):
        """Bring every open trade up to now. Call it before and after anyone touches a stop."""
        for held, trade in self._open():
            feed, side, rules = self.exchange.feeds[held.symbol], trade.side, trade.rules
            trade.filled = self.books.deals_of(held.id)[0].price
            trade.tightest_held = max(trade.tightest_held, side * (held.stop or trade.stop))
            trade.was_bare |= trade.is_bare(held)
            for bar in range(trade.bar + trade.bars_followed, feed.index):
                self._note_prices(trade, rules.worst(bar, side))
                asked = (x if x > side * trade.stop else -inf for x in rules.stop_after(bar, trade))
                trade.wanted = Pair(*map(max, trade.wanted, asked))
                for reasons, new in zip(trade.due, rules.exits_at(bar + 1, trade), strict=True):
                    reasons |= new
                trade.bars_followed += 1
            self._note_prices(trade, Pair(inf, side * self.books.closing_price(held)))
            if feed.is_open and side > 0:
                self._note_prices(trade, Pair(inf, rules.open[feed.index]))
            if not feed.is_open:  # its last bar is over, though no new one has closed it
                self._note_prices(trade, Pair(inf, rules.worst(feed.index, side).perhaps))
            if rules.needs_its_function and self.function_fails_from <= self.exchange.now:
                trade.due.perhaps.add("rule_failed")

    def _note_prices(self, trade, worst):
        """A stop that the broker never had is for the bot to carry out."""
        if _passes_an_unset_stop(trade, worst.surely):
            trade.due.surely.add("trailing_stop")
        if worst.perhaps < trade.wanted.perhaps + SLACK:
            trade.due.perhaps.update(MOVED_STOP)

    def before_a_poll(self):
        self._refused.clear()
        for _, trade in self._open():
            trade.was_bare = False
        self.follow()

    def set_by_hand(self, held, stop, target):
        self.follow()
        if trade := self._trades.get(held.id):
            trade.by_hand |= {stop, target}
            if stop and stop != held.stop:
                trade.known_stop = -inf
        held.stop, held.target = stop, target
        self.follow()

    # Requests

    def before_send(self, request, held, is_kept_open):
        """`is_kept_open` says that FIFO has refused to close the position."""
        self.follow()
        trade = self._trades[held.id]
        if request.action == mt5.TRADE_ACTION_SLTP:
            self._before_a_change(request, held, trade, is_kept_open)
            trade.moved_at = self.exchange.now
            trade.sent.add(request.sl)
        else:
            has_cause = trade.due.perhaps or trade.was_bare or self._is_told_to_close_all()
            check(9, has_cause, f"#{held.id} was closed without cause")
            trade.closed_before, trade.closed_at = trade.closed_at, self.exchange.now

    def _before_a_change(self, request, held, trade, is_kept_open):
        side, name = trade.side, f"#{held.id}"
        stop = side * request.sl
        check(3, request.sl, f"{name} was stripped of its stop")
        if held.stop:
            check(3, stop > side * held.stop - SLACK, f"{name} had its stop loosened")
        elif not is_kept_open:
            is_as_tight = stop > max(side * trade.stop, trade.known_stop) - SLACK
            check(3, is_as_tight, f"{name} got back a looser stop than it had")
        is_asked_for = stop < max(side * trade.stop, trade.wanted.perhaps) + SLACK
        is_asked_for |= request.sl in trade.by_hand
        check("trailing", is_asked_for, f"{name} got {request.sl}, tighter than {trade.wanted}")
        targets = trade.targets_allowed(held)
        if is_kept_open:  # the price may be past the target that it lost
            targets.add(held.target)
        check(3, request.tp in targets, f"{name} had its target changed to {request.tp}")

    def after_send(self, result):
        self.follow()
        held = result and self.books.by_ticket(result.request.position)
        if held and result.retcode not in DONE:
            if result.request.action == mt5.TRADE_ACTION_DEAL:
                self._refused.append(("close_failed", 9, held))
            elif not self._trades[held.id].was_bare:
                self._refused.append(("stop_not_moved", "trailing", held))

    def _is_told_to_close_all(self):
        journal = self.world.journal
        marks = journal.note(LossMarks.note_key(f"{self.books.login}@{self.books.server}")) or {}
        is_halted = marks.get("daily_halt") or marks.get("drawdown_halt")
        closes = self.world.settings["limits"].get("close_positions")
        return journal.note("pause") == "flattening" or (is_halted and closes)

    # After polls

    def after_a_poll(self):
        for refusal in self._refused:
            self._check_said(*refusal, "had a request refused")

    def after_sound_polls(self):
        """The terminal has answered truly for a few polls, whatever the server and disk did."""
        for held, trade in self._open_and_quoted():
            if trade.due.surely and trade.closed_at == -inf:
                self._check_said("close_failed", 9, held, f"is due to close: {trade.due.surely}")
            elif not trade.due.perhaps and trade.closed_at == -inf and trade.lags(held):
                has_tried = trade.moved_at > -inf
                check("trailing", has_tried, f"#{held.id} was never sent {trade.wanted.surely}")

    def after_a_calm_spell(self):
        now = self.exchange.now
        for held, trade in self._open_and_quoted():
            rules, name = trade.rules, f"#{held.id}"
            opened = rules.time[trade.bar + trade.bars_followed]
            if rules.needs_its_function and trade.bars_followed:
                trade.due.surely.update(["rule_failed"] * (self.function_fails_from < opened))
            if trade.closed_at == now and trade.closed_before < now - RETRY_SECONDS:
                pass  # only its next look can show the bot that a confirmed close was not made
            elif trade.due.surely:
                self._check_said("close_failed", 9, held, f"is due to close: {trade.due.surely}")
                check(9, trade.closed_at > now - RETRY_SECONDS, f"{name} is no longer tried")
            elif trade.closed_at > now - RETRY_SECONDS:
                self._check_said("close_failed", 9, held, "would not close")
            elif trade.lags(held):
                what = f"has its stop at {held.stop}, not {trade.wanted.surely}"
                self._check_said("stop_not_moved", "trailing", held, what)
                is_tried = trade.moved_at > now - RETRY_SECONDS
                check("trailing", is_tried, f"{name} {what}, and that is no longer tried")
            trade.known_stop = trade.side * held.stop if held.stop else trade.known_stop

    def at_the_end(self, trade, label, stops_logged):
        """The trade log must tell of true moves, each once, and give a true reason for a close."""
        # A deal does not say which stop it hit, so one set by hand and unseen can pass for a move.
        was_guessed = trade.by_hand and label["exit_reason"] in MOVED_STOP
        is_true = set(stops_logged[: -1 if was_guessed else None]) <= {
            trade.stop,
            *trade.sent,
            *trade.by_hand,
        }
        is_true &= all(old != new for old, new in pairwise(stops_logged))
        check("trailing", is_true, f"{trade.signal} is said to have had the stops {stops_logged}")
        why = label["exit_reason"]
        check(9, why not in BY_RULE or why in trade.due.perhaps, f"{why} was not due: {label}")
        has_moved = trade.wanted.perhaps > -inf
        check("trailing", why not in MOVED_STOP or has_moved, f"no stop was moved: {label}")

    def is_closing(self, symbol):
        return any(held.symbol == symbol and trade.due.perhaps for held, trade in self._open())

    def was_said(self, event, held):
        if (event, held.id) not in self._said:
            self._said |= {(event, line["position_id"]) for line in self.world.logged(event)}
        return (event, held.id) in self._said

    def _check_said(self, event, rule, held, what):
        check(rule, self.was_said(event, held), f"#{held.id} {what}, and no failure was logged")

    def _open(self):
        for held in self.books.positions.values():
            if held.id in self._trades and is_all_ours(self.books, held.id):
                yield held, self._trades[held.id]

    def _open_and_quoted(self):
        """The bot has seen these quotes, so one that is past a stop makes an exit due."""
        self.follow()
        for held, trade in self._open():
            if self.exchange.feeds[held.symbol].is_open:
                price = trade.side * self.books.closing_price(held)
                self._note_prices(trade, Pair(price, price))
                yield held, trade


def _passes_an_unset_stop(trade, price):
    stop = trade.wanted.surely
    return stop > trade.tightest_held + SLACK and price < stop + SLACK
