"""The worker's loop: one scheduled job, on one thread, under a watchdog."""

import faulthandler
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.interval import IntervalTrigger

from bot.ops.supervisor import CHECK_SECONDS

Step = Callable[[], None]


class _FromNow(IntervalTrigger):  # type: ignore[misc]
    """Counts each interval from now. A clock set forward can skip millions of polls."""

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + timedelta(seconds=self.interval_length)


class StartWatchdog:
    """Ends the process if its start makes no progress, which `renew` reports, for `seconds`."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._renewed = seconds, time.monotonic()
        self._file = os.open(os.devnull, os.O_WRONLY)

    def renew(self) -> None:
        if time.monotonic() - self._renewed > self._seconds / 10:
            self._renewed = time.monotonic()
            faulthandler.dump_traceback_later(self._seconds, exit=True, file=self._file)


def poll_until(
    should_stop: Callable[[], bool],
    opened: AbstractContextManager[Step],
    poll_seconds: float,
    hang_seconds: float,
    trace: Path,
) -> None:
    """Enter `opened`, call the step it gives at every poll, and leave it, all on one thread.

    If a poll does not come round within `hang_seconds` of when it is due, the process adds
    where it is stuck to `trace`, and exits. That timer is outside Python and needs no GIL.
    """
    stopping, finished = threading.Event(), threading.Event()
    failures: list[BaseException] = []

    def watch(file: int) -> None:
        faulthandler.dump_traceback_later(poll_seconds + hang_seconds, exit=True, file=file)

    def polls() -> Iterator[None]:
        """Poll once at each `next`."""
        try:
            # The timer stays on, and its files open, until the process ends: an exit can hang too.
            watch(os.open(os.devnull, os.O_WRONLY))
            with opened as step:
                file = os.open(trace, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
                while not stopping.is_set():
                    watch(file)
                    step()
                    yield
        except BaseException as failure:
            failures.append(failure)
        finished.set()

    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # a long poll skips the next: fine
    scheduler = BackgroundScheduler(executors={"default": ThreadPoolExecutor(1)}, timezone=UTC)
    scheduled = scheduler.add_job(
        lambda running: next(running, None),
        _FromNow(seconds=poll_seconds, timezone=UTC),
        args=[polls()],
        next_run_time=datetime.now(UTC),
        misfire_grace_time=None,
        coalesce=True,
    )
    scheduler.start()
    while not finished.wait(CHECK_SECONDS):
        if should_stop():
            stopping.set()
        # The scheduler goes by the host's clock. If that is set back, the next poll is far off.
        due = scheduled.next_run_time
        if stopping.is_set() or (due - datetime.now(UTC)).total_seconds() > poll_seconds:
            scheduled.modify(next_run_time=datetime.now(UTC))
    scheduler.shutdown()
    if failures:
        raise failures[0]
