"""Putting a missing stop back, and closing the bot's own positions."""

from collections import Counter

from bot.broker.replies import MARKET_CLOSED, NO_CHANGES, Outcome
from bot.journal.records import OrderRecord
from bot.live.context import Context
from bot.market.account import Position

RETRY_SECONDS = 5
CLOSED_MARKET_RETRY_SECONDS = 60
TRIES_TO_PROTECT = 3


class Exits:
    """Both requests name their position, so sending one again can never open another."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._not_before: dict[int, float] = {}
        self._tries: Counter[int] = Counter()

    def tend(self, order: OrderRecord, position: Position, close_because: str | None) -> None:
        if position.stop and position.target and not close_because:
            self.forget(position.id)
            return
        now = self._context.session.host.monotonic()
        if now < self._not_before.get(position.id, -float("inf")):
            return
        if self._context.session.check().cannot_trade:
            return
        self._not_before[position.id] = now + RETRY_SECONDS
        if not close_because and not self._protect(order, position):
            close_because = "its stop and target could not be set"
        if close_because:
            self._close(order, position, close_because)

    def forget(self, position_id: int) -> None:
        self._not_before.pop(position_id, None)
        self._tries.pop(position_id, None)
        self._context.logs.trouble_over("close_failed", str(position_id))

    def _protect(self, order: OrderRecord, position: Position) -> bool:
        """Return False once there is no hope of getting the levels on."""
        if self._tries[position.id] >= TRIES_TO_PROTECT:
            return False
        stop, target = position.stop or order.stop, position.target or order.target
        reply = self._context.broker.protect(position, stop, target)
        if reply.retcode == MARKET_CLOSED:
            self._not_before[position.id] += CLOSED_MARKET_RETRY_SECONDS
            return True
        self._tries[position.id] += 1
        self._context.logs.warning(
            "stop_missing",
            f"{position.symbol} #{position.id} lacked its stop or target. "
            f"Setting {stop} and {target}: {reply.reason}.",
            symbol=position.symbol,
            position_id=position.id,
            retcode=reply.retcode,
        )
        return reply.outcome is not Outcome.REFUSED or reply.retcode == NO_CHANGES

    def _close(self, order: OrderRecord, position: Position, because: str) -> None:
        logs, name = self._context.logs, f"{position.symbol} #{position.id}"
        reply = self._context.broker.close(position, order.magic)
        about = {"symbol": position.symbol, "position_id": position.id, "retcode": reply.retcode}
        if reply.outcome is Outcome.FILLED:
            logs.warning("position_closed", f"Closed {name}: {because}.", **about)
            return
        if reply.retcode == MARKET_CLOSED:
            self._not_before[position.id] += CLOSED_MARKET_RETRY_SECONDS
        message = f"Could not close {name} ({because}): {reply.reason}. Trying on."
        logs.trouble("close_failed", str(position.id), message, **about)
