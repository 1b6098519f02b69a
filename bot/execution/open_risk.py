"""What the account loses if every stop is hit."""

from typing import NamedTuple

from bot.broker.adapter import Broker
from bot.errors import TerminalError
from bot.execution.matching import commission_per_lot
from bot.execution.tracker import Holdings
from bot.journal.records import OrderRecord
from bot.market.account import Position
from bot.market.bars import is_sound
from bot.market.symbols import Side
from bot.market.timeframes import Timeframe

_RANGE_DAYS = 20


class OpenRisk(NamedTuple):
    """Money, for anyone's positions and the bot's unsettled orders."""

    from_entry: float = 0.0  # what `limits.open_risk_percent` caps
    from_now: float = 0.0  # what equity can still fall by


def open_risk(broker: Broker, holdings: Holdings) -> OpenRisk:
    """Add up the losses at every stop. Raises `TerminalError` if one cannot be worked out."""
    ours = {order.position_id: order for order in holdings.orders}
    listed = {position.id for position in holdings.positions}
    risks = [_of_position(broker, p, ours.get(p.id)) for p in holdings.positions]
    risks += [_of_order(broker, o) for o in holdings.orders if o.position_id not in listed]
    return OpenRisk(*map(sum, zip(*risks, strict=True)))


def _of_position(broker: Broker, held: Position, order: OrderRecord | None) -> OpenRisk:
    """A position with no stop counts as losing an average day's range."""
    stop, now = held.stop, held.current_price
    if not stop:
        stop = max(now - held.side * _days_range(broker, held.symbol), now / 100)
        if order:  # its own stop is about to be put back, and may be further
            stop = min(stop, order.stop) if held.side is Side.BUY else max(stop, order.stop)
    to_come = _loss(broker, held.symbol, held.side, held.lots, now, stop)
    in_all = _loss(broker, held.symbol, held.side, held.lots, held.price, stop)
    if order is None:
        costs = commission_per_lot(broker.deals_of(held.id)) * held.lots
        return OpenRisk(in_all if held.stop else max(in_all, to_come), to_come + costs)
    return OpenRisk(max(in_all, order.planned_loss), to_come + _costs_per_lot(order) * held.lots)


def _of_order(broker: Broker, order: OrderRecord) -> OpenRisk:
    """Its position is not listed, yet equity may already hold a gain that it can lose again."""
    now = broker.quote(order.symbol).closing(order.side)
    to_come = _loss(broker, order.symbol, order.side, order.lots, now, order.stop)
    to_come += _costs_per_lot(order) * order.lots
    return OpenRisk(order.planned_loss, max(to_come, order.planned_loss))


def _costs_per_lot(order: OrderRecord) -> float:
    """Return the commission and slippage that it was sized for, as all may fall on its exit."""
    return order.planned_loss / order.lots - abs(order.price - order.stop) * order.lot_value


def _loss(broker: Broker, symbol: str, side: Side, lots: float, start: float, end: float) -> float:
    loss = broker.loss(symbol, side, lots, start, end)
    if loss is None:
        raise TerminalError(f"The terminal cannot work out the risk of a {symbol} position.")
    return max(loss, 0.0)


def _days_range(broker: Broker, symbol: str) -> float:
    days = broker.bars(symbol, Timeframe.D1, _RANGE_DAYS + 1)[:-1]
    days = days[is_sound(days)]
    if not len(days):
        raise TerminalError(
            f"The terminal has no daily {symbol} bars to judge a position's risk by."
        )
    return float((days["high"] - days["low"]).mean())
