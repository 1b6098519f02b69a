"""Closing part of a copy. Unlike a whole close, this does harm if it is carried out twice."""

from collections.abc import Container

from bot.broker.replies import MARKET_CLOSED, OrderStatus
from bot.execution.entry import MINUTE
from bot.execution.session import Session
from bot.execution.tracker import SEARCH_SECONDS
from bot.journal.records import OrderRecord
from bot.market.account import Position
from bot.ops.logs import Logs

_RETRY_SECONDS = 5
_LOT_SLACK = 1e-7


class PartCloses:
    """Brings each position down to its order's `rule_lots`.

    A request that may have been filled is repeated only once the position has stayed as it was for
    as long as a lost order is looked for. So is one that may have been sent before a restart.
    """

    def __init__(self, session: Session, logs: Logs) -> None:
        self._session, self._logs = session, logs
        self._waits: dict[int, tuple[float, float]] = {}  # by position: at which lots, until when

    def attend(self, order: OrderRecord, position: Position) -> None:
        session, now = self._session, self._session.host.monotonic()
        excess = round(position.lots - (order.rule_lots or position.lots), 8)
        first_wait = SEARCH_SECONDS if excess > _LOT_SLACK else 0
        lots, until = self._waits.setdefault(position.id, (position.lots, now + first_wait))
        if excess <= _LOT_SLACK:
            self._logs.trouble_over("part_not_closed", str(position.id))
            return
        if lots == position.lots and now < until:
            return
        if obstacle := session.check().cannot_trade:
            self._report(position, excess, obstacle)
            return
        reply = session.broker.close(position, order.magic, excess)
        wait = MINUTE if reply.retcode == MARKET_CLOSED else _RETRY_SECONDS * bool(reply.retcode)
        if reply.outcome in (OrderStatus.FILLED, OrderStatus.UNKNOWN):
            wait = SEARCH_SECONDS
        self._waits[position.id] = position.lots, session.host.monotonic() + wait
        if reply.outcome is OrderStatus.FILLED:
            message = (
                f"Closed {excess:g} of the {position.lots:g} lots of {position.symbol} "
                f"#{position.id}, as the program closed part of its own."
            )
            about = {"symbol": position.symbol, "position_id": position.id, "lots": excess}
            self._logs.info("part_closed", message, **about)
        elif reply.retcode:
            self._report(position, excess, reply.reason)

    def keep_only(self, held: Container[int | None]) -> None:
        for ended in [each for each in self._waits if each not in held]:
            del self._waits[ended]
            self._logs.trouble_over("part_not_closed", str(ended))

    def _report(self, position: Position, lots: float, why: str) -> None:
        message = (
            f"Could not close {lots:g} lots of {position.symbol} #{position.id}, as the program "
            f"did with part of its own: {why}. Trying on."
        )
        about = {"symbol": position.symbol, "position_id": position.id}
        self._logs.trouble("part_not_closed", str(position.id), message, **about)
