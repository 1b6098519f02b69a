"""The simulated broker's state, dressed as the structs that the package returns."""

from typing import Any

from bot.market.symbols import Quote, Side
from bot.sim import constants as mt5
from bot.sim import structs, swap
from bot.sim.books import Books, Holding
from bot.sim.feed import Listing
from bot.sim.structs import make

_EVERY_ORDER_KIND = 127  # stops and targets among them, even where an entry may not carry any
_TRADE_MODES = {
    (): mt5.SYMBOL_TRADE_MODE_CLOSEONLY,
    (Side.BUY,): mt5.SYMBOL_TRADE_MODE_LONGONLY,
    (Side.SELL,): mt5.SYMBOL_TRADE_MODE_SHORTONLY,
}


def account(books: Books) -> Any:
    equity, margin = books.equity, books.margin
    mode, balance = mt5.ACCOUNT_MARGIN_MODE_RETAIL_HEDGING, books.balance
    assets = liabilities = 0.0
    if books.exchange_model:
        mode = mt5.ACCOUNT_MARGIN_MODE_EXCHANGE
        assets, liabilities = books.market_value(Side.BUY), books.market_value(Side.SELL)
        balance = round(equity - assets + liabilities, 2)
    elif books.netting:
        mode = mt5.ACCOUNT_MARGIN_MODE_RETAIL_NETTING
    return make(
        structs.AccountInfo,
        login=books.login,
        server=books.server,
        trade_mode=books.trade_mode,
        margin_mode=mode,
        fifo_close=books.fifo and not books.netting,
        leverage=round(books.leverage),
        trade_allowed=True,
        trade_expert=True,
        currency=swap.ACCOUNT_CURRENCY,
        currency_digits=2,
        balance=balance,
        assets=assets,
        liabilities=liabilities,
        equity=equity,
        profit=round(equity - books.balance, 2),
        margin=margin,
        margin_free=round(equity - margin, 2),
        margin_level=100 * equity / margin if margin else 0.0,
        margin_so_so=books.stop_out_percent,
    )


def symbol(listing: Listing, quote: Quote, selected: bool) -> Any:
    spec = listing.spec
    return make(
        structs.SymbolInfo,
        name=spec.name,
        select=selected,
        visible=selected,
        time=int(quote.time),
        bid=quote.bid,
        ask=quote.ask,
        spread=round((quote.ask - quote.bid) / spec.point),
        digits=spec.digits,
        point=spec.point,
        trade_tick_size=spec.tick_size,
        trade_tick_value=spec.tick_size * listing.lot_value * listing.tick_value_error,
        trade_contract_size=spec.contract_size,
        trade_mode=_TRADE_MODES.get(spec.sides, mt5.SYMBOL_TRADE_MODE_FULL),
        trade_exemode=listing.execution,
        trade_stops_level=spec.stops_level,
        trade_freeze_level=listing.freeze_level,
        order_mode=_EVERY_ORDER_KIND,
        order_gtc_mode=listing.order_gtc_mode,
        filling_mode=listing.filling_mask,
        volume_min=spec.volume_min,
        volume_max=spec.volume_max,
        volume_step=spec.volume_step,
        swap_long=spec.swap_long,
        swap_short=spec.swap_short,
        swap_rollover3days=spec.triple_swap_day,
        **swap.terms(listing),
    )


def tick(quote: Quote) -> Any:
    flags = mt5.TICK_FLAG_BID | mt5.TICK_FLAG_ASK
    time, time_msc = int(quote.time), int(quote.time * 1000)
    return structs.Tick((time, quote.bid, quote.ask, 0.0, 0, time_msc, flags, 0.0))


def position(books: Books, held: Holding) -> Any:
    return make(
        structs.TradePosition,
        ticket=held.ticket,
        identifier=held.id,
        symbol=held.symbol,
        type=mt5.POSITION_TYPE_BUY if held.side is Side.BUY else mt5.POSITION_TYPE_SELL,
        magic=held.magic,
        time=held.time,
        time_msc=held.time * 1000,
        volume=held.lots,
        price_open=held.price,
        sl=held.stop,
        tp=held.target,
        price_current=books.closing_price(held),
        profit=books.floating(held),
        swap=round(held.swap, 2),
    )


def order(request: Any, ticket: int, sent: float, state: int, **more: int) -> Any:
    same = ("symbol", "type", "type_filling", "magic", "sl", "tp", "comment")
    return make(
        structs.TradeOrder,
        ticket=ticket,
        time_setup=int(sent),
        state=state,
        reason=mt5.ORDER_REASON_EXPERT,
        volume_initial=request.volume,
        volume_current=0.0 if state == mt5.ORDER_STATE_FILLED else request.volume,
        **{name: getattr(request, name) for name in same},
        **more,
    )
