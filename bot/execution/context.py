"""What the parts of the service share."""

from dataclasses import dataclass
from typing import Any

from bot.broker.adapter import Broker
from bot.config.settings import Settings
from bot.execution.session import Session
from bot.journal.journal import Journal
from bot.journal.records import OrderRecord, SignalRecord
from bot.market.timeframes import iso
from bot.ops.home import Home
from bot.ops.logs import Logs


@dataclass(frozen=True)
class Context:
    settings: Settings
    home: Home
    simulated: bool
    broker: Broker
    session: Session
    journal: Journal
    logs: Logs

    def trade_event(self, event: str, about: SignalRecord | OrderRecord, **fields: Any) -> None:
        """Queue a line for the trade log, in the transaction that records the fact it tells."""
        line = self.logs.trade_line(
            event,
            signal_id=about.id if isinstance(about, SignalRecord) else about.signal,
            symbol=about.symbol,
            timeframe=about.timeframe,
            bar_time=iso(about.bar_time),
            side=about.side.word,
            **fields,
        )
        self.journal.add_event(line)
