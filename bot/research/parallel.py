"""A map that uses every core, or a cluster, and shows its progress."""

import multiprocessing
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib import import_module
from importlib.metadata import version
from types import ModuleType
from typing import Any, TypeVar

from bot.errors import BotError, InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_WORKERS = 60  # Windows cannot wait on many more
_WAIT_SECONDS = 10


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    description: str,
    workers: int | None = None,
) -> list[Result]:
    """Return `function` of each item, in order. An error in a worker is raised here.

    Workers do not import the caller's script, so it needs no main guard. Progress goes to stderr,
    if there is a `description` and that is a terminal.
    """
    workers = min(workers or _cores(), len(items), _MOST_WORKERS)
    if workers <= 1:
        return _collect(map(function, items), len(items), description)
    import cloudpickle

    # A plain pool, as joblib's hangs under Wine.
    spawn, script = multiprocessing.get_context("spawn"), sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")  # or each worker would run the script again
    try:
        # Ctrl-C is for the parent, which ends the workers as it leaves the block.
        pool = spawn.Pool(workers, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    finally:
        sys.modules["__main__"] = script
    with pool:
        calls = (cloudpickle.dumps(partial(function, item)) for item in items)
        return _collect(pool.imap(_call, calls), len(items), description)


def _call(pickled: bytes) -> Any:
    return pickle.loads(pickled)()


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def cluster_map(
    function: Callable[[Item], Result], items: Sequence[Item], description: str, address: str
) -> list[Result]:
    """Do the same on the Dask cluster at `address`, whose workers have tradesieve installed."""
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise BotError("--scheduler needs Dask. Run: pip install 'dask[distributed]'") from None
    try:
        distributed.comm.get_address_host_port(address)  # a client given a bad one hangs at exit
        client = distributed.Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}: {error}\n"
            "Give the address that 'dask scheduler' prints."
        ) from None
    with client:
        _check_workers(client, address)
        # Bound to its item, a call is opaque to Dask, which would look inside tuples and lists.
        futures = [client.submit(partial(function, item), pure=False) for item in items]
        return _collect((future.result() for future in futures), len(items), description)


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_WAIT_SECONDS)
    except TimeoutError:
        raise BotError(f"The cluster has no workers. Start one: dask worker {address}") from None
    ours = version("tradesieve")
    for worker, theirs in client.run(version, "tradesieve", on_error="return").items():
        if theirs != ours:
            raise BotError(f"The worker at {worker} lacks tradesieve {ours}. Install it there.")


def _collect(results: Iterable[Result], total: int, description: str) -> list[Result]:
    if description and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        results = track(results, description, total, console=Console(stderr=True), transient=True)
    return list(results)
