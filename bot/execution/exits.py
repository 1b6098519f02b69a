"""Putting a missing stop back, and closing the bot's own positions."""

from collections import Counter

from bot.broker.replies import MARKET_CLOSED, NO_CHANGES, OLDEST_FIRST, OrderStatus
from bot.errors import TerminalError
from bot.execution.entry_stops import nearest_stop
from bot.execution.session import Session
from bot.execution.tracker import Holdings
from bot.journal.records import OrderRecord
from bot.market.account import Position
from bot.ops.logs import Logs

RETRY_SECONDS = 5
CLOSED_MARKET_RETRY_SECONDS = 60
TRIES_TO_PROTECT = 3


class ExitSender:
    """Both requests name their position, so sending one again can never open another."""

    def __init__(self, session: Session, logs: Logs) -> None:
        self._session, self._broker, self._logs = session, session.broker, logs
        self._not_before: dict[int, float] = {}
        self._tries: Counter[tuple[int, bool]] = Counter()  # by position and by claimed success

    def protect_or_close(self, holdings: Holdings, close_because: str | None) -> None:
        """Give each position its stop and target. Close it if that fails, or if told to."""
        for order, position in holdings.own:
            try:
                self._attend(order, position, close_because)
            except TerminalError as error:
                holdings.failure = error
        if not holdings.failure:
            for ended in self._not_before.keys() - {order.position_id for order in holdings.orders}:
                self._forget(ended)

    def _attend(self, order: OrderRecord, position: Position, close_because: str | None) -> None:
        is_protected, now = position.stop and position.target, self._session.host.monotonic()
        if is_protected and not close_because:
            self._forget(position.id)
            return
        if now < self._not_before.get(position.id, now) or self._session.check().cannot_trade:
            return
        self._not_before[position.id] = now + RETRY_SECONDS
        if not is_protected and not self._protect(order, position):
            close_because = close_because or "its stop and target could not be set"
        if close_because:
            self._close(order, position, close_because)

    def _forget(self, position_id: int) -> None:
        if self._not_before.pop(position_id, None) is not None:
            del self._tries[position_id, True], self._tries[position_id, False]
            for trouble in ("stop_missing", "close_failed"):
                self._logs.trouble_over(trouble, str(position_id))

    def _protect(self, order: OrderRecord, position: Position) -> bool:
        """Return False once there is no hope of getting the levels on."""
        stop, target = position.stop or order.stop, position.target or order.target
        reply = self._broker.protect(position, stop, target)
        if reply.retcode == MARKET_CLOSED:
            self._not_before[position.id] += CLOSED_MARKET_RETRY_SECONDS
            return True
        is_done = reply.outcome is OrderStatus.FILLED or reply.retcode == NO_CHANGES
        self._tries[position.id, is_done] += 1
        self._logs.trouble(
            "stop_missing",
            str(position.id),
            f"{position.symbol} #{position.id} lacked its stop or target. "
            f"Setting {stop} and {target}: {reply.reason}.",
            symbol=position.symbol,
            position_id=position.id,
            retcode=reply.retcode,
        )
        tries = self._tries[position.id, is_done]
        if is_done:
            return tries <= TRIES_TO_PROTECT  # the next look will tell whether it is true
        return tries < TRIES_TO_PROTECT and reply.outcome is not OrderStatus.REFUSED

    def _close(self, order: OrderRecord, position: Position, because: str) -> None:
        logs, name = self._logs, f"{position.symbol} #{position.id}"
        reply = self._broker.close(position, order.magic)
        about = {"symbol": position.symbol, "position_id": position.id, "retcode": reply.retcode}
        if reply.outcome is OrderStatus.FILLED:
            logs.warning("position_closed", f"Closed {name}: {because}.", **about)
            return
        if reply.retcode == MARKET_CLOSED:
            self._not_before[position.id] += CLOSED_MARKET_RETRY_SECONDS
        message = f"Could not close {name} ({because}): {reply.reason}. Trying on."
        logs.trouble("close_failed", str(position.id), message, **about)
        if reply.retcode == OLDEST_FIRST and not position.stop:
            self._stop_from_here(order, position)

    def _stop_from_here(self, order: OrderRecord, position: Position) -> None:
        """Give some stop to a position that is past its own levels and may not be closed yet."""
        broker, side = self._broker, position.side
        quote = broker.quote(position.symbol)
        nearest = nearest_stop(side, quote, broker.spec(position.symbol))
        stop = min(order.stop, nearest) if side > 0 else max(order.stop, nearest)
        broker.protect(position, stop, position.target)
