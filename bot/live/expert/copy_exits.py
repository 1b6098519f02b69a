"""Has each copy do as the program's position does. No pause, halt or model holds that up."""

from contextlib import suppress
from dataclasses import replace
from math import ceil, isclose

from bot.config.market import Market
from bot.errors import TerminalError
from bot.execution.matching import PROGRAM_CLOSED, PROGRAM_STOP
from bot.execution.session import Session
from bot.execution.tracker import SEARCH_SECONDS
from bot.journal.journal import Journal
from bot.journal.records import OrderRecord
from bot.live.expert.program import entry_of
from bot.market.account import Deal, DealKind, Position
from bot.market.symbols import Quote, SymbolSpec

_GONE_SECONDS = 3  # that a position must stay off the list, if no deal says that it has closed


class CopyWatcher:
    """Watches the copies of one model."""

    def __init__(self, market: Market, session: Session, journal: Journal) -> None:
        self.market, self.name = market, f"the copies of {market.name} ({market.model_id[-8:]})"
        self._session, self._journal = session, journal
        self._missing_since: dict[int, float] = {}  # the originals that are off the list
        self._breaks = session.breaks

    def is_behind(self, order: OrderRecord, forming: int) -> bool:
        """Look afresh: a program that reverses may have done so since the last review."""
        listed = {position.id for position in self._session.broker.real.positions()}
        return order.program_position in self._missing_since or order.program_position not in listed

    def rest(self) -> None:
        self._missing_since.clear()

    def review(self, orders: list[OrderRecord], quote: Quote | None) -> list[OrderRecord]:
        """Return those of the open `orders` that have new instructions."""
        session = self._session
        listed = {position.id: position for position in session.broker.real.positions()}
        before = self._missing_since if self._breaks == session.breaks else {}
        missing = {order.program_position for order in orders} - listed.keys()
        self._missing_since = {key: before.get(key, session.host.monotonic()) for key in missing}
        self._breaks = session.breaks
        found = [self._follow(each, listed.get(each.program_position), quote) for each in orders]
        instructed = [new for new, old in zip(found, orders, strict=True) if new != old]
        if instructed:
            session.check()  # the list may have been another account's
        return instructed

    def _follow(
        self, order: OrderRecord, original: Position | None, quote: Quote | None
    ) -> OrderRecord:
        if order.close_reason:
            return order
        if not (share := self._share_left(order, original)):
            return replace(order, close_reason=PROGRAM_CLOSED)
        if share < 1:
            lots = _lots_left(order, share, self._session.broker.spec(order.symbol))
            order = replace(order, rule_lots=min(lots, order.rule_lots or lots))
        if original:
            order = _with_levels_of(original, order)
        may_have_passed = quote and _has_passed(order, quote)  # that quote may predate the stop
        if may_have_passed and _has_passed(order, self._session.quote(order.symbol)):
            return replace(order, close_reason=PROGRAM_STOP)
        return order

    def _share_left(self, order: OrderRecord, original: Position | None) -> float:
        """Go by the list of positions or by the deals, whichever has caught up."""
        session, deals = self._session, list[Deal]()
        with suppress(TerminalError):  # the market's runner reports it
            deals = session.broker.real.deals_of(order.program_position)
        dealt = entry_of(deals, self.market.signal.magic)
        share = dealt.trade.share_left if dealt else 1.0
        if original:
            return min(share, original.lots / self._journal.program_position(order.signal).lots)
        last = deals[-1] if deals and deals[-1].kind is DealKind.ROLLOVER else None
        is_reopening = last and session.latest_time - last.time < SEARCH_SECONDS
        gone_for = session.host.monotonic() - self._missing_since[order.program_position]
        return share if is_reopening or gone_for < _GONE_SECONDS else 0.0


def _has_passed(order: OrderRecord, quote: Quote) -> bool:
    """Say whether the price has reached a stop that the broker does not have yet."""
    side, stop = order.side, order.stop_due
    return stop is not None and side * (quote.closing(side) - stop) <= 0


def _lots_left(order: OrderRecord, share: float, spec: SymbolSpec) -> float:
    """Round to the nearest step. Both what is closed and what is left must be a size to trade."""
    filled = order.filled_lots or order.lots
    steps = ceil(filled * share / spec.volume_step - 0.5 - 1e-9)
    lots, held = max(round(steps * spec.volume_step, 8), spec.volume_min), order.rule_lots or filled
    return lots if round(held - lots, 8) >= spec.volume_min else held


def _with_levels_of(original: Position, order: OrderRecord) -> OrderRecord:
    """Take the program's target wherever it goes, and its stop only where that is tighter."""
    side, stop = order.side, order.rule_stop or order.stop
    if side.is_tighter(original.stop, stop):
        order = replace(order, rule_stop=original.stop, rule_reason=PROGRAM_STOP)
    elif side * (order.stop - (order.stop_now or order.stop)) > 0 and not order.rule_stop:
        order = replace(order, rule_stop=order.stop)  # something has loosened the copy's own
    if isclose(original.target, order.target_wanted):
        return order
    return replace(order, rule_target=original.target)
