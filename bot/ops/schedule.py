"""The worker's loop: one scheduled job, on one thread, under a watchdog."""

import faulthandler
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from datetime import UTC, datetime

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from bot.ops.supervisor import CHECK_SECONDS

Step = Callable[[], None]


def poll_until(
    should_stop: Callable[[], bool],
    opened: AbstractContextManager[Step],
    poll_seconds: float,
    hang_seconds: float,
) -> None:
    """Enter `opened`, call the step it gives at every poll, and leave it, all on one thread.

    If a poll does not come round within `hang_seconds` of when it is due, the process prints
    where it is stuck and exits. That timer runs outside Python, so it needs no GIL.
    """
    stopping, finished = threading.Event(), threading.Event()
    failures: list[BaseException] = []

    def polls() -> Iterator[None]:
        with opened as step:
            while not stopping.is_set():
                step()
                yield

    running = polls()

    def job() -> None:
        faulthandler.dump_traceback_later(poll_seconds + hang_seconds, exit=True)
        try:
            next(running)
        except StopIteration:
            finished.set()
        except BaseException as failure:
            failures.append(failure)
            finished.set()

    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # a long poll skips the next: fine
    scheduler = BackgroundScheduler(executors={"default": ThreadPoolExecutor(1)}, timezone=UTC)
    scheduled = scheduler.add_job(
        job,
        "interval",
        seconds=poll_seconds,
        next_run_time=datetime.now(UTC),
        misfire_grace_time=None,
        coalesce=True,
    )
    scheduler.start()
    while not finished.wait(CHECK_SECONDS):
        if should_stop():
            stopping.set()
            scheduled.modify(next_run_time=datetime.now(UTC))
    scheduler.shutdown()
    faulthandler.cancel_dump_traceback_later()
    if failures:
        raise failures[0]
