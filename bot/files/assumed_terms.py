"""The terms assumed for bars with no spec file: above all the digits, which size a point.

A file's decimals need not be the broker's: vendors add noise, and spreadsheets round. A point
that is ten times off makes every cost ten times off, so what is unsure is said to be.
"""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bot.errors import InputError
from bot.files.table import FRAME, PRICES, Table, median
from bot.market.bars import Floats
from bot.market.symbols import SymbolSpec, assume_spec, is_currency_pair
from bot.market.timeframes import DAY, Timeframe

_MAX_DIGITS = 8
_FLOAT32_NOISE = 6e-8  # of the price
_FLOAT32_STEPS = 7e6  # more steps than this in a price are lost in that noise
_MAJOR = "(?:USD|EUR|GBP|CHF|CAD|AUD|NZD|SGD)"
_WIDEST_ON_A_MAJOR = 8e-4  # of the price; no broker's usual spread is wider
_WIDEST_OF_A_DAY = 0.1  # of a day's range


class Guess(NamedTuple):
    """The digits, the price that sets a lot's size, and `BarFile.unknown_point`."""

    digits: int
    price: float
    unknown_point: str | None = None


def assume_terms(
    table: Table, symbol: str, timeframe: Timeframe, digits: int | None, earlier: list[Any] | None
) -> tuple[SymbolSpec, Guess]:
    """Make up a spec, and note it. A slice of a DataFrame keeps the `earlier` guess of its file."""
    if earlier and _decimals(table)[0] <= Guess(*earlier).digits:
        guess = Guess(*earlier)
    else:
        number, doubt = _infer_digits(table, symbol, timeframe)
        guess = Guess(number, median(table.columns["close"]), doubt and _ask(table, doubt))
    name = Path(table.spec_name).name
    assumed = f"No {name}: assumed {guess.digits} digits,"
    if digits is not None:
        check_digits(table, digits, whole_spec=False)
        guess, assumed = Guess(digits, guess.price), f"{name} gives only digits: assumed"
    if guess.unknown_point and table.columns["spread"].any():
        raise InputError(guess.unknown_point)
    spec = assume_spec(symbol, guess.digits, guess.price)
    table.notes.append(f"{assumed} {spec.contract_size:,.10g} units a lot and no swap.")
    if not spec.digits:
        table.notes.append("Prices are whole numbers, perhaps points; they are used as they are.")
    if digits is None and (points := round(median(table.columns["spread"]))):
        table.notes.append(
            f"The typical spread of {points} points is taken as "
            f"{points * spec.point:.{spec.digits}f} in price."
        )
    return spec, guess


def usual_contract_size(symbol: str) -> float | None:
    """Return the units in a lot, where nearly all brokers agree on it."""
    if re.match("XAU|GOLD", symbol.upper()):
        return 100.0
    if re.match("XAG|SILVER", symbol.upper()):
        return 5000.0
    return 100_000.0 if is_currency_pair(symbol) else None


def _ask(table: Table, doubt: str) -> str:
    fix = f'Save {{"digits": N}} as {Path(table.spec_name).name} beside it'
    fix = f'Set {table.spec_name} = {{"digits": N}}' if table.source == FRAME else fix
    return (
        f"{table.source}: the size of a point is unknown, as {doubt}.\n{fix}. N is the "
        "number of decimals that your broker quotes: Digits, in the symbol's Specification in MT5."
    )


def _infer_digits(table: Table, symbol: str, timeframe: Timeframe) -> tuple[int, str | None]:
    """Return the likely digits, and why they may not be the broker's."""
    decimals, noisy = _decimals(table)
    price, spread = median(table.columns["close"]), median(table.columns["spread"])
    written = f"the prices have {decimals} decimals"
    if usual := _major_digits(symbol, price):
        if decimals < usual:
            # The spread column may settle it, by being far too wide for so few digits.
            sure = decimals == usual - 1 and spread * 10.0**-decimals > _WIDEST_ON_A_MAJOR * price
        else:
            sure = decimals != usual + 1 or not table.columns["spread"].any()
        return usual, None if sure else f"{written} and most brokers quote {usual}"
    if noisy:
        return decimals, "the prices have more decimals than a broker quotes"
    if re.match("XAU|GOLD", symbol.upper()) and 200 < price < 20_000 and decimals < 2:
        return 2, f"{written} and most brokers quote 2 or 3"
    day = _typical_range(table) * math.sqrt(max(DAY / timeframe.seconds, 1))
    if (cost := spread * 10.0**-decimals) > _WIDEST_OF_A_DAY * day > 0:
        wide = f"{written}, which would make the usual spread as wide as {cost:.{decimals}f}"
        return decimals, wide
    return decimals, None


def check_digits(table: Table, digits: int, whole_spec: bool) -> None:
    """Refuse a spec file's digits if the prices cannot be rounded to so few."""
    decimals, noisy = _decimals(table)
    # A spread column and exact prices come from MT5, which writes as many decimals as it quotes.
    from_mt5 = whole_spec and not noisy and table.columns["spread"].any()
    if decimals > digits and (from_mt5 or 10.0**-digits > _typical_range(table) / 2):
        raise InputError(
            f"{table.spec_name}: digits is {digits}, but the prices have {decimals} "
            "decimals. Correct it, or delete it to use assumed terms."
        )


def decimals_of(prices: Floats) -> tuple[int, bool]:
    """Count the decimals that 99% of the prices fit in, and say if the last are only noise.

    >>> decimals_of(np.array([1.1, 1.1690800000000001]))
    (5, False)
    >>> decimals_of(np.array([2024.300049, 2019.099976]))  # once stored as float32
    (1, False)
    >>> decimals_of(np.array([183.4171142578125, 181.73825073242188, 182.11192321777344]))[1]
    True
    """
    price, exact = median(prices), _fewest_decimals(prices, 1e-12 * prices)
    if exact is not None and price * 10**exact <= _FLOAT32_STEPS:
        return exact, exact >= 6 and price >= 1
    printing = 0.0 if exact is None else 0.5 * 10.0**-exact
    near = _fewest_decimals(prices, _FLOAT32_NOISE * prices + printing)
    if near is not None and price * 10**near <= _FLOAT32_STEPS:
        return near, near >= 6 and price >= 1
    if exact is not None and (exact < 4 or (exact < 6 and price * 10**exact < 1e7)):
        return exact, False
    return _MAX_DIGITS if near is None else near, True


def _fewest_decimals(prices: Floats, noise: Floats) -> int | None:
    for digits in range(_MAX_DIGITS + 1):
        if (np.abs(prices.round(digits) - prices) <= noise).mean() >= 0.99:
            return digits
    return None


def _decimals(table: Table) -> tuple[int, bool]:
    every = len(table.lines) // 100_000 + 1
    return decimals_of(np.concatenate([table.columns[name][::every] for name in PRICES]))


def _major_digits(symbol: str, price: float) -> int | None:
    """Return what nearly all brokers quote a major pair or cross in, unless it is in points."""
    if re.search(f"{_MAJOR}JPY", symbol.upper()):
        return 3 if 30 < price < 1000 else None
    return 5 if re.search(_MAJOR * 2, symbol.upper()) and 0.2 < price < 5 else None


def _typical_range(table: Table) -> float:
    ranges = table.columns["high"] - table.columns["low"]
    return median(ranges[ranges > 0]) if (ranges > 0).any() else 0.0
