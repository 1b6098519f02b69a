"""A map that uses every core and shows its progress."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_WORKERS = 60  # Windows cannot wait on many more


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    description: str,
    workers: int | None = None,
) -> list[Result]:
    """Return `function` of each item, in order. An error in a worker is raised here.

    Workers are fresh processes, so the function must be importable and the items must pickle.
    Progress goes to stderr, and only if that is a terminal.
    """
    workers = min(workers or _cores(), len(items), _MOST_WORKERS)
    if workers <= 1:
        return _collect(map(function, items), len(items), description)
    # Ctrl-C is for the parent, which ends the workers as it leaves the block.
    spawn = multiprocessing.get_context("spawn")
    with spawn.Pool(workers, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        return _collect(pool.imap(function, items), len(items), description)


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _collect(results: Iterable[Result], total: int, description: str) -> list[Result]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    if sys.stderr.isatty():
        results = track(
            results, escape(description), total, console=Console(stderr=True), transient=True
        )
    return list(results)
