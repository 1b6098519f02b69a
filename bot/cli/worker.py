"""The process that `run` starts and watches."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from bot.broker.adapter import import_terminal
from bot.cli.output import forgive_encoding, report_failure
from bot.cli.simulated_levels import poll_at_levels
from bot.cli.wiring import home_kind, open_home, serving
from bot.config.settings import Settings
from bot.errors import BotError, DamagedJournalError, InputError
from bot.execution.clock import HostClock
from bot.journal.files import marked_for_this_run
from bot.journal.integrity import checking_meanwhile
from bot.ops.alerts import Alerts
from bot.ops.console import Console
from bot.ops.home import Home
from bot.ops.logs import Listener
from bot.ops.readable import readable
from bot.ops.schedule import StartWatchdog, Step, poll_until


def work(settings: Settings, should_stop: Callable[[], bool], restarts: int) -> int:
    forgive_encoding()
    timing, trace = settings.service, Home(settings.home_path).hang_log
    try:
        with closing(Console(sys.stdout)) as console:
            watchdog = StartWatchdog(timing.poll_seconds + timing.hang_seconds)
            opened = open_bot(
                settings, lambda event: console.print(readable(event)), restarts, watchdog.renew
            )
            poll_until(should_stop, opened, timing.poll_seconds, timing.hang_seconds, trace)
    except (BotError, OSError) as error:
        if restarts and not isinstance(error, InputError | DamagedJournalError):
            raise  # nobody is watching, and it may pass: let the parent try again
        return report_failure(error)
    return 0


@contextmanager
def open_bot(
    settings: Settings,
    console: Listener,
    restarts: int = 0,
    progress: Callable[[], None] = lambda: None,
) -> Iterator[Step]:
    """Claim the home, reach the terminal that the settings name, and give the function to poll."""
    home, kind, world = Home(settings.home_path), home_kind(settings), None
    alerts = Alerts(settings.alerts, in_a_crash_loop=restarts > 2)
    terminal = None if settings.terminal.simulated else import_terminal()
    with home.claim(kind), ExitStack() as stack:
        stack.enter_context(marked_for_this_run(home.journal))
        if settings.is_dry_run:
            stack.enter_context(marked_for_this_run(home.paper_account))
        if terminal is None:
            from bot.sim.worlds import GeneratedWorld

            stack.enter_context(marked_for_this_run(home.simulated_books))
            world = stack.enter_context(closing(GeneratedWorld(settings, home.simulated_books)))
            terminal = world.terminal
        clock, listeners = HostClock(), [console, alerts.hear]
        store = stack.enter_context(
            open_home(settings, clock, kind, listeners=listeners, progress=progress)
        )
        stack.enter_context(checking_meanwhile(store.journal))
        stack.enter_context(alerts.sending(store.logs))
        # A simulated market's time runs a bar a poll, which by the host's clock no quote could do.
        market_clock = world.terminal.exchange if world else None
        service = stack.enter_context(
            serving(settings, terminal, clock, store, restarts > 0, market_clock)
        )

        def step() -> None:
            service.step()
            alerts.polled(is_well=not service.is_stuck)
            if world:
                poll_at_levels(service, world.terminal.exchange)
                world.next_bar()

        yield step
