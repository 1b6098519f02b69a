"""The settings with which the live bot would follow an audited program."""

from collections.abc import Sequence
from itertools import accumulate

from bot.config.market import LabelSettings, Market
from bot.config.risk import RiskSettings
from bot.config.settings import Settings
from bot.config.strategy import SignalSettings
from bot.files.bars import BarFile
from bot.files.deals.pairing import Trade
from bot.files.deals.trades import TradeHistory
from bot.research.audit.selection import Chosen, broker_spelling, choose

_GUARDS = ("trading_hours", "news")


def program_in(
    settings: Settings, history: TradeHistory, trades: Sequence[Trade], name: str, file: BarFile
) -> tuple[Market, Chosen]:
    """Return the settings for the symbol `name`, and the one program's `trades` on it.

    The settings may spell the symbol as the history does, or as the bars do.
    """
    spellings = broker_spelling(name, file.symbol), file.symbol
    found = [settings.market(symbol, file.timeframe) for symbol in spellings]
    market = next((each for each in found if each in settings.markets), found[0])
    return market, choose(history, trades, name, file.symbol, market.signal.magic)


def following(market: Market, symbol: str, chosen: Chosen) -> tuple[Market, list[str]]:
    """Make a market follow the program, and note the settings that then play no part."""
    usual = RiskSettings()
    unused = [
        key
        for key in ("target_atr", *market.risk.exits, *_GUARDS)
        if getattr(market.risk, key) != getattr(usual, key)
    ]
    ignored = [f"risk.{key}" for key in unused]
    if market.label.kind not in ("auto", "r_multiple"):
        ignored.insert(0, f"label.kind: {market.label.kind}")
    if market.signal.function:
        ignored.insert(0, "signal.function")
    changes = {key: getattr(usual, key) for key in unused}
    changes["max_positions"] = max(market.risk.max_positions, _most_open(chosen.trades))
    followed = Market(
        symbol=symbol,
        timeframe=market.timeframe,
        features=market.features,
        model=market.model,
        gate=market.gate,
        costs=market.costs,
        signal=SignalSettings(kind="expert", magic=chosen.magic),
        label=market.label if market.label.kind == "r_multiple" else LabelSettings(),
        risk=market.risk.model_copy(update=changes),
    )
    note = (
        f"These settings are ignored: {', '.join(ignored)}. A copy enters and leaves with the "
        "program, and the filter learns its result in R."
    )
    return followed, [note] * bool(ignored)


def _most_open(trades: Sequence[Trade]) -> int:
    changes = [(trade.entry.time, 1) for trade in trades]
    changes += [(max(t.exit.time, t.entry.time + 1), -1) for t in trades if t.exit]
    return max(accumulate(change for _, change in sorted(changes)))
