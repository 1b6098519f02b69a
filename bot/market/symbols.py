"""What a symbol is and what it costs right now."""

import math
import re
from dataclasses import dataclass
from enum import IntEnum, StrEnum

import numpy as np

from bot.market.bars import Floats
from bot.market.columns import Columns, Sides

_CODES = (
    "AED ARS AUD BHD BRL CAD CHF CLP CNH CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR JPY KES "
    "KRW KWD KZT MXN MYR NGN NOK NZD PHP PLN QAR RON RUB RUR SAR SEK SGD THB TRY TWD UAH USD ZAR"
)
CURRENCY = f"(?:{_CODES.replace(' ', '|')})"


class Side(IntEnum):
    """A trade's direction. Its value is the sign of the price move that pays it."""

    BUY = 1
    SELL = -1

    @property
    def word(self) -> str:
        return self.name.lower()

    @property
    def opposite(self) -> "Side":
        return Side(-self)

    def is_tighter(self, stop: float | None, than: float) -> bool:
        """Say whether `stop` is set, and risks less than another by more than rounding."""
        return bool(stop and self * (stop - than) > 0 and not math.isclose(stop, than))


class SwapUnit(StrEnum):
    """What a symbol's swap rates, per lot and night, are counted in."""

    POINTS = "points"
    BASE_CURRENCY = "base_currency"
    PROFIT_CURRENCY = "profit_currency"
    ACCOUNT_CURRENCY = "account_currency"
    OTHER_CURRENCY = "other_currency"  # one that the bot has no exchange rate for
    PERCENT_A_YEAR = "percent_a_year"


@dataclass(frozen=True, slots=True)
class Quote:
    time: float
    bid: float
    ask: float

    def opening(self, side: Side) -> float:
        return self.ask if side is Side.BUY else self.bid

    def closing(self, side: Side) -> float:
        return self.bid if side is Side.BUY else self.ask

    def as_row(self) -> "Quotes":
        return Quotes.of(time=self.time, bid=self.bid, ask=self.ask)


@dataclass(frozen=True, eq=False)
class Quotes(Columns):
    time: Floats
    bid: Floats
    ask: Floats

    def opening(self, sides: Sides) -> Floats:
        return np.where(sides > 0, self.ask, self.bid)

    def closing(self, sides: Sides) -> Floats:
        return self.opening(-sides)


@dataclass(frozen=True, slots=True)
class SymbolSpec:
    """A broker's terms for one symbol. Volumes are in lots; a negative swap rate is a cost."""

    name: str
    digits: int
    tick_size: float
    contract_size: float
    volume_min: float = 0.01
    volume_max: float = 100.0
    volume_step: float = 0.01
    stops_level: int = 0
    swap_long: float = 0.0
    swap_short: float = 0.0
    swap_unit: SwapUnit = SwapUnit.POINTS
    triple_swap_day: int = 3
    sides: tuple[Side, ...] = (Side.BUY, Side.SELL)

    @property
    def point(self) -> float:
        return float(10.0**-self.digits)


def assume_spec(name: str, digits: int, price: float) -> SymbolSpec:
    """Make up terms for a symbol known only by its bars, with one lot worth about 100,000.

    >>> assume_spec("EURUSD", 5, 1.08).contract_size, assume_spec("XAUUSD", 2, 1800).contract_size
    (100000.0, 100.0)
    """
    contract_size = 10.0 ** round(math.log10(100_000 / price))
    return SymbolSpec(name, digits, tick_size=10.0**-digits, contract_size=contract_size)


def is_currency_pair(name: str) -> bool:
    """Say whether a symbol's name holds two currencies.

    >>> [is_currency_pair(name) for name in ("EURUSD.r", "usd/jpy", "XAUUSD", "US500", "USDUSD")]
    [True, True, False, False, False]
    """
    return bool(re.search(rf"({CURRENCY})[\W_]?(?!\1){CURRENCY}", name.upper()))
