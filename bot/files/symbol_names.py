"""A symbol as MT5 names it, from a file's name or a vendor's spelling."""

import re

from bot.market.timeframes import Timeframe

_QUOTE = "USD[TC](?![a-z])|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD"
_EXOTIC = "SGD|HKD|CNH|CNY|SEK|NOK|DKK|PLN|CZK|HUF|TRY|ZAR|MXN|BRL|INR|RUB|THB"
_FRAME = f"(?i:{'|'.join(Timeframe)})"
_SPLIT_PAIR = re.compile(
    rf"(?i)(?<![a-z\d])([a-z]{{3}}|(?-i:[A-Z][A-Z\d]{{3,6}}))[-_/ ]({_QUOTE}|{_EXOTIC})(?![a-z])"
)
_KNOWN_PAIR = re.compile(rf"(?i)(?<![a-z])({_QUOTE}|XA[UG])[-_ ]({_QUOTE}|{_EXOTIC})")
_NAMES = (
    rf"([^\s_,]*[A-Za-z][^\s_,]*?(?:_[a-z])?)[\s_,-]+{_FRAME}(?![A-Za-z\d])",
    rf"(?i)(?<![a-z])([a-z]{{3}}(?:{_QUOTE})|(?:USD|EUR|GBP)[a-z]{{3}})",
    r"(?<![A-Za-z])([A-Z]{2,6}USD[TC]?)(?![A-Za-z])",
    rf"^([^\s_,]+?)(?:{_FRAME}|Daily|Weekly|Monthly)$",
    r"([^\s_,]+)",
)


def plain_symbol(name: str) -> str:
    """Join the halves of a pair, and drop Yahoo's mark for a currency.

    >>> [plain_symbol(name) for name in ("EUR_USD", "BTC/USDT", "EURUSD=X", "JPY=X", "NZDUSD_i")]
    ['EURUSD', 'BTCUSDT', 'EURUSD', 'USDJPY', 'NZDUSD_i']
    """
    name = re.sub(r"(?<![A-Z])([A-Z]{3})=X", r"USD\1", name)
    return _SPLIT_PAIR.sub(_joined, name.replace("=X", ""))


def _joined(found: re.Match[str]) -> str:
    """In EURUSD_USD, the second word is no half of a pair."""
    is_whole = len(found[1]) > 5 and re.search(f"(?:{_QUOTE})$", found[1])
    return found[0] if is_whole else found[1] + found[2]


def symbol_from_name(stem: str) -> str:
    """Take the word before a timeframe, else a currency pair, else the first word.

    >>> [symbol_from_name(s) for s in ("my_US500.cash_H1_2020", "eurusd60", "ABEV3H1", "DAX 2020")]
    ['US500.cash', 'EURUSD', 'ABEV3', 'DAX']
    """
    # A known pair is joined first, so that the word before it is not taken for its first half.
    stem = plain_symbol(_KNOWN_PAIR.sub(r"\1\2", stem))
    name = next((found[1] for form in _NAMES if (found := re.search(form, stem))), stem)
    return name.upper() if name.islower() else name
