"""The headings that programs and people give to a table of trades, and which column is which."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from bot.market.symbols import CURRENCY

# Each column's headings, without case, punctuation or currency. The first that a file has is used.
_SPELLINGS = {
    "position": "positionid position",
    "ticket": "ticket tradenumber tradeno tradeid trade dealid order orderid deal id",
    "symbol": "symbol item instrument pair currencypair ticker asset market",
    "side": "buysell openingdirection side direction longshort bs ls action type "
    "tradetype ordertype",
    "status": "status state type",
    "size": "lots lot lotsize unitslots closingquantity volume size positionsize "
    "sizelots volumelots positionsizelots "
    "positionsizeqty sizeqty quantity qty contracts units shares closingvolume",
    "open_time": "opentime openingtime entrytime timeopen opendatetime entrydatetime opened "
    "openedat enteredat created timein starttime",
    "close_time": "closetime closingtime exittime timeclose closedatetime exitdatetime closed "
    "closedat exitedat timeout endtime",
    "open_date": "opendate openingdate entrydate dateopened datein startdate",
    "close_date": "closedate closingdate exitdate dateclosed dateout enddate",
    "open_price": "openprice openingprice entryprice priceopen pricein",
    "close_price": "closeprice closingprice exitprice priceclose priceout",
    "stop": "sl stoploss stop",
    "target": "tp takeprofit target",
    "net": "netprofit netpl netpnl netprofitloss netresult net",
    "gross": "grossprofit grosspl grosspnl gross",
    "profit": "profit pl pnl profitloss realizedpl realizedpnl realisedpl realisedpnl "
    "realizedprofit realisedprofit tradepl gainloss result",
    "commission": "commission commissions comm commis commissionsfees commissionsandfees "
    "costs charges brokerage",
    "fee": "fee fees",
    "tax": "taxes tax",
    "swap": "swap swaps rollover financing",
    "balance": "balance",
    "cumulative": "cumulativepl cumulativepnl cumulativeprofit cumprofit",
    "magic": "magicnumber magic",
    "comment": "comment ordercomment comments signal",
    "reason": "closereason exitreason reason",
    "account": "account",
    "number": "#",
}
# These head two columns: the first is of the opening, and the second of the closing.
_OF_EITHER_END = {
    **dict.fromkeys(("time", "datetime", "dateandtime", "timestamp"), "time"),
    "date": "date",
    "price": "price",
}
_ENDS = {"open": "open", "entry": "open", "close": "close", "exit": "close"}
_KNOWN = {*" ".join(_SPELLINGS.values()).split(), *_OF_EITHER_END, *_ENDS}
_MT4_TESTER = ("#", "time", "type", "order", "size", "price", "sl", "tp", "profit", "balance")
_TESTER_ROW = re.compile(r"\d+\|[^|]+:\d\d\|[a-z/ ]+\|\d+\|")  # number, time, type and order
_ZONE = re.compile(r"(?i)(?<![a-z])(?:UTC|GMT) ?(?:([-+\N{MINUS SIGN}]) ?(\d\d?)(?::?(\d\d))?)?")
_SUFFIX = re.compile(rf"(?i)(in)?({CURRENCY}|USD[TC]|BTC|ETH|(server|broker)(time)?)$|[12]$")
_FIGURE = re.compile(r"\d[^A-Za-z]*")  # but "4H trend" is a heading

OF_AN_OPEN_TRADE = ("open time", "type", "size", "open price", "profit")
OF_A_CLOSED_TRADE = (*OF_AN_OPEN_TRADE, "close time", "close price")
OF_AN_EVENT = ("order or trade number", "time", "type", "size", "price", "profit")
_GIVEN_BY = {
    "order or trade number": ("ticket", "position"),
    "time": ("open_time", "open_date"),
    "open time": ("open_time", "open_date"),
    "close time": ("close_time", "close_date"),
    "type": ("side",),
    "size": ("size",),
    "price": ("open_price",),
    "open price": ("open_price",),
    "close price": ("close_price",),
    "profit": ("profit", "net", "gross"),
}


class Headings(NamedTuple):
    line: int
    cells: Sequence[str]
    words: Sequence[str]  # the cells, as `_SPELLINGS` has them
    places: dict[str, int]

    def lacks(self, needed: Sequence[str]) -> list[str]:
        return [name for name in needed if self.places.keys().isdisjoint(_GIVEN_BY[name])]

    def word(self, name: str) -> str:
        return self.words[self.places[name]] if name in self.places else ""

    def with_side_at(self, at: int) -> "Headings":
        others = {name: place for name, place in self.places.items() if place != at}
        return self._replace(places=others | {"side": at})

    def side_candidates(self) -> list[int]:
        """Give the columns that may say buy or sell, the likeliest first."""
        words = f"{_SPELLINGS['side']} position trade order".split()
        return [self.words.index(word) for word in words if word in self.words]

    def twice(self) -> str | None:
        """Name a heading that is on two columns, if there is no telling which is meant."""
        cells = [cell.lower() for cell in self.cells]
        names = self.places.keys() & {"side", "profit", "net", "gross", "commission", "swap"}
        own = (cells[self.places[name]] for name in sorted(names))
        return next((cell for cell in own if cells.count(cell) > 1), None)

    def utc_offset(self, end: str) -> int:
        """Return the seconds in a heading such as "Closing Time (UTC+2)"."""
        at = self.places.get(f"{end}_time", self.places.get(f"{end}_date"))
        if at is None or not (zone := _ZONE.search(self.cells[at])) or not zone[1]:
            return 0
        return (int(zone[2]) * 3600 + int(zone[3] or 0) * 60) * (1 if zone[1] == "+" else -1)


@lru_cache
def plain(cell: str) -> str:
    """A code is the same as 1 or as 1.0, which pandas writes for a column with a gap in it."""
    return re.sub(r"[.,]0+$|[\W_]", "", cell.lower())


def read_headings(line: int, cells: Sequence[str], below: Sequence[str] = ()) -> Headings | None:
    """Find the known columns, if the row is one of headings. `below` is the next row.

    >>> read_headings(1, ["Open", "Type", "Price", "Close", "Price", "Net USD"]).places
    {'side': 1, 'net': 5, 'open_price': 2, 'close_price': 4, 'open_time': 0, 'close_time': 3}
    """
    if any(map(_FIGURE.fullmatch, cells)):
        return None
    words = list(map(_word, cells))
    # MT4's tester has the same ten columns in every language, and leaves the types in English.
    if sum(map(bool, cells)) == 10 and _TESTER_ROW.match("|".join(below)):
        words = words if len(_places(words)) > 7 or "size" in words else list(_MT4_TESTER)
    places = _places(words)
    return Headings(line, cells, words, places) if len(places) >= 4 else None


def _word(cell: str) -> str:
    if "%" in cell:
        return ""
    word = "#" if cell == "#" else plain(_ZONE.sub("", cell))
    return word if word in _KNOWN else _SUFFIX.sub("", word)


def _places(words: Sequence[str]) -> dict[str, int]:
    places = dict[str, int]()
    for name, spellings in _SPELLINGS.items():
        found = (words.index(word) for word in spellings.split() if word in words)
        if (at := next((at for at in found if at not in places.values()), None)) is not None:
            places[name] = at
    for at, word in enumerate(words):
        if what := _OF_EITHER_END.get(word):
            places.setdefault(f"close_{what}" if f"open_{what}" in places else f"open_{what}", at)
    for at, word in enumerate(words):
        if end := _ENDS.get(word):
            places.setdefault(f"{end}_time" if f"{end}_price" in places else f"{end}_price", at)
    return places
