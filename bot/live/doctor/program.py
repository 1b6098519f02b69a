"""Whether the account's history shows an Expert Advisor that is fit to be followed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

import numpy as np

from bot.config.market import Market
from bot.config.settings import Settings
from bot.live.doctor.findings import Finding
from bot.live.doctor.trial import TRIAL_MAGIC
from bot.live.expert.program import ProgramEntry
from bot.market.account import Deal, DealKind
from bot.market.bars import Bars
from bot.market.program import ProgramTrade, adds_to_a_loser
from bot.market.symbols import SymbolSpec
from bot.market.timeframes import iso
from bot.ops.readable import counted
from bot.strategy.features import ATR_PERIOD
from bot.strategy.indicators import atr

_SMALL_LOTS = 3  # times the minimum, as a program that closes in parts needs more than one
_RECENT_STOPS = 20
_MOST_LISTED = 10


def usual_stop(entries: Sequence[ProgramEntry]) -> float | None:
    """Return how far its first stops have lately been from its entries, if it sets any."""
    trades = [entry.trade for entry in entries[-_RECENT_STOPS:]]
    distances = [abs(trade.price - trade.stop) for trade in trades if trade.stop]
    return median(distances) if distances else None


def program_findings(
    market: Market, spec: SymbolSpec, entries: Sequence[ProgramEntry], bars: Bars
) -> Iterator[Finding]:
    """Check a program that has traded this symbol. `bars` are closed ones."""
    count = counted(len(entries), "trade")
    yield Finding(
        "ok",
        f"the account has {count} with magic number {market.signal.magic}, "
        f"the latest on {iso(entries[-1].trade.time)[:10]}.",
    )
    if (lots := entries[-1].lots) > round(_SMALL_LOTS * spec.volume_min, 8):
        yield Finding(
            "warn",
            f"the program's latest trade was {lots:g} lots; the smallest is {spec.volume_min:g}.",
            "Lower its size in its inputs. It also trades the entries that the filter refuses.",
        )
    added, most = _overlaps([entry.trade for entry in entries], bars, market.timeframe.seconds)
    if added:
        yield Finding(
            "warn",
            f"{len(added):,} of the program's entries added to a losing position, the latest on "
            f"{iso(added[-1].time)[:10]}. The bot stops following it when it next does.",
            "Turn off its grid or averaging, or follow another program.",
        )
    if most > (limit := market.risk.max_positions):
        yield Finding(
            "warn",
            f"the program has held {most} positions at once, but risk.max_positions is {limit}.",
            "Raise that to copy them all. Each copy risks risk.percent.",
        )


def _overlaps(
    trades: Sequence[ProgramTrade], bars: Bars, seconds: int
) -> tuple[list[ProgramTrade], int]:
    """Find the entries that added to a loser, as far as `bars` reach, and the most open at once."""
    sizes = atr(bars, ATR_PERIOD) if len(bars) > ATR_PERIOD else np.empty(0)
    closes, held, added, most = bars["time"] + seconds, list[ProgramTrade](), [], 0
    for trade in trades:
        held = [other for other in held if other.is_open_at(trade.time)]
        bar = int(closes.searchsorted(trade.time, "right")) - 1
        if bar >= ATR_PERIOD and adds_to_a_loser(trade, held, float(sizes[bar])):
            added.append(trade)
        held.append(trade)
        most = max(most, len(held))
    return added, most


def no_trades(market: Market, settings: Settings, deals: Sequence[Deal]) -> Finding:
    """List what the account does have, as the magic number or the symbol may be mistyped."""
    own = {settings.service.magic, TRIAL_MAGIC}
    counts = Counter(pair for pair in _opened(deals) if pair[0] not in own)
    listed = [
        f"magic number {magic}{' (by hand)' * (not magic)} on {symbol} ({count:,})"
        for (magic, symbol), count in counts.most_common(_MOST_LISTED)
    ]
    listed += [f"and {len(counts) - _MOST_LISTED} more"] * (len(counts) > _MOST_LISTED)
    others = f"It has trades with {', '.join(listed)}." if listed else "Nor has it any others."
    return Finding(
        "warn",
        f"the account has no trade with magic number {market.signal.magic} in this symbol. "
        + others,
        "Check signal.magic and the symbol, and that the program runs on this account.",
    )


def unlisted_symbols(settings: Settings, deals: Sequence[Deal]) -> Iterator[Finding]:
    listed = defaultdict[int | None, set[str]](set)
    for market in settings.markets:
        if market.follows_expert:
            listed[market.signal.magic].add(market.symbol)
    opened = set(_opened(deals))
    for magic, symbols in listed.items():
        if others := sorted({symbol for number, symbol in opened if number == magic} - symbols):
            yield Finding(
                "warn",
                f"The program with magic number {magic} has traded {', '.join(others)}, where it "
                "is not followed.",
                "List each of its symbols under markets, if you want those trades copied too.",
            )


def _opened(deals: Sequence[Deal]) -> list[tuple[int, str]]:
    """Return the magic number and the symbol of each position."""
    entries = (deal for deal in deals if deal.kind is DealKind.ENTRY)
    return [*{deal.position_id: (deal.magic, deal.symbol) for deal in entries}.values()]
