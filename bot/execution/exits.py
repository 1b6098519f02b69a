"""Putting a missing stop back, moving a stop, and closing the bot's own positions."""

from collections import Counter
from math import isclose

from bot.broker.replies import MARKET_CLOSED, NO_CHANGES, OLDEST_FIRST, OrderStatus
from bot.errors import TerminalError
from bot.execution.entry import MINUTE
from bot.execution.entry_stops import nearest_stop
from bot.execution.matching import PROGRAM_CLOSED
from bot.execution.part_closes import PartCloses
from bot.execution.session import Session
from bot.execution.tracker import Holdings
from bot.journal.records import OrderRecord
from bot.market.account import Position
from bot.ops.logs import Logs

RETRY_SECONDS = 5
TRIES_TO_PROTECT = 3
QUICK_TRIES_TO_MOVE = 3  # later ones are a minute apart
_NOT_SO = "the server says it has, but it has not"


class ExitSender:
    """All its requests name their position, so sending one again can never open another."""

    def __init__(self, session: Session, logs: Logs) -> None:
        self._session, self._broker, self._logs = session, session.broker, logs
        self._not_before: dict[int, float] = {}
        self._tries: Counter[tuple[int, bool]] = Counter()  # by position and by claimed success
        self._tasks: dict[int, tuple[object, ...]] = {}
        self._moves: Counter[int] = Counter()  # tries at a position's present `rule_stop`
        self._said_closed: dict[int, float] = {}  # its lots when the server last said so
        self._parts = PartCloses(session, logs)

    def protect_or_close(self, holdings: Holdings, close_because: str | None) -> None:
        """Give each position the stop and target it should have, and close those that are due."""
        unwritten = {new.signal for old, new in holdings.changes if new.rule_lots != old.rule_lots}
        for order, position in holdings.own:
            try:
                self._attend(order, position, close_because)
                if not (close_because or order.close_reason):
                    self._parts.attend(order, position, order.signal not in unwritten)
            except TerminalError as error:
                holdings.failure = error
        if not holdings.failure:
            held = {order.position_id for order in holdings.orders}
            self._parts.keep_only(held)
            for ended in self._tasks.keys() - held:
                self._forget(ended)

    def _attend(self, order: OrderRecord, position: Position, close_because: str | None) -> None:
        needs_target = order.target and order.rule_target is None
        is_protected = position.stop and (position.target or not needs_target)
        because, now = close_because or _why_due(order), self._session.host.monotonic()
        levels = _levels_wanted(order, position)
        if is_protected and not because and levels == (position.stop, position.target):
            self._forget(position.id)
            return
        task = (bool(is_protected), bool(because), order.rule_stop, order.rule_target)
        if self._tasks.get(position.id) != task:  # a new one does not wait for the last one's turn
            self._tasks[position.id], self._moves[position.id] = task, 0
            self._not_before[position.id] = now
        if now < self._not_before[position.id]:
            return
        if obstacle := self._session.check().cannot_trade:
            if order.close_reason:
                self._report_unclosed(position, str(because), obstacle)
            return
        self._not_before[position.id] = now + RETRY_SECONDS
        if not is_protected and not self._protect(order, position):
            because = close_because = because or "its stop and target could not be set"
        if because:
            self._close(order, position, because, is_routine=not close_because)
        elif is_protected:
            self._move(position, *levels)

    def _forget(self, position_id: int) -> None:
        if self._tasks.pop(position_id, None) is not None:
            del self._tries[position_id, True], self._tries[position_id, False]
            del self._not_before[position_id], self._moves[position_id]
            self._said_closed.pop(position_id, None)
            for trouble in ("stop_missing", "stop_not_moved", "close_failed"):
                self._logs.trouble_over(trouble, str(position_id))

    def _wait_for_the_open(self, position: Position) -> None:
        """Try just after the next whole minute: sessions open on one, and an entry may wait."""
        wait = MINUTE - max(self._session.clock.now, 0) % MINUTE + RETRY_SECONDS
        self._not_before[position.id] = self._session.host.monotonic() + wait

    def _move(self, position: Position, stop: float, target: float) -> None:
        """Move the stop or the target. Only the next look tells whether it has moved."""
        reply = self._broker.protect(position, stop, target)
        self._moves[position.id] += 1
        is_stubborn = self._moves[position.id] > QUICK_TRIES_TO_MOVE
        if reply.retcode == MARKET_CLOSED:
            self._wait_for_the_open(position)
        elif is_stubborn:
            self._not_before[position.id] += MINUTE
        is_done = reply.outcome is OrderStatus.FILLED or reply.retcode == NO_CHANGES
        if is_stubborn or (reply.retcode and not is_done):
            why = _NOT_SO if is_done else reply.reason
            what, to = ("target", target or "none") if stop == position.stop else ("stop", stop)
            self._logs.trouble(
                "stop_not_moved",
                str(position.id),
                f"Could not move the {what} of {position.symbol} #{position.id} to {to}: {why}. "
                "The bot keeps trying, and closes the position if the price gets there first.",
                symbol=position.symbol,
                position_id=position.id,
                retcode=reply.retcode,
            )

    def _protect(self, order: OrderRecord, position: Position) -> bool:
        """Return False once there is no hope of getting the levels on."""
        stop, target = position.stop or order.tightest_stop, position.target or order.target
        target = target if order.rule_target is None else order.rule_target
        reply = self._broker.protect(position, stop, target)
        if reply.retcode == MARKET_CLOSED:
            self._wait_for_the_open(position)
            return True
        is_done = reply.outcome is OrderStatus.FILLED or reply.retcode == NO_CHANGES
        self._tries[position.id, is_done] += 1
        self._logs.trouble(
            "stop_missing",
            str(position.id),
            f"{position.symbol} #{position.id} lacked its stop or target. "
            f"Setting {stop} and {target or 'no target'}: {reply.reason}.",
            symbol=position.symbol,
            position_id=position.id,
            retcode=reply.retcode,
        )
        tries = self._tries[position.id, is_done]
        if is_done:
            return tries <= TRIES_TO_PROTECT  # the next look will tell whether it is true
        return tries < TRIES_TO_PROTECT and reply.outcome is not OrderStatus.REFUSED

    def _close(
        self, order: OrderRecord, position: Position, because: str, is_routine: bool
    ) -> None:
        reply = self._broker.close(position, order.magic)
        if reply.outcome is OrderStatus.FILLED:
            if self._said_closed.get(position.id) == position.lots:
                self._report_unclosed(position, because, _NOT_SO, reply.retcode)
                return
            self._said_closed[position.id] = position.lots
            log = self._logs.info if is_routine else self._logs.warning
            about = {
                "symbol": position.symbol,
                "position_id": position.id,
                "retcode": reply.retcode,
            }
            log("position_closed", f"Closed {position.symbol} #{position.id}: {because}.", **about)
            return
        if reply.retcode == MARKET_CLOSED:
            self._wait_for_the_open(position)
        if reply.retcode:  # otherwise it had just changed, and nothing was sent
            self._report_unclosed(position, because, reply.reason, reply.retcode)
        if reply.retcode == OLDEST_FIRST and not position.stop:
            self._stop_from_here(order, position)

    def _report_unclosed(
        self, position: Position, because: str, why: str, retcode: int = 0
    ) -> None:
        message = f"Could not close {position.symbol} #{position.id} ({because}): {why}. Trying on."
        about = {"symbol": position.symbol, "position_id": position.id, "retcode": retcode}
        self._logs.trouble("close_failed", str(position.id), message, **about)

    def _stop_from_here(self, order: OrderRecord, position: Position) -> None:
        """Give some stop to a position that is past its own levels and may not be closed yet."""
        broker, side = self._broker, position.side
        quote = broker.quote(position.symbol)
        nearest = nearest_stop(side, quote, broker.spec(position.symbol))
        stop = (min if side > 0 else max)(order.tightest_stop, nearest)
        broker.protect(position, stop, position.target)


def _why_due(order: OrderRecord) -> str | None:
    if order.close_reason == PROGRAM_CLOSED:
        return "the program has closed its own"
    return order.close_reason and f"its exit is due, {order.close_reason.replace('_', ' ')}"


def _levels_wanted(order: OrderRecord, position: Position) -> tuple[float, float]:
    """Return the stop and the target that its rules ask for. A tighter stop set by hand stays."""
    stop, target = order.rule_stop, order.rule_target
    if stop is None or not order.side.is_tighter(stop, position.stop):
        stop = position.stop
    return stop, position.target if target is None or isclose(target, position.target) else target
