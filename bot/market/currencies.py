"""Which currencies' news concerns a symbol, and which currency a calendar's row is about."""

import re

from bot.market.symbols import CURRENCY

EVERY_CURRENCY = "ALL"  # as calendars mark a world event

# Symbols that are not pairs, by the start of their names.
_OTHER_SYMBOLS = {
    "USD": r"US_?(30|100|500|2000|TEC|OIL|DX)|USA_?\d|SPX|SP_?500|NAS(DAQ|_?100)|NDX|NQ100|DJI?30"
    r"|WS30|DOW_?(30|JONES)|DXY|GOLD(?!MAN)|SILVER|XA[UG]|XP[TD]|WTI|BRENT|UKOIL|CRUDE",
    "EUR": r"(DE|GER|DAX|DEU)_?[34]0|DAX|(FRA?|CAC|F)_?40|(EU|EURO|E?U?STOXX|EUSTX)_?50"
    r"|(ESP?|SPA|IBEX)_?35|ITA?_?40",
    "GBP": r"UK_?100|FTSE_?100",
    "JPY": r"(JPN?|JAP|NI|N)_?225|NIKKEI",
    "AUD": r"(AUS?|ASX)_?200",
    "CHF": r"(SWI|CH|SMI)_?20",
    "HKD CNY": r"HKG?_?(33|50)",
    "CNY": r"(CHINA|CHN|CN)_?A?50",
}
_QUOTED_IN = re.compile(r"[A-Z]{3,5}?[\W_]?(USD|EUR|GBP|JPY|AUD|CHF|CAD)")
_COUNTRIES = {
    "USD": "US,USA,UNITED STATES",
    "EUR": "EU,EZ,EA,EMU,EURO,EURO AREA,EURO ZONE,EUROZONE,EUROPEAN UNION,DE,GERMANY,FR,FRANCE,IT,"
    "ITALY,ES,SPAIN,NL,NETHERLANDS,BE,BELGIUM,AT,AUSTRIA,PT,PORTUGAL,IE,IRELAND,GR,GREECE,FI,FINLAND",
    "GBP": "GB,UK,UNITED KINGDOM",
    "JPY": "JP,JAPAN",
    "CHF": "CH,SWITZERLAND",
    "CAD": "CA,CANADA",
    "AUD": "AU,AUSTRALIA",
    "NZD": "NZ,NEW ZEALAND",
    "CNY": "CN,CHINA,CNH,RMB",
    "HKD": "HK,HONG KONG",
    "SGD": "SG,SINGAPORE",
    "SEK": "SE,SWEDEN",
    "NOK": "NO,NORWAY",
    "MXN": "MX,MEXICO",
    "BRL": "BR,BRAZIL",
    "ZAR": "ZA,SOUTH AFRICA",
    "INR": "IN,INDIA",
    "KRW": "KR,SOUTH KOREA",
    EVERY_CURRENCY: "WW,WORLD,WORLDWIDE,GLOBAL,*",
}
_BY_COUNTRY = {name: code for code, names in _COUNTRIES.items() for name in names.split(",")}


def currencies_of(symbol: str) -> tuple[str, ...]:
    """Return the currencies whose news moves a symbol, or none if its name does not tell.

    >>> [currencies_of(name) for name in ("EURUSD.r", "XAUEUR", "DE40", "AAPL")]
    [('EUR', 'USD'), ('USD', 'EUR'), ('EUR',), ()]
    """
    name = symbol.upper().lstrip(".#_@[")
    if pair := re.search(rf"({CURRENCY})[\W_]?(?!\1)({CURRENCY})", name):
        return currencies_in(" ".join(pair.groups()))
    codes = [codes for codes, start in _OTHER_SYMBOLS.items() if re.match(start, name)]
    codes += quoted.groups() if (quoted := _QUOTED_IN.match(name)) else ()
    return tuple(dict.fromkeys(" ".join(codes).split()))


def currencies_in(text: str) -> tuple[str, ...]:
    """Read one or more currencies, or a country. Raises `ValueError`.

    >>> currencies_in("usd, CNH"), currencies_in("Euro Zone")
    (('USD', 'CNY'), ('EUR',))
    """
    plain = text.strip().upper()
    if plain in _BY_COUNTRY:
        return (_BY_COUNTRY[plain],)
    if not re.fullmatch(r"[A-Z]{3}(\W+[A-Z]{3})*|" + CURRENCY * 2, plain):
        raise ValueError("is not a currency such as USD")
    return tuple(_BY_COUNTRY.get(code, code) for code in re.findall("[A-Z]{3}", plain))
