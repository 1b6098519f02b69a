"""Which of a history's trades an audit is about, and which bars they belong to."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from pydantic import ValidationError

from bot.config.market import Market
from bot.errors import InputError
from bot.files.deals.pairing import Trade
from bot.files.deals.trades import TradeHistory
from bot.ops.readable import counted


class Chosen(NamedTuple):
    trades: list[Trade]
    symbol: str  # as their broker spells it
    notes: list[str]

    @property
    def magic(self) -> int:
        """0 if they were made by hand, or if the history does not say."""
        return self.trades[0].entry.magic


def has_magic_numbers(history: TradeHistory) -> bool:
    return any(trade.entry.magic for trade in history.trades)


def of_magic(history: TradeHistory, magic: int | None) -> list[Trade]:
    """Return the trades with this magic number, or with None all of them."""
    trades = history.trades
    if not trades:
        raise InputError("The history has no entries. Give one that covers a longer period.")
    if magic and not has_magic_numbers(history):
        raise InputError(
            "This history has no magic numbers; most reports leave them out. "
            "Drop --magic, or audit the word 'terminal' in place of the file."
        )
    if not (own := [trade for trade in trades if magic in (None, trade.entry.magic)]):
        found = _tally(trade.entry.magic for trade in trades)
        raise InputError(f"No position has magic number {magic}. The history has {found}.")
    return own


def match_symbols(
    trades: Sequence[Trade], symbols: Sequence[str], insist: bool
) -> list[str | None]:
    """Return the history's name for the symbol of each bar file, or None if it has no such trades.

    Unless told to `insist`, one file takes a lone symbol by any name: its prices will be checked.
    """
    names = {trade.entry.symbol for trade in trades}
    found = [_name_for(names, symbol) for symbol in symbols]
    if found == [None] and len(names) == 1 and not insist:
        return [*names]
    if not any(found):
        fix = "Say which to audit with --symbol."
        raise InputError(
            f"The history has trades on {_tally(trade.entry.symbol for trade in trades)}, and the "
            f"bars are of {', '.join(symbols)}. "
            + (fix if len(symbols) == 1 else "Name each bar file after its symbol.")
        )
    if twice := [name for name in found if name and found.count(name) > 1]:
        raise InputError(f"Two bar files are of {twice[0]}. Give one for each symbol.")
    return found


def choose(
    history: TradeHistory,
    trades: Sequence[Trade],
    name: str,
    symbol: str,
    usual_magic: int | None = None,
) -> Chosen:
    """Take the trades on `name`, for bars of `symbol`. Of several programs, take the usual one."""
    every = [trade for trade in trades if trade.entry.symbol == name]
    own = [trade for trade in every if trade.entry.magic == usual_magic] or every
    if len({trade.entry.magic for trade in own}) > 1:
        found = _tally(trade.entry.magic for trade in own)
        raise InputError(
            f"The {name} trades have magic numbers {found}. Choose one with --magic; 0 is by hand."
        )
    said = [*history.notes[name], *history.notes[""]]
    if others := sum(trade.entry.symbol == name for trade in history.trades) - len(own):
        said.append(f"This leaves out {counted(others, 'trade')} with other magic numbers.")
    if not own[0].entry.magic and has_magic_numbers(history):
        said.append("These trades have magic number 0, so they were probably made by hand.")
    if name.casefold() != symbol.casefold():
        said.append(f"The trades on {name} are set against bars of {symbol}.")
    return Chosen(own, broker_spelling(name, symbol), said)


def broker_spelling(name: str, symbol: str) -> str:
    """Undo the lower case of an MT4 statement. A name that no symbol can have gives way.

    >>> broker_spelling("eurusd.m", "EURUSD"), broker_spelling("XAUUSD.std", "XAUUSD")
    ('EURUSD.m', 'XAUUSD.std')
    """
    if name.islower():
        name = re.sub(re.escape(symbol), lambda _: symbol, name, count=1, flags=re.IGNORECASE)
    try:
        return Market.model_validate({"symbol": name, "timeframe": "H1"}).symbol
    except ValidationError:
        return symbol


def other_symbols(trades: Iterable[Trade], audited: Iterable[str | None]) -> list[dict[str, Any]]:
    """Sum up the closed trades of each symbol that has no bars, the largest result first."""
    nets, names = defaultdict[str, list[float]](list), set(audited)
    for trade in trades:
        if trade.entry.symbol not in names:
            nets[trade.entry.symbol] += [trade.net] if trade.exit else []
    return [
        {"symbol": name, "trades": len(own), "net_profit": round(sum(own), 2)}
        for name, own in sorted(nets.items(), key=lambda each: -abs(sum(each[1])))
    ]


def _name_for(names: set[str], wanted: str) -> str | None:
    """Brokers add suffixes, as in XAUUSD.std."""
    word = wanted.casefold()
    same = {name for name in names if name.casefold() == word}
    alike = {name for name in names if word in name.casefold() or name.casefold() in word}
    return next((found.pop() for found in (names & {wanted}, same, alike) if len(found) == 1), None)


def _tally(values: Iterable[object]) -> str:
    counts = Counter(values)
    listed = [
        f"{value!s:.40} ({counted(count, 'trade')})" for value, count in counts.most_common(6)
    ]
    return ", ".join(listed) + (" and more" if len(counts) > len(listed) else "")
