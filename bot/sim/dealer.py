"""The simulated server's checks on a trade request, and its execution."""

import math
from functools import partial
from typing import Any

from bot.market.symbols import Side
from bot.sim import constants as mt5
from bot.sim import to_structs
from bot.sim.books import Books, Fill, Holding
from bot.sim.faults import Mishap
from bot.sim.feed import Listing, Quoted

_SIDES = {mt5.ORDER_TYPE_BUY: Side.BUY, mt5.ORDER_TYPE_SELL: Side.SELL}
_HEDGE_PROHIBITED = 10046  # the package has no name for it
_QUOTED = (mt5.SYMBOL_TRADE_EXECUTION_REQUEST, mt5.SYMBOL_TRADE_EXECUTION_INSTANT)


def refusal(books: Books, request: Any) -> int:
    """Return the code with which the server refuses `request`, or 0."""
    feed = books.exchange.feeds.get(request.symbol)
    if feed is None or request.action not in (mt5.TRADE_ACTION_DEAL, mt5.TRADE_ACTION_SLTP):
        return mt5.TRADE_RETCODE_INVALID
    if not feed.is_trading(books.exchange.now):
        return mt5.TRADE_RETCODE_MARKET_CLOSED
    if not feed.listing.has_quotes:
        return mt5.TRADE_RETCODE_PRICE_OFF
    held = books.by_ticket(request.position)
    if held is None and (request.position or request.action == mt5.TRADE_ACTION_SLTP):
        return mt5.TRADE_RETCODE_POSITION_CLOSED
    if held is not None and is_frozen(books, held):
        return mt5.TRADE_RETCODE_FROZEN
    if held is not None and request.action == mt5.TRADE_ACTION_SLTP:
        if (held.stop, held.target) == (request.sl, request.tp):
            return mt5.TRADE_RETCODE_NO_CHANGES
        return _stops_refusal(feed, held.side, request)
    if request.type not in _SIDES or (held and held.side is _SIDES[request.type]):
        return mt5.TRADE_RETCODE_INVALID
    if held and request.volume > held.lots:
        return mt5.TRADE_RETCODE_INVALID_CLOSE_VOLUME
    return (
        _deal_refusal(feed, request)
        or _fifo_refusal(books, request, held)
        or (0 if held else _entry_refusal(books, feed, request))
    )


def is_frozen(books: Books, held: Holding) -> bool:
    listing = books.exchange.feeds[held.symbol].listing
    price, reach = books.closing_price(held), (listing.freeze_level - 1e-6) * listing.spec.point
    return any(level and abs(level - price) < reach for level in (held.stop, held.target))


def _fifo_refusal(books: Books, request: Any, held: Holding | None) -> int:
    if not books.fifo or books.netting:
        return 0
    others = [other for other in books.positions.values() if other.symbol == request.symbol]
    if held:
        return mt5.TRADE_RETCODE_FIFO_CLOSE if any(other.id < held.id for other in others) else 0
    is_hedge = any(other.side is not _SIDES[request.type] for other in others)
    return _HEDGE_PROHIBITED if is_hedge else 0


def _deal_refusal(feed: Quoted, request: Any) -> int:
    spec = feed.listing.spec
    in_range = spec.volume_min <= request.volume <= spec.volume_max
    if not in_range or not _on_grid(request.volume, spec.volume_step):
        return mt5.TRADE_RETCODE_INVALID_VOLUME
    if request.type_filling not in _fillings(feed.listing):
        return mt5.TRADE_RETCODE_INVALID_FILL
    if feed.listing.execution in _QUOTED:
        if not request.price > 0:
            return mt5.TRADE_RETCODE_INVALID_PRICE
        price = feed.ask if request.type == mt5.ORDER_TYPE_BUY else feed.bid
        if abs(price - request.price) > (request.deviation + 0.5) * spec.point:
            return mt5.TRADE_RETCODE_REQUOTE
    return 0


