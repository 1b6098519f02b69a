"""The lines of the trade log. Each waits in the journal until the service has copied it out."""

from typing import Any

from bot.journal.journal import Journal
from bot.journal.records import OrderRecord, SignalRecord
from bot.market.timeframes import iso
from bot.ops.logs import Logs


def add_trade_event(
    journal: Journal, logs: Logs, event: str, about: SignalRecord | OrderRecord, **fields: Any
) -> None:
    """Queue a line for the trade log. Call it in the transaction that records the fact it tells."""
    line = logs.trade_line(
        event,
        signal_id=about.id if isinstance(about, SignalRecord) else about.signal,
        symbol=about.symbol,
        timeframe=about.timeframe,
        bar_time=iso(about.bar_time),
        side=about.side.word,
        **fields,
    )
    journal.add_event(line)
