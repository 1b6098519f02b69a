"""The parent process, which starts the worker again if it hangs or dies.

A terminal call can block for ever while holding the GIL, so nothing in the worker's own
interpreter can be relied on to notice.
"""

import multiprocessing
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

from bot.ops.console import Console
from bot.ops.exit_with_parent import end_with_this_process, exit_with_parent

_STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)
]
CHECK_SECONDS = 0.05

_FINAL = 100  # added to the exit code of a worker that must not be started again
_GRACE_SECONDS = 20
_LONGEST_PAUSE_SECONDS = 60
_RECOVERED_SECONDS = 600

# Gets a function that says when to stop, and the restarts in a row; returns an exit code.
Work = Callable[[Callable[[], bool], int], int]


class _StopRequest:
    """Notes a signal that asks this process to stop."""

    def __init__(self) -> None:
        self.made = False
        for number in _STOP_SIGNALS:
            signal.signal(number, self._receive)

    def _receive(self, *_: object) -> None:
        self.made = True

    def wait(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while not self.made and time.monotonic() < until:
            time.sleep(CHECK_SECONDS)


def supervise(work: Work) -> int:
    """Run `work` in a child process until it returns, or until a signal asks it to."""
    stop, context = _StopRequest(), multiprocessing.get_context("spawn")
    restarts, console = 0, Console(sys.stderr)
    while not stop.made:
        stop_pipe, parents_end = context.Pipe(duplex=False)
        worker = context.Process(target=_run_worker, args=(work, stop_pipe, restarts))
        started = time.monotonic()
        on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)  # inherited while it loads
        worker.start()
        signal.signal(signal.SIGINT, on_interrupt)
        end_with_this_process(worker.sentinel)
        stop_pipe.close()
        while worker.is_alive() and not stop.made:
            worker.join(CHECK_SECONDS)
        parents_end.close()
        worker.join(_GRACE_SECONDS)
        worker.kill()
        worker.join()
        if _FINAL <= (worker.exitcode or 0) <= _FINAL + 2:
            return (worker.exitcode or 0) - _FINAL
        if not stop.made:
            restarts = 1 if time.monotonic() - started > _RECOVERED_SECONDS else restarts + 1
            pause = min(2 ** (restarts - 1), _LONGEST_PAUSE_SECONDS)
            console.print(f"The worker hung or died. Starting it again in {pause} s.")
            stop.wait(pause)
    return 0


def _run_worker(work: Work, stop_pipe: Any, restarts: int) -> None:
    """Run `work` in the child. The pipe closes when the parent wants a stop, or is killed."""
    exit_with_parent()
    stop = _StopRequest()

    def should_stop() -> bool:
        try:
            return stop.made or stop_pipe.poll()
        except OSError:
            return True

    sys.exit(_FINAL + (0 if should_stop() else work(should_stop, restarts)))
