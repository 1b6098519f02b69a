"""Builds a service out of its parts."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from bot.broker.adapter import Broker
from bot.config.settings import Settings
from bot.errors import BotError, InputError
from bot.execution.clock import Clock
from bot.execution.session import Session
from bot.journal.integrity import check_at_start
from bot.journal.journal import Journal
from bot.journal.upgrade import upgrade_journal
from bot.live.models.older_names import keep_older_names
from bot.live.models.store import ModelStore
from bot.live.service import Service
from bot.live.state.lost_journal import begin_journal
from bot.ops.home import Home, HomeKind
from bot.ops.logs import Listener, Logs


def home_kind(settings: Settings) -> HomeKind:
    return HomeKind.SIMULATED if settings.terminal.simulated else HomeKind.LIVE


@contextmanager
def open_home(
    settings: Settings,
    clock: Clock,
    kind: HomeKind,
    synthetic: bool = True,
    listeners: Sequence[Listener] = (),
    progress: Callable[[], None] = lambda: None,
) -> Iterator[ModelStore]:
    """Open the journal, logs and weights of a home that the caller has claimed.

    `synthetic` tells of a simulation's prices.
    `progress` is called again and again while the journal is checked, which can take long.
    """
    home, simulated = Home(settings.home_path), kind is not HomeKind.LIVE
    tags = {"simulated": True, "synthetic": synthetic} if simulated else {}
    durable = kind is not HomeKind.DEMO  # a demo can be run again, so it need not wait for the disk
    backup = upgrade_journal(home.journal, progress)
    with (
        closing(Journal(home.journal, durable)) as journal,
        closing(Logs(home, clock.utc, tags, listeners, durable)) as logs,
    ):
        if backup:
            message = f"The journal is upgraded. The old one is kept as {backup.name}."
            logs.info("journal_upgraded", message)
        check_at_start(journal, progress)
        if journal.note("simulated") is None:
            with journal.transaction():
                begin_journal(journal, home)
                journal.set_note("simulated", simulated)
                journal.set_note("synthetic", simulated and synthetic)
        if journal.note("simulated") != simulated:
            raise InputError(
                f"One of {home.journal} and this run is simulated, and the other live.\n"
                "Move the state folder away, or set another home."
            )
        yield ModelStore(home, journal, logs, simulated)


@contextmanager
def serving(
    settings: Settings, terminal: Any, clock: Clock, store: ModelStore, restarted: bool = False
) -> Iterator[Service]:
    settings = keep_older_names(settings, store.journal)
    session = Session(Broker(terminal, settings.terminal), settings.terminal, store.journal, clock)
    service = Service(settings, session, store, restarted)
    try:
        yield service
    except Exception as error:
        if not isinstance(error, BotError):
            message = f"Crashed with {type(error).__name__}. Please report its traceback."
            store.logs.warning("crashed", message, traceback=traceback.format_exc())
        raise
    finally:
        service.stop()
