"""Printing that cannot hold up the bot.

A console blocks its writer while text is selected in it, and so does a pipe that nobody reads.
"""

import queue
import threading
from contextlib import suppress
from typing import TextIO

_BACKLOG = 10_000
_DRAIN_SECONDS = 2


class Console:
    """Prints from a thread of its own. It drops lines beyond its backlog; the logs have them."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream
        self._lines: queue.Queue[str | None] = queue.Queue(_BACKLOG)
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def print(self, line: str | None) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(line)

    def close(self) -> None:
        self.print(None)
        self._writer.join(_DRAIN_SECONDS)

    def _write(self) -> None:
        for line in iter(self._lines.get, None):
            with suppress(OSError):
                print(line, file=self._stream, flush=True)
