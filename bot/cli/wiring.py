"""Builds a service out of its parts."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from bot.broker.adapter import Broker
from bot.config.settings import Settings
from bot.errors import BotError, InputError
from bot.execution.clock import Clock, ServerClock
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
    if settings.is_dry_run:
        return HomeKind.DRY_RUN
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
    home, dry_run = Home(settings.home_path), settings.is_dry_run
    is_real = kind is HomeKind.LIVE or (
        kind is HomeKind.DRY_RUN and not settings.terminal.simulated
    )
    simulated = not is_real
    tags = {"simulated": True, "synthetic": synthetic} if simulated else {}
    tags |= {"dry_run": True} if dry_run else {}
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
                if dry_run:
                    journal.set_note("dry_run", True)
        if bool(journal.note("dry_run")) != dry_run:
            raise InputError(
                f"One of {home.journal} and this run is a dry run, and the other is not.\n"
                "Move the state folder away, or set another home."
            )
        if journal.note("simulated") != simulated:
            raise InputError(
                f"One of {home.journal} and this run is simulated, and the other live.\n"
                "Move the state folder away, or set another home."
            )
        yield ModelStore(home, journal, logs, simulated)


@contextmanager
def serving(
    settings: Settings,
    terminal: Any,
    clock: Clock,
    store: ModelStore,
    restarted: bool = False,
    market_clock: Clock | None = None,
) -> Iterator[Service]:
    """`market_clock` is the one by which the terminal's prices move, if it is not the host's."""
    settings = keep_older_names(settings, store.journal)
    with _broker(settings, terminal, market_clock or clock, store) as broker:
        session = Session(broker, settings.terminal, store.journal, clock)
        if market_clock:
            session.clock = ServerClock(market_clock)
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


@contextmanager
def _broker(settings: Settings, terminal: Any, clock: Clock, store: ModelStore) -> Iterator[Broker]:
    """A dry run's service is never given the terminal itself."""
    if not (settings.is_dry_run or store.journal.note("dry_run")):
        yield Broker(terminal, settings.terminal)
        return
    from bot.paper.account_file import AccountFile
    from bot.paper.terminal import PaperBroker

    journal, logs = store.journal, store.logs
    with closing(AccountFile(store.home.paper_account, journal.is_shared)) as file:
        broker = PaperBroker(terminal, settings, file, clock, journal.note("utc_offset"), logs)
        broker.paper.check_file(journal.note("account"))
        message = f"No order is sent: trades go to a paper account, kept in {store.home.path}."
        logs.info("dry_run", message)
        yield broker
