"""Builds a service out of its parts."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

from bot.broker.adapter import Broker
from bot.config.settings import Settings
from bot.errors import BotError, InputError
from bot.journal.journal import Journal
from bot.live.clock import Clock
from bot.live.context import Context
from bot.live.service import Service
from bot.live.session import Session
from bot.ops.home import Home, HomeKind
from bot.ops.logs import Listener, Logs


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


@contextmanager
def open_service(
    settings: Settings,
    terminal: Any,
    clock: Clock,
    kind: HomeKind,
    tags: Mapping[str, Any] | None = None,
    listeners: Sequence[Listener] = (),
    restarted: bool = False,
) -> Iterator[Service]:
    """Run on a home that the caller has claimed. `tags` go on every log line."""
    home, simulated = Home(settings.home_path), kind is not HomeKind.LIVE
    durable = kind is not HomeKind.DEMO  # a demo can be run again, so it need not wait for the disk
    with (
        closing(Journal(home.journal, durable)) as journal,
        closing(Logs(home, clock.utc, tags or {}, listeners, durable)) as logs,
    ):
        if journal.note("simulated") is None:
            journal.set_note("simulated", simulated)
        if journal.note("simulated") != simulated:
            raise InputError(
                f"One of {home.journal} and this run is simulated, and the other live.\n"
                "Move the state folder away, or set another home."
            )
        journal.set_note("synthetic", bool(tags and tags.get("synthetic")))
        broker = broker_for(settings, terminal)
        session = Session(broker, settings.terminal, journal, clock)
        service = Service(
            Context(settings, home, simulated, broker, session, journal, logs), restarted
        )
        try:
            yield service
        finally:
            service.stop()
