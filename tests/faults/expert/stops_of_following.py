"""Holds the bot to its rule for when to stop following: no sooner, and no later."""

import re
from dataclasses import dataclass

from tests.expert_advisor import PROGRAM
from tests.faults.rules import check

LOSER_ATR = 0.2


@dataclass
class Sign:
    """A cause to stop that the history will show."""

    what: str
    symbol: str
    time: int
    entry: int = 0  # the position, if it was added to a loser
    least: float = 0.0  # by which that loser had to be behind


class FollowingAuditor:
    def __init__(self, world, originals, copies):
        self.world, self._originals, self._copies = world, originals, copies
        self._books, self.exchange = originals.books, world.exchange
        self._named = set()  # the positions that an alert may name
        self._unseen, self._shown = [], []  # signs, and those in the history at this poll's start
        self._moved, self._levels_known = {}, set()  # of copies: now foreign, and ever so
        self.must_stop = None  # a cause that the bot has seen, since the user last resumed
        self._deals_seen, self._is_resuming = 0, False

    def follow(self, rules, is_followed):
        """`rules` are by symbol. `is_followed` says whether the bot must learn of an entry."""
        for deal in self._books.deals[self._deals_seen :]:
            number, symbol = deal.position_id, deal.symbol
            original = self._originals.get(number)
            if original and deal is original.deals[0]:
                atr = rules[symbol].atr(original.bar - 1)
                behind = self._behind(original) / atr
                if behind > LOSER_ATR - 1e-6:
                    self._named.add(number)
                if behind > LOSER_ATR + 1e-6 and is_followed(original):
                    what = f"#{number} was added to a loser"
                    self._unseen.append(Sign(what, symbol, deal.time, number, LOSER_ATR * atr))
            elif number in self._copies and deal.magic == PROGRAM:
                self._named.add(number)
                if is_followed(deal):
                    self._unseen.append(Sign(f"the program closed #{number}", symbol, deal.time))
        self._deals_seen = len(self._books.deals)

    def _behind(self, new):
        """Return how far the worst of the earlier positions on its side was behind."""
        earlier = (
            each
            for each in self._originals.values()
            if (each.symbol, each.side) == (new.symbol, new.side) and each.id < new.id
        )
        return max(
            (new.side * (e.price - new.price) for e in earlier if e.share_left(new.time)), default=0
        )

    def _still_shown(self):
        """A loser that closes in the same second may have gone first, for all that deals show."""
        return [
            sign
            for sign in self._shown
            if not sign.entry or self._behind(self._originals[sign.entry]) > sign.least
        ]

    def before_a_poll(self, history_until):
        if self._is_resuming:
            self._unseen, self.must_stop = [], None
        self._shown = [sign for sign in self._unseen if sign.time <= history_until]
        self._moved = {
            (held.id, level): f"#{held.id} was given the level {level}"
            for held in self._books.positions.values()
            if held.id in self._copies
            for level in _foreign_levels(held, self._copies[held.id])
            if (held.id, level) not in self._levels_known
        }
        self._levels_known |= self._moved.keys()

    def before_entry(self, original):
        shown = self._still_shown()
        seen = (s.what for s in shown if s.symbol == original.symbol and s.entry <= original.id)
        why = self.must_stop or next(seen, None)
        check("following", not why, f"#{original.id} was copied, though {why}")

    def after_a_poll(self, sound_polls, could_write):
        if self._is_resuming:
            self._unseen, self.must_stop = [], None
            self._is_resuming = any(row[1] == "resume" for row in self.world.journal.requests())
        elif sound_polls and could_write:
            feeds, shown = self.exchange.feeds, self._still_shown()
            seen = [s.what for s in shown if sound_polls >= 3 and feeds[s.symbol].is_open]
            self.must_stop = self.must_stop or next(iter([*seen, *self._moved.values()]), None)

    def forget_the_unseen(self):
        """A new model does not look at the entries that came before it."""
        self._unseen = []

    def on_resume(self):
        self._is_resuming = True

    def has_stopped(self):
        return any("stopped following" in text for text in self.world.service.logs.troubles)

    def after_a_calm_spell(self):
        is_told = not self.must_stop or self.has_stopped()
        check("following", is_told, f"there was no alert, though {self.must_stop}")

    def at_the_end(self, events):
        """A level that a full disk kept out of the journal looks foreign after a restart."""
        named = self._named | {
            ticket
            for ticket, copy in self._copies.items()
            if any(copy.by_hand) or copy.unwritten_by not in (None, self.world.service)
        }
        alerts = [line["message"] for line in self.world.logged("not_following")]
        for why in alerts + [e["detail"] for e in events if e.get("reason") == "not_following"]:
            number = int(re.search(r"#(\d+)", why)[1])
            check("following", number in named, f"it stopped without cause: {why}")


def _foreign_levels(held, copy):
    """Yield those that the bot cannot take for its own."""
    if held.stop and not copy.side * copy.stop <= copy.side * held.stop <= copy.wanted.perhaps:
        yield held.stop
    if held.target not in (0, copy.target) and copy.original.targets == {copy.target}:
        yield held.target
