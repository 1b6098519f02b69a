"""Holds each copy's stop, target and closes to the program's position: guarantees 3 and 9."""

from dataclasses import dataclass, field
from math import inf

from bot.sim import constants as mt5
from tests.faults.exits import DONE, RETRY_SECONDS, ExitsAuditor, Trade
from tests.faults.expert.originals import Original
from tests.faults.rulebook import SLACK, Pair
from tests.faults.rules import check, is_ours

HALF_A_STEP = 0.005 + 1e-7  # of lots
PAUSE_SECONDS = 5  # after a request that a failed call kept from being sent


@dataclass
class Copy(Trade):
    original: Original = None
    has_new_target: bool = False  # the bot has seen the program's move
    targets_sent: set = field(default_factory=set)
    parts: set = field(default_factory=set)  # the tickets of the requests to close part of it
    part_at: float = -inf  # when the last of them was sent
    filled_lots: float = 0.0
    unwritten_by: object = None  # the run of the bot that moved a level while its disk was full

    @property
    def origin(self):
        return f"the copy of #{self.original.id}"

    @property
    def needs_target(self):
        return bool(self.target) and not self.has_new_target

    def targets_allowed(self, held):
        return super().targets_allowed(held) | self.original.targets

    def has_excess(self, held):
        left = self.filled_lots * self.original.share_left()
        return bool(left) and held.lots > max(left + HALF_A_STEP, 0.011)


class CopyExitsAuditor(ExitsAuditor):
    def __init__(self, world, trades, originals, next_ticket):
        super().__init__(world, trades)
        self._originals, self._next_ticket = originals, next_ticket
        self._is_part = False  # the last request
        self.can_write, self.troubled_at = True, -inf  # the bot, and its terminal

    def follow(self):
        self._originals.follow()
        for held, copy in self._open():
            side, original = copy.side, copy.original
            copy.filled_lots = self.books.deals_of(held.id)[0].volume
            copy.tightest_held = max(copy.tightest_held, side * (held.stop or copy.stop))
            copy.was_bare |= copy.is_bare(held)
            tightest = max(side * stop for stop in (copy.stop, *original.stops) if stop)
            copy.wanted = Pair(max(copy.wanted.surely, side * copy.stop), tightest)
            self._note_prices(copy, Pair(inf, side * self.books.closing_price(held)))
            if not original.share_left():
                for reasons in copy.due:
                    reasons.add("program_closed")

    # Requests

    def before_send(self, request, held, is_kept_open):
        self.follow()
        copy = self._trades[held.id]
        self._is_part = request.action == mt5.TRADE_ACTION_DEAL and request.volume < held.lots
        if self._is_part:
            due = copy.filled_lots * copy.original.share_left()
            is_due = held.lots - request.volume > due - HALF_A_STEP
            is_due |= not all(map(is_ours, self.books.deals_of(held.id)))  # see `at_the_end`
            check("copies", is_due, f"#{held.id} was to lose more than the program's share")
            copy.part_at = self.exchange.now
            copy.parts.add(self._next_ticket())
            return
        super().before_send(request, held, is_kept_open)
        if request.action == mt5.TRADE_ACTION_SLTP:
            copy.targets_sent.add(request.tp)
            copy.has_new_target |= self.can_write and request.tp not in (copy.target, held.target)
            if not self.can_write:
                copy.unwritten_by = copy.unwritten_by or self.world.service

    def after_send(self, result):
        held = result and self.books.by_ticket(result.request.position)
        if held and self._is_part and result.retcode not in DONE:
            self._refused.append(("part_not_closed", 9, held))
        else:
            super().after_send(result)

    # After polls

    def after_a_sound_poll(self):
        """One poll is enough for the bot to ask for all that the program has done."""
        may_pause = self.exchange.now < self.troubled_at + PAUSE_SECONDS
        for held, copy in self._open():
            name, side = f"#{held.id}", copy.side
            source = self._originals.books.positions.get(copy.original.id)
            if not source:
                if copy.closed_at == -inf and not may_pause:
                    self._check_said("close_failed", 9, held, "is due to close with the program")
                continue
            if self.can_write:
                tightest = max(copy.wanted.surely, side * (source.stop or copy.stop))
                copy.wanted = copy.wanted._replace(surely=tightest)
                copy.has_new_target |= source.target != copy.target
            if copy.closed_at > -inf or copy.was_bare or may_pause:
                continue
            if source.stop and side * (source.stop - held.stop) > SLACK:
                is_sent = any(side * (stop - source.stop) > -SLACK for stop in copy.sent)
                check("copies", is_sent, f"{name} was never sent the stop {source.stop}")
            if copy.has_new_target and held.target != source.target:
                is_sent = source.target in copy.targets_sent or copy.by_hand
                check("copies", is_sent, f"{name} was never sent the target {source.target}")
            if copy.has_excess(held) and not copy.parts:
                self._check_said("part_not_closed", 9, held, "is due to close in part")

    def after_a_calm_spell(self):
        super().after_a_calm_spell()
        for held, copy in self._open_and_quoted():
            source = self._originals.books.positions.get(copy.original.id)
            if copy.closed_at > -inf or not source:
                continue
            if copy.has_new_target and held.target != source.target:
                what = f"has its target at {held.target}, not {source.target}"
                self._check_said("stop_not_moved", "copies", held, what)
                is_tried = copy.moved_at > self.exchange.now - RETRY_SECONDS
                check("copies", is_tried, f"#{held.id} {what}, and that is no longer tried")

    def too_large(self):
        """Return the copies that have yet to follow a part close."""
        return [
            (held, copy)
            for held, copy in self._open_and_quoted()
            if copy.has_excess(held) and copy.closed_at == -inf
        ]

    def after_waiting_for_parts(self, since):
        """A part close in doubt has had time to be given up, and sent again."""
        for held, copy in self.too_large():
            self._check_said("part_not_closed", 9, held, "is due to close in part")
            check(9, copy.part_at >= since, f"a part of #{held.id} is no longer tried")

    def at_the_end(self, copy, label, stops_logged):
        super().at_the_end(copy, label, stops_logged)
        why, closed = label["exit_reason"], 0.0
        is_true = why != "program_closed" or why in copy.due.perhaps
        check(9, is_true, f"the program had not closed: {label}")
        entry, *later = self.books.deals_of(label["position_id"])
        for deal in later:
            if deal.order in copy.parts and is_ours(deal):
                closed += deal.volume
                due = entry.volume * (1 - copy.original.share_left(deal.time))
                what = f"#{deal.position_id} lost {closed:g} lots in parts, not {due:g}"
                check("copies", closed < due + HALF_A_STEP, what)
