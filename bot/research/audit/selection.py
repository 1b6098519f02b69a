"""Which of a history's trades an audit is about."""

from collections import Counter
from collections.abc import Iterable

from bot.errors import InputError
from bot.files.deals.pairing import Trade
from bot.files.deals.trades import TradeHistory


def choose(
    history: TradeHistory, symbol: str, magic: int | None, insist: bool = False
) -> tuple[list[Trade], list[str]]:
    """Unless told to `insist`, take a lone symbol by any name: its prices will be checked."""
    trades = history.trades
    if not trades:
        raise InputError("The history has no entries. Give one that covers a longer period.")
    if magic is not None:
        if magic and not any(trade.entry.magic for trade in trades):
            raise InputError(
                "This history has no magic numbers; MT5's reports leave them out. "
                "Drop --magic, or give the word 'terminal' in place of the file."
            )
        trades = [trade for trade in trades if trade.entry.magic == magic]
        if not trades:
            found = _tally(trade.entry.magic for trade in history.trades)
            raise InputError(f"No position has magic number {magic}. The history has {found}.")
    name = _symbol(trades, symbol, insist)
    own = [trade for trade in trades if trade.entry.symbol == name]
    if len({trade.entry.magic for trade in own}) > 1:
        found = _tally(trade.entry.magic for trade in own)
        raise InputError(
            f"The {name} trades have magic numbers {found}. Choose one with --magic; 0 is by hand."
        )
    notes = [*history.notes[name], *history.notes[""]]
    if others := len(history.trades) - len(own):
        notes.append(f"Trades of other symbols or magic numbers are left out: {others:,}.")
    if name.casefold() != symbol.casefold():
        notes.append(f"The trades on {name} are set against bars of {symbol}.")
    return own, notes


def _symbol(trades: list[Trade], wanted: str, insist: bool) -> str:
    """Brokers add suffixes, as in XAUUSD.std."""
    names, word = {trade.entry.symbol for trade in trades}, wanted.casefold()
    same = {name for name in names if name.casefold() == word}
    alike = {name for name in names if word in name.casefold() or name.casefold() in word}
    for found in (names & {wanted}, same, alike, set() if insist else names):
        if len(found) == 1:
            return found.pop()
    listed = _tally(trade.entry.symbol for trade in trades)
    raise InputError(
        f"The history has trades on {listed}, and the bars are of {wanted}. "
        "Say which to audit with --symbol."
    )


def _tally(values: Iterable[object]) -> str:
    counts = Counter(values)
    listed = [f"{value!s:.40} ({count:,} trades)" for value, count in counts.most_common(6)]
    return ", ".join(listed) + (" and more" if len(counts) > len(listed) else "")
