"""Reaching the real terminal: its package and its password."""

import os
from typing import Any

from bot.broker.adapter import Broker
from bot.config.settings import Settings
from bot.errors import BotError


def import_terminal() -> Any:
    try:
        import MetaTrader5
    except ImportError:
        raise BotError(
            "The MetaTrader5 package is missing; it exists only for 64-bit Windows Python.\n"
            "There, run 'pip install MetaTrader5'. Anywhere, try 'tradesieve demo' or set "
            "terminal.simulated: true."
        ) from None
    return MetaTrader5


def broker_for(settings: Settings, terminal: Any) -> Broker:
    return Broker(terminal, settings.terminal, os.environ.get("MT5_PASSWORD"))
