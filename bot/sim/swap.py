"""What the simulated broker charges for a night, by the vendor's table of swap modes."""

import re
from functools import cache
from typing import Any

from bot.market.symbols import Side, SwapUnit, is_currency_pair
from bot.market.timeframes import DAY
from bot.sim import constants as mt5
from bot.sim.feed import Listing

ACCOUNT_CURRENCY = "USD"
REOPENING = (mt5.SYMBOL_SWAP_MODE_REOPEN_CURRENT, mt5.SYMBOL_SWAP_MODE_REOPEN_BID)

_FOREX = (mt5.SYMBOL_CALC_MODE_FOREX, mt5.SYMBOL_CALC_MODE_FOREX_NO_LEVERAGE)
_MODES = {
    SwapUnit.POINTS: mt5.SYMBOL_SWAP_MODE_POINTS,
    SwapUnit.BASE_CURRENCY: mt5.SYMBOL_SWAP_MODE_CURRENCY_SYMBOL,
    SwapUnit.PROFIT_CURRENCY: mt5.SYMBOL_SWAP_MODE_CURRENCY_MARGIN,
    SwapUnit.OTHER_CURRENCY: mt5.SYMBOL_SWAP_MODE_CURRENCY_MARGIN,
    SwapUnit.ACCOUNT_CURRENCY: mt5.SYMBOL_SWAP_MODE_CURRENCY_DEPOSIT,
    SwapUnit.PERCENT_A_YEAR: mt5.SYMBOL_SWAP_MODE_INTEREST_OPEN,
}


def terms(listing: Listing) -> dict[str, Any]:
    """Return the fields of `symbol_info` that say what a swap rate is counted in.

    Those that the listing leaves out follow from its spec.
    """
    spec, mode, calculation = listing.spec, listing.swap_mode, listing.trade_calc_mode
    pair = _pair_in(spec.name)
    profit = listing.currency_profit or pair[3:] or ACCOUNT_CURRENCY
    base, margin = listing.currency_base or pair[:3] or profit, profit
    if spec.swap_unit is SwapUnit.OTHER_CURRENCY:
        margin = next(other for other in ("CHF", "SGD", "NOK") if other not in (base, profit))
    usual = mt5.SYMBOL_CALC_MODE_FOREX if pair else mt5.SYMBOL_CALC_MODE_CFD
    return {
        "swap_mode": _MODES[spec.swap_unit] if mode is None else mode,
        "trade_calc_mode": usual if calculation is None else calculation,
        "currency_base": base,
        "currency_profit": profit,
        "currency_margin": listing.currency_margin or margin,
    }


@cache
def _pair_in(name: str) -> str:
    letters = re.sub("[^A-Z]", "", name.upper())
    return next(filter(is_currency_pair, (letters[i : i + 6] for i in range(len(letters)))), "")


def nights(listing: Listing, midnight: float) -> int:
    """Count the nights charged for the day that ends at `midnight`."""
    weekday = (midnight // DAY - 1 + mt5.DAY_OF_WEEK_THURSDAY) % 7  # 1970 began on a Thursday
    if weekday in (mt5.DAY_OF_WEEK_SATURDAY, mt5.DAY_OF_WEEK_SUNDAY):
        return 0
    return 3 if weekday == listing.spec.triple_swap_day else 1


def charged_rate(listing: Listing, side: Side, midnight: float) -> float:
    rate = listing.spec.swap_long if side is Side.BUY else listing.spec.swap_short
    return rate * nights(listing, midnight)


def money_per_lot(listing: Listing, rate: float, opened: float, current: float) -> float:
    """Return what `rate` credits one lot in account currency, given its open and current price."""
    given = terms(listing)
    match given["swap_mode"]:
        case mt5.SYMBOL_SWAP_MODE_POINTS:
            return rate * listing.spec.point * listing.lot_value
        case mt5.SYMBOL_SWAP_MODE_CURRENCY_SYMBOL:
            return rate * _exchange_rate(listing, given["currency_base"], current)
        case mt5.SYMBOL_SWAP_MODE_CURRENCY_MARGIN:
            return rate * _exchange_rate(listing, given["currency_margin"], current)
        case mt5.SYMBOL_SWAP_MODE_CURRENCY_DEPOSIT:
            return rate
        case mt5.SYMBOL_SWAP_MODE_INTEREST_CURRENT:
            return listing.lot_value * current * rate / 100 / 360
        case mt5.SYMBOL_SWAP_MODE_INTEREST_OPEN:
            return listing.lot_value * opened * rate / 100 / 360
    return 0.0


def _exchange_rate(listing: Listing, currency: str, price: float) -> float:
    given = terms(listing)
    if currency == given["currency_profit"]:
        return listing.profit_rate
    if currency == given["currency_base"] and given["trade_calc_mode"] in _FOREX:
        return price * listing.profit_rate
    return 1.0 if currency == ACCOUNT_CURRENCY else listing.other_currency_rate
