"""A short connection to the terminal, to read from it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from bot.broker.adapter import Broker, import_terminal
from bot.broker.read_only import ReadOnlyTerminal
from bot.config.settings import Settings
from bot.sim.worlds import GeneratedWorld


@contextmanager
def connected(settings: Settings, books: Path) -> Iterator[tuple[Any, Broker]]:
    """Give the terminal and a broker on it. A simulated one keeps its account in `books`."""
    with ExitStack() as stack:
        if settings.terminal.simulated:
            terminal = stack.enter_context(closing(GeneratedWorld(settings, books))).terminal
        else:
            terminal = import_terminal()
        reached = ReadOnlyTerminal(terminal) if settings.is_dry_run else terminal
        broker = Broker(reached, settings.terminal)
        broker.connect()
        stack.callback(broker.disconnect)
        yield terminal, broker
