"""Closing part of a copy. Unlike a whole close, this does harm if it is carried out twice."""

from collections.abc import Container
from math import inf
from typing import NamedTuple

from bot.broker.replies import MARKET_CLOSED, OrderStatus
from bot.execution.entry import MINUTE
from bot.execution.session import Session
from bot.execution.tracker import SEARCH_SECONDS
from bot.journal.records import OrderRecord
from bot.market.account import LOT_SLACK, Position
from bot.ops.logs import Logs

_RETRY_SECONDS = 5


class _Wait(NamedTuple):
    """Times are the host's."""

    lots: float  # it ends once the position is down to these
    until: float
    told_from: float = inf  # when it is time to tell the user


class PartCloses:
    """Brings each position down to its order's `rule_lots`.

    While a request may yet be filled, no other is sent for as long as a lost order is looked for.
    The same holds for one that may have been sent before a restart, as the journal shows.
    """

    def __init__(self, session: Session, logs: Logs) -> None:
        self._session, self._logs = session, logs
        self._waits: dict[int, _Wait] = {}  # by position

    def attend(self, order: OrderRecord, position: Position, is_journalled: bool) -> None:
        session, now = self._session, self._session.host.monotonic()
        wanted = order.rule_lots or inf
        wait = self._waits.setdefault(position.id, _Wait(wanted, now + SEARCH_SECONDS, now))
        if (excess := round(position.lots - wanted, 8)) <= LOT_SLACK:
            self._logs.trouble_over("part_not_closed", str(position.id))
        elif position.lots > wait.lots + LOT_SLACK and now < wait.until:
            if now >= wait.told_from:
                self._report(position, excess, "an earlier request may yet be carried out")
        elif not is_journalled:
            self._report(position, excess, "the journal cannot be written")
        elif obstacle := session.check().cannot_trade:
            self._report(position, excess, obstacle)
        else:
            self._close(order, position, excess)

    def _close(self, order: OrderRecord, position: Position, excess: float) -> None:
        reply = self._session.broker.close(position, order.magic, excess)
        now, any_less = self._session.host.monotonic(), position.lots - 2 * LOT_SLACK
        if reply.outcome in (OrderStatus.FILLED, OrderStatus.UNKNOWN):
            lots = any_less if reply.outcome is OrderStatus.FILLED else position.lots - excess
            self._waits[position.id] = _Wait(lots, now + SEARCH_SECONDS, now + _RETRY_SECONDS)
        elif reply.retcode:  # otherwise it had just changed, and nothing was sent
            pause = MINUTE if reply.retcode == MARKET_CLOSED else _RETRY_SECONDS
            self._waits[position.id] = _Wait(any_less, now + pause)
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
