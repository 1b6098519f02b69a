"""From the package's structs to the bot's own values."""

from dataclasses import replace
from typing import Any

from bot.market.account import Account, Deal, DealKind, Position, WorkingOrder
from bot.market.symbols import Side, SwapUnit, SymbolSpec, is_currency_pair

_SIDES = (Side.BUY, Side.SELL)  # by the type of an order, position or deal
PAPER_ACCOUNT = -1  # the `trade_mode` of a dry run, which no terminal gives
_ACCOUNT_KINDS = {0: "demo", 1: "contest", PAPER_ACCOUNT: "paper"}
_EXCHANGE, _HEDGING = 1, 2
_ALLOWED_SIDES = {1: (Side.BUY,), 2: (Side.SELL,), 4: _SIDES}
CREDIT_DEALS = (3, 6)  # credit and bonus, which are no part of the balance
_OTHER_DEALS = {
    2: DealKind.TRANSFER,
    13: DealKind.CANCELLED,
    14: DealKind.CANCELLED,
}
_TRADE_DEALS = {0: DealKind.ENTRY, 2: DealKind.REVERSAL}
_OUT_BY = 3
_UNFILLED_STATES = {2: "cancelled", 5: "rejected", 6: "expired"}
_REOPENING_REASONS = (7, 8, 9)
_REASONS = {0: "hand", 1: "hand", 2: "hand", 3: "program", 4: "stop", 5: "target", 6: "stop_out"}
_UNITS = {  # by `swap_mode`
    1: SwapUnit.POINTS,
    4: SwapUnit.ACCOUNT_CURRENCY,
    5: SwapUnit.PERCENT_A_YEAR,
    6: SwapUnit.PERCENT_A_YEAR,
    7: SwapUnit.POINTS,
    8: SwapUnit.POINTS,
}
_FOREX = (0, 5)  # by `trade_calc_mode`


def account(info: Any, terminal: Any) -> Account:
    obstacles = {
        "Algo Trading is off: press the Algo Trading button in the terminal": (
            not terminal.trade_allowed
        ),
        "trading from Python is disabled: allow it in Tools > Options > Expert Advisors": (
            terminal.tradeapi_disabled
        ),
        "this login cannot trade: use the main password, not the investor one": (
            not info.trade_allowed
        ),
        "the broker does not allow algo trading on this account": not info.trade_expert,
    }
    return Account(
        login=info.login,
        server=info.server,
        kind=_ACCOUNT_KINDS.get(info.trade_mode, "real"),
        currency=info.currency,
        netting=info.margin_mode != _HEDGING,
        balance=info.balance,
        equity=info.equity - info.credit,
        free_margin=info.margin_free,
        cannot_trade=next((reason for reason, holds in obstacles.items() if holds), None),
        is_exchange=info.margin_mode == _EXCHANGE,
        is_fifo=bool(info.fifo_close),
    )


def spec(info: Any, account_currency: str) -> SymbolSpec:
    return SymbolSpec(
        name=info.name,
        digits=info.digits,
        tick_size=info.trade_tick_size or info.point,
        contract_size=info.trade_contract_size,
        volume_min=info.volume_min,
        volume_max=min(info.volume_max, info.volume_limit or info.volume_max),
        volume_step=info.volume_step,
        stops_level=info.trade_stops_level,
        swap_long=info.swap_long if info.swap_mode else 0.0,
        swap_short=info.swap_short if info.swap_mode else 0.0,
        swap_unit=swap_unit(info, account_currency),
        triple_swap_day=info.swap_rollover3days,
        sides=_ALLOWED_SIDES.get(info.trade_mode, ()),
    )


def position(raw: Any) -> Position:
    return Position(
        id=raw.identifier,
        ticket=raw.ticket,
        symbol=raw.symbol,
        side=_SIDES[raw.type],
        magic=raw.magic,
        time=raw.time,
        lots=raw.volume,
        price=raw.price_open,
        stop=raw.sl,
        target=raw.tp,
        current_price=raw.price_current or raw.price_open,
    )


def working_order(raw: Any) -> WorkingOrder:
    side = _SIDES[raw.type % 2]
    return WorkingOrder(raw.ticket, raw.symbol, side, raw.magic, raw.time_setup, raw.volume_initial)


def unfilled_end(raw: Any) -> str | None:
    """Say how an entry order in the history ended, if that was with nothing filled."""
    is_partly_filled = raw.position_id or 0 < raw.volume_current < raw.volume_initial
    return None if is_partly_filled else _UNFILLED_STATES.get(raw.state)


def deal(raw: Any) -> Deal:
    if raw.type >= len(_SIDES):
        kind = _OTHER_DEALS.get(raw.type, DealKind.CHARGE)
    elif raw.reason in _REOPENING_REASONS:
        kind = DealKind.ROLLOVER
    else:
        kind = _TRADE_DEALS.get(raw.entry, DealKind.EXIT)
    return Deal(
        ticket=raw.ticket,
        order=raw.order,
        position_id=raw.position_id,
        symbol=raw.symbol,
        kind=kind,
        side=_SIDES[raw.type % 2],
        magic=raw.magic,
        time=raw.time,
        lots=raw.volume,
        price=raw.price,
        net=raw.profit + raw.commission + raw.swap + raw.fee,
        commission=-(raw.commission + raw.fee),
        price_gain=raw.profit,
        reason="opposite" if raw.entry == _OUT_BY else _REASONS.get(raw.reason, "broker"),
    )


def with_levels(entry: Deal, order: Any) -> Deal:
    if order is None or entry.kind is not DealKind.ENTRY:
        return entry
    return replace(entry, stop=order.sl, target=order.tp)


def swap_unit(info: Any, account_currency: str) -> SwapUnit:
    """Only a true currency pair's price is an exchange rate. Elsewhere a rate is plain money."""
    currency = {2: info.currency_base, 3: info.currency_margin}.get(info.swap_mode)
    if currency is None:
        return _UNITS.get(info.swap_mode, SwapUnit.PROFIT_CURRENCY)
    if not is_currency_pair(currency + info.currency_profit):
        return SwapUnit.PROFIT_CURRENCY  # it is that currency, or names the metal or the index
    if currency == info.currency_base and (
        is_currency_pair(info.name) or info.trade_calc_mode in _FOREX
    ):
        return SwapUnit.BASE_CURRENCY
    return SwapUnit.ACCOUNT_CURRENCY if currency == account_currency else SwapUnit.OTHER_CURRENCY
