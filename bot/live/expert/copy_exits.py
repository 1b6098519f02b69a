"""Has each copy do as the program's position does. No pause, halt or model holds that up."""

from dataclasses import replace
from math import ceil, isclose

from bot.config.market import Market
from bot.execution.session import Session
from bot.journal.journal import Journal
from bot.journal.records import OrderRecord
from bot.live.expert.following import Following, moved_levels
from bot.live.expert.program import entry_of
from bot.market.account import Position
from bot.market.symbols import Quote, SymbolSpec

PROGRAM_CLOSED, PROGRAM_STOP = "program_closed", "program_stop"
_GONE_SECONDS = 3  # that a position must stay off the list, if no deal says that it has closed


class CopyWatcher:
    """Watches the copies of one model."""

    def __init__(
        self, market: Market, session: Session, journal: Journal, following: Following
    ) -> None:
        self.market, self.name = market, f"the copies of {market.name} ({market.model_id[-8:]})"
        self._session, self._journal, self._following = session, journal, following
        self._missing_since: dict[int, float | None] = {}  # None while it is listed
        self._breaks = session.breaks
        self._shares_the_account = session.broker.real is session.broker  # unless in a dry run

    def is_behind(self, order: OrderRecord, forming: int) -> bool:
        return False

    def rest(self) -> None:
        self._missing_since.clear()

    def review(self, orders: list[OrderRecord], quote: Quote | None) -> list[OrderRecord]:
        """Return those of the open `orders` that have new instructions."""
        orders = [order for order in orders if not order.close_reason]
        wanted = {
            order.program_position for order in orders if self._breaks == self._session.breaks
        }
        self._missing_since = {k: since for k, since in self._missing_since.items() if k in wanted}
        self._breaks = self._session.breaks
        listed = {position.id: position for position in self._session.broker.real.positions()}
        found = [self._follow(each, listed.get(each.program_position), quote) for each in orders]
        for order in found if self._shares_the_account else ():
            if not order.close_reason and (copy := listed.get(order.position_id or 0)):
                for sign in moved_levels(order, copy):
                    self._following.stop(self.market, sign)
        return [new for new, old in zip(found, orders, strict=True) if new != old]

    def _follow(
        self, order: OrderRecord, original: Position | None, quote: Quote | None
    ) -> OrderRecord:
        if not (share := self._share_left(order, original)):
            return replace(order, close_reason=PROGRAM_CLOSED)
        if share < 1:
            lots = _lots_left(order, share, self._session.broker.spec(order.symbol))
            order = replace(order, rule_lots=min(lots, order.rule_lots or lots))
        if original:
            order = _with_levels_of(original, order)
        stop, at_broker = order.rule_stop, order.stop_now or order.stop
        is_unset = stop and order.side * (stop - at_broker) > 0 and not isclose(stop, at_broker)
        if stop and is_unset and quote and order.side * (quote.closing(order.side) - stop) <= 0:
            return replace(order, close_reason=PROGRAM_STOP)
        return order

    def _share_left(self, order: OrderRecord, original: Position | None) -> float:
        """Go by the list of positions or by the deals, whichever has caught up."""
        number, now = order.program_position, self._session.host.monotonic()
        share, since = 1.0, self._missing_since.get(number)
        if original:
            self._missing_since[number] = None
            share = original.lots / self._journal.program_position(order.signal).lots
        elif self._shares_the_account or number in self._missing_since:  # the copy is younger
            self._missing_since[number] = since = now if since is None else since
            share = float(now - since < _GONE_SECONDS)
        if not share:
            return 0.0
        dealt = entry_of(self._session.broker.real.deals_of(number), self.market.signal.magic)
        return min(share, dealt.trade.share_left if dealt else 1.0, 1.0)


def _lots_left(order: OrderRecord, share: float, spec: SymbolSpec) -> float:
    """Round to the nearest step. Both what is closed and what is left must be a size to trade."""
    filled = order.filled_lots or order.lots
    steps = ceil(filled * share / spec.volume_step - 0.5 - 1e-9)
    lots, held = max(round(steps * spec.volume_step, 8), spec.volume_min), order.rule_lots or filled
    return lots if round(held - lots, 8) >= spec.volume_min else held


def _with_levels_of(original: Position, order: OrderRecord) -> OrderRecord:
    """Take the program's target wherever it goes, and its stop only where that is tighter."""
    side, stop = order.side, order.rule_stop or order.stop
    if original.stop and side * (original.stop - stop) > 0 and not isclose(original.stop, stop):
        order = replace(order, rule_stop=original.stop, rule_reason=PROGRAM_STOP)
    elif side * (order.stop - (order.stop_now or order.stop)) > 0 and not order.rule_stop:
        order = replace(order, rule_stop=order.stop)  # something has loosened the copy's own
    target = order.target if order.rule_target is None else order.rule_target
    return (
        order if isclose(original.target, target) else replace(order, rule_target=original.target)
    )