def _entry_refusal(books: Books, feed: Quoted, request: Any) -> int:
    side, allowed = _SIDES[request.type], feed.listing.spec.sides
    if not allowed:
        return mt5.TRADE_RETCODE_CLOSE_ONLY
    if side not in allowed:
        return mt5.TRADE_RETCODE_LONG_ONLY if side is Side.SELL else mt5.TRADE_RETCODE_SHORT_ONLY
    if books.margin_for(request.symbol, request.volume, feed.ask) > books.equity - books.margin:
        return mt5.TRADE_RETCODE_NO_MONEY
    if feed.listing.refuses_entry_stops and (request.sl or request.tp):
        return mt5.TRADE_RETCODE_INVALID_STOPS
    return _stops_refusal(feed, side, request)


def _stops_refusal(feed: Quoted, side: Side, request: Any) -> int:
    spec, price = feed.listing.spec, feed.bid if side is Side.BUY else feed.ask
    for level, direction in ((request.sl, -side), (request.tp, side)):
        far_enough = direction * (level - price) / spec.point >= spec.stops_level - 1e-6
        if level != 0 and not (level > 0 and far_enough and _on_grid(level, spec.tick_size)):
            return mt5.TRADE_RETCODE_INVALID_STOPS
    return 0


def _on_grid(value: float, step: float) -> bool:
    return math.isfinite(value) and abs(value / step - round(value / step)) < 1e-5


def _fillings(listing: Listing) -> set[int]:
    if listing.execution in _QUOTED:
        return {mt5.ORDER_FILLING_FOK, mt5.ORDER_FILLING_IOC, mt5.ORDER_FILLING_RETURN}
    by_bit = {1: mt5.ORDER_FILLING_FOK, 2: mt5.ORDER_FILLING_IOC}
    allowed = {filling for bit, filling in by_bit.items() if listing.filling_mask & bit}
    if listing.execution == mt5.SYMBOL_TRADE_EXECUTION_EXCHANGE:
        allowed.add(mt5.ORDER_FILLING_RETURN)
    return allowed


def place(books: Books, request: Any, mishap: Mishap) -> dict[str, Any]:
    """Give a request that passed `refusal` its fate, and return the fields of the reply."""
    exchange, held = books.exchange, books.by_ticket(request.position)
    order = exchange.next_ticket()
    in_state = partial(to_structs.order, request, order, exchange.now)

    def settle() -> Fill | None:
        books.working_orders.pop(order, None)
        done = partial(in_state, time_done=int(exchange.now), position_id=held.id if held else 0)
        if mishap.ends or (mishap.fills and mishap.after and refusal(books, request)):
            books.past_orders[order] = done(mishap.ends or mt5.ORDER_STATE_REJECTED)
        elif mishap.fills and (fill := _execute(books, request, order, mishap.fills)):
            position = books.deals[-1].position_id
            books.past_orders[order] = done(mt5.ORDER_STATE_FILLED, position_id=position)
            return fill
        return None

    reply: dict[str, Any] = {"order": order} if mishap.after or mishap.ends else {}
    if mishap.after:
        exchange.later(mishap.after, settle)
        if mishap.retcode == mt5.TRADE_RETCODE_PLACED:
            books.working_orders[order] = in_state(mt5.ORDER_STATE_PLACED)
    elif fill := settle():
        deal = books.deals[-1].ticket
        reply = {"order": order, "deal": deal, "volume": fill.lots, "price": fill.price}
    return {"retcode": mishap.retcode} | ({} if mishap.bare else reply)


def _execute(books: Books, request: Any, order: int, share: float) -> Fill | None:
    """Carry out a request, filling `share` of its volume."""
    listing = books.exchange.feeds[request.symbol].listing
    held = books.by_ticket(request.position)
    if held is not None and request.action == mt5.TRADE_ACTION_SLTP:
        held.stop, held.target = request.sl, request.tp
        return None
    side, spec = _SIDES[request.type], listing.spec
    price = books.exchange.feeds[request.symbol].quote(books.exchange.now).opening(side)
    fill = Fill(
        request.symbol,
        side,
        lots=round(max(round(request.volume * share / spec.volume_step), 1) * spec.volume_step, 8),
        price=round(price + side * listing.slippage_points * spec.point, spec.digits + 2),
        magic=request.magic,
        reason=mt5.DEAL_REASON_EXPERT,
        position=request.position,
        order=order,
    )
    if not listing.drops_entry_stops:
        fill.stop, fill.target = request.sl, request.tp
    books.trade(fill)
    return fill
