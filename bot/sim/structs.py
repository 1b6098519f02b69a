"""The result types of the MetaTrader5 package: tuples with attributes, but not named tuples."""

from operator import itemgetter
from typing import Any, ClassVar, NoReturn

_TEXT_FIELDS = (
    "symbol comment external_id name server company language path data_path commondata_path basis "
    "currency currency_base currency_profit currency_margin category bank description exchange "
    "formula isin page"
)


class Struct(tuple[Any, ...]):
    __slots__ = ()
    __match_args__: ClassVar[tuple[str, ...]] = ()
    _blank: ClassVar[dict[str, Any]]

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self.__match_args__, self, strict=True))

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise TypeError(f"cannot pickle {type(self).__name__}")


def make(struct: Any, **values: Any) -> Any:
    """Fill in a struct by field name; the fields left out are zero or empty."""
    return struct((struct._blank | values).values())


def _struct(name: str, fields: str) -> Any:
    names = tuple(fields.split())
    members = {field: property(itemgetter(place)) for place, field in enumerate(names)}
    blank = {field: "" if field in _TEXT_FIELDS.split() else 0 for field in names}
    about = {"__slots__": (), "__match_args__": names, "n_fields": len(names), "_blank": blank}
    return type(name, (Struct,), members | about)


TradePosition = _struct(
    "TradePosition",
    "ticket time time_msc time_update time_update_msc type magic identifier reason volume "
    "price_open sl tp price_current swap profit symbol comment external_id",
)
TradeOrder = _struct(
    "TradeOrder",
    "ticket time_setup time_setup_msc time_done time_done_msc time_expiration type "
    "type_time type_filling state magic position_id position_by_id reason volume_initial "
    "volume_current price_open sl tp price_current price_stoplimit symbol comment "
    "external_id",
)
TradeDeal = _struct(
    "TradeDeal",
    "ticket order time time_msc type entry magic position_id reason volume price "
    "commission swap profit fee symbol comment external_id",
)
TradeRequest = _struct(
    "TradeRequest",
    "action magic order symbol volume price stoplimit sl tp deviation type type_filling "
    "type_time expiration comment position position_by",
)
OrderSendResult = _struct(
    "OrderSendResult",
    "retcode deal order volume price bid ask comment request_id retcode_external request",
)
OrderCheckResult = _struct(
    "OrderCheckResult",
    "retcode balance equity profit margin margin_free margin_level comment request",
)
Tick = _struct("Tick", "time bid ask last volume time_msc flags volume_real")
TerminalInfo = _struct(
    "TerminalInfo",
    "community_account community_connection connected dlls_allowed trade_allowed "
    "tradeapi_disabled email_enabled ftp_enabled notifications_enabled mqid build maxbars "
    "codepage ping_last community_balance retransmission company name language path "
    "data_path commondata_path",
)
SymbolInfo = _struct(
    "SymbolInfo",
    "custom chart_mode select visible session_deals session_buy_orders "
    "session_sell_orders volume volumehigh volumelow time digits spread spread_float "
    "ticks_bookdepth trade_calc_mode trade_mode start_time expiration_time "
    "trade_stops_level trade_freeze_level trade_exemode swap_mode swap_rollover3days "
    "margin_hedged_use_leg expiration_mode filling_mode order_mode order_gtc_mode "
    "option_mode option_right bid bidhigh bidlow ask askhigh asklow last lasthigh lastlow "
    "volume_real volumehigh_real volumelow_real option_strike point trade_tick_value "
    "trade_tick_value_profit trade_tick_value_loss trade_tick_size trade_contract_size "
    "trade_accrued_interest trade_face_value trade_liquidity_rate volume_min volume_max "
    "volume_step volume_limit swap_long swap_short margin_initial margin_maintenance "
    "session_volume session_turnover session_interest session_buy_orders_volume "
    "session_sell_orders_volume session_open session_close session_aw "
    "session_price_settlement session_price_limit_min session_price_limit_max "
    "margin_hedged price_change price_volatility price_theoretical price_greeks_delta "
    "price_greeks_theta price_greeks_gamma price_greeks_vega price_greeks_rho "
    "price_greeks_omega price_sensitivity basis category currency_base currency_profit "
    "currency_margin bank description exchange formula isin name page path",
)
AccountInfo = _struct(
    "AccountInfo",
    "login trade_mode leverage limit_orders margin_so_mode trade_allowed trade_expert "
    "margin_mode currency_digits fifo_close balance credit profit equity margin "
    "margin_free margin_level margin_so_call margin_so_so margin_initial "
    "margin_maintenance assets liabilities commission_blocked name server currency "
    "company",
)
