"""The cells of a table of trades, as times, numbers and kinds of row."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from bot.files.deals.headings import plain
from bot.files.deals.layout import CHARGE, FIX
from bot.files.deals.trade_table import EVENT, PENDING, SIDE_WORDS, TradeTable
from bot.files.numbers import amounts_decimal_mark, number, without_unit
from bot.files.symbol_names import plain_symbol
from bot.files.table import Table, as_bytes
from bot.files.times import CLOCK, DateOrder, parse_times
from bot.market.account import DealKind
from bot.market.symbols import CURRENCY, Side
from bot.market.timeframes import DAY

_SIDE = re.compile(r"buy|sell|long|short")
_TRANSFER = re.compile(r"balance|deposit|withdraw|credit|bonus|transfer")
_CLOSING = re.compile(r"exit.*|close.*|sl|tp|swapclose")
_STILL_OPEN = re.compile(r"open(ed|positions?|trades?|orders?)?")
_TICKET_AND_TIP = re.compile(r"(\d+) (?:#(\d+) ?|(?=\D))(.*)")
_COSTS = ("commission", "fee", "tax")
_OF_TRADES = ("size", "open_price", "close_price", "stop", "target", "number")
_OF_MONEY = (*_COSTS, "swap", "gross", "balance", "cumulative")


@dataclass(slots=True)
class TradeRow:
    """A trade or a part of one, an event in its life, or money paid in or out.

    Rows with the same `link` are one position. Times are epoch milliseconds.
    """

    at: int  # its place in the table
    cells: tuple[str, ...]
    word: str  # its type
    money_kind: DealKind | None  # None for a trade
    ticket: int
    position: int
    symbol: str
    side: Side
    magic: int
    comment: str
    opened: int
    closed: int | None  # when its money was booked
    size: float
    open_price: float
    close_price: float
    profit: float  # as written, so before costs or after
    commission: float
    swap: float
    stop: float | None
    target: float | None
    gross: float  # NaN if not given, as are the next three
    balance: float
    cumulative: float
    number: float
    net: float = 0.0
    gain: float = 0.0
    first_stop: float | None = None
    first_target: float | None = None
    link: Hashable = None

    @property
    def is_closed_trade(self) -> bool:
        return self.money_kind is None and self.closed is not None

    @property
    def move(self) -> float:
        """The price move in its favour, times its size."""
        return self.side * (self.close_price - self.open_price) * self.size


def read_rows(table: Table, found: TradeTable, date_order: DateOrder | None) -> list[TradeRow]:
    """Read the rows, and put their lines in `table`."""
    table.lines = np.array(found.lines, np.int64)
    cells = [defaultdict(str, row) for row in found.cells]
    words = [(row["side"], row["status"]) for row in cells]
    kinds = table.convert(words, partial(_money_kind, found.has_events), FIX)
    for row, kind in zip(cells, kinds, strict=True):
        _tidy(row, kind, found)
    opened, closed = _times(table, found, cells, date_order)
    value = _numbers(table, found, cells)
    magics = table.convert([row["magic"] for row in cells], _magic, FIX)
    symbols = _spelt_alike(table.convert([row["symbol"] for row in cells], symbol_of, FIX))
    rows, has = [], found.headings.places
    for at, (row, kind) in enumerate(zip(cells, kinds, strict=True)):
        own, word = {name: column[at] for name, column in value.items()}, plain(row["side"])
        known = {name: 0.0 if math.isnan(amount) else amount for name, amount in own.items()}
        side = _SIDE.search(word)
        is_booked = kind is not None or (found.has_events and _CLOSING.fullmatch(word))
        is_withdrawal = kind is not None and "withdraw" in word and "deposit" not in word
        rows.append(
            TradeRow(
                at=at,
                cells=tuple(filter(None, row.values())),
                word=word,
                money_kind=kind,
                ticket=_id(row["ticket"]),
                position=_id(row["position"]),
                symbol=symbols[at],
                side=SIDE_WORDS.get(side[0] if side else word, Side.BUY),
                magic=magics[at],
                comment=f"{row['comment']} {row['reason'] and '[' + row['reason'] + ']'}".strip(),
                opened=opened[at],
                closed=(opened[at] if is_booked else closed[at]) or None,
                size=abs(known["size"]),
                open_price=known["open_price"],
                close_price=known["close_price"],
                profit=-abs(own["profit"]) if is_withdrawal else own["profit"],
                commission=-sum(known[name] for name in _COSTS),
                swap=known["swap"],
                stop=known["stop"] if "stop" in has else None,
                target=known["target"] if "target" in has else None,
                gross=own["gross"],
                balance=own["balance"],
                cumulative=own["cumulative"],
                number=own["number"],
            )
        )
    return rows


def symbol_of(cell: str) -> str:
    """MT4's statements write symbols in lower case.

    >>> [symbol_of(cell) for cell in ("eurusdm", "us30.cash", "EUR/USD", "NatGas")]
    ['EURUSDm', 'US30.cash', 'EURUSD', 'NatGas']
    """
    name = plain_symbol(cell)
    stem = re.match(rf"(?i)[a-z]{{3}}{CURRENCY}|[a-z\d]+", name)
    return stem[0].upper() + name[stem.end() :] if stem and name.islower() else name


def _spelt_alike(symbols: Sequence[str]) -> list[str]:
    """Give the commonest spelling to names that differ only in case or by a final point."""
    keys, usual = [name.casefold().rstrip(".") for name in symbols], dict[str, str]()
    for (key, name), _ in Counter(zip(keys, symbols, strict=True)).most_common():
        usual.setdefault(key, name)
    return [usual[key] for key in keys]


def _money_kind(has_events: bool, words: tuple[str, str]) -> DealKind | None:
    side, status = words
    word, both = plain(side), plain(side) + plain(status)
    if _TRANSFER.search(both):
        return DealKind.TRANSFER
    if word in SIDE_WORDS or PENDING.fullmatch(word) or (has_events and EVENT.fullmatch(word)):
        return None
    if CHARGE.search(both) and not word.isdigit():
        return DealKind.CHARGE
    raise ValueError(f"type is {side!r:.40}, not buy, sell or balance")


def _tidy(row: dict[str, str], kind: DealKind | None, found: TradeTable) -> None:
    """Blank the cells that do not apply to the row, and split what shares a cell."""
    if tip := _TICKET_AND_TIP.fullmatch(row["ticket"]):
        row.update(ticket=tip[1], magic=row["magic"] or tip[2] or "")
        row["comment"] = row["comment"] or tip[3]
    if kind is not None:
        row.update(dict.fromkeys((*_OF_TRADES, "symbol", "magic"), ""))
        if not row["open_time"] + row["open_date"]:
            row.update(open_time=row["close_time"], open_date=row["close_date"])
    if kind is not None or _STILL_OPEN.fullmatch(plain(row["status"])):
        row.update(close_time="", close_date="", close_price="")


def _times(
    table: Table, found: TradeTable, cells: Sequence[dict[str, str]], order: DateOrder | None
) -> list[list[int]]:
    """Read both ends as one column, so that they agree on day and month. No closing gives 0."""
    stamps = [_stamp(row, end) for end in ("open", "close") for row in cells]
    given = np.array([at < len(cells) or bool(re.search(r"\d", s)) for at, s in enumerate(stamps)])
    both = Table(table.source, table.unit, np.tile(table.lines, 2), notes=table.notes)
    both.columns["time"] = as_bytes(stamps)
    both.keep(given)
    is_myfxbook = {"action", "pips", "gain"} <= set(found.headings.words) and "/" in stamps[0]
    times = np.zeros(len(stamps), np.int64)
    times[given] = parse_times(both, order, DateOrder.MDY if is_myfxbook else None)
    if not found.has_events:
        no_clock = (times > 0) & (times % (DAY * 1000) == 0) & [":" not in s for s in stamps]
        is_trade = np.array([bool(row["open_price"]) for row in cells])
        table.note(
            no_clock.reshape(2, -1).any(axis=0) & is_trade, "Dates with no time count as 00:00"
        )
    first, second = map(found.headings.utc_offset, ("open", "close"))
    if first or second:
        times -= (times > 0) * np.repeat([first or second, second or first], len(cells)) * 1000
        table.notes.append(f"Times are in UTC{(first or second) / 3600:+g}, and converted to UTC.")
    return list(times.reshape(2, -1).tolist())


def _stamp(row: dict[str, str], end: str) -> str:
    date, time = row[f"{end}_date"], row[f"{end}_time"]
    return f"{date or row['open_date']} {time}" if CLOCK.fullmatch(time) else time or date


def _numbers(
    table: Table, found: TradeTable, cells: Sequence[dict[str, str]]
) -> dict[str, list[float]]:
    """Costs come out negative, as MetaTrader writes them."""
    sources = {name: name for name in (*_OF_TRADES, *_OF_MONEY)} | {"profit": found.profit_column}
    if not found.has_events:
        sources["number"] = ""
    texts = {
        name: table.convert([row[source] for row in cells], without_unit, FIX)
        for name, source in sources.items()
    }
    amounts = [cell for name in ("size", "open_price", "profit") for cell in texts[name]]
    decimal, values = amounts_decimal_mark(amounts), {}
    if decimal == "." and not any("." in cell for cell in amounts):
        table.refuse(
            np.array(["," in cell for cell in texts["open_price"]]),
            "the comma in its price could mark decimals or thousands, and no other number shows "
            "which. Write the prices with a decimal point.",
        )
    for name, column in texts.items():
        label = name.replace("_", " ").removeprefix("open " if found.has_events else "")
        read = np.array(table.convert(column, partial(number, label, decimal), FIX))
        table.refuse(np.abs(read) >= 1e18, f"{label} is no amount. {FIX}")
        if name in _COSTS and (read < 0).any():
            table.note(read > 0, f"The {label} column has both signs, so a plus counts as a refund")
        values[name] = (-read if name in _COSTS and not (read < 0).any() else read).tolist()
    return values


def _id(cell: str) -> int:
    """Take the digits, as of cTrader's "DID315"."""
    return int(re.sub(r"[.,]00?$|\D", "", cell)[-20:] or 0)


def _magic(cell: str) -> int:
    if not re.fullmatch(r"-?[\d,.' ]*", cell):
        raise ValueError(f"magic is {cell!r:.40}, which is not a whole number")
    return -_id(cell) if cell.startswith("-") else _id(cell)
