"""Reading a whole journal, to find damage before anything is decided on it."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from bot.decision.limits import LossMarks
from bot.errors import DamagedJournalError, StorageError
from bot.journal.journal import Journal
from bot.journal.records import (
    LabelRecord,
    ModelRecord,
    OrderRecord,
    ProgramPosition,
    SignalRecord,
    StartRecord,
    StopMove,
)

SECONDS_BETWEEN_CHECKS = 60.0
QUICK_CHECK_BYTES = 10_000_000
_REST_PER_SECOND_OF_CHECKING = 200
_LOOK_SECONDS = 1.0  # between looks for damage that another command has found
_WORK_SECONDS, _BREAK_SECONDS = 0.005, 0.02  # in turn, so that a poll has Python mostly to itself
_TABLES = {
    "models": ModelRecord,
    "signals": SignalRecord,
    "orders": OrderRecord,
    "labels": LabelRecord,
    "program_positions": ProgramPosition,
    "stop_moves": StopMove,
}


def check_journal(journal: Journal) -> None:
    """Raise `DamagedJournalError` unless every page is sound and every record can be read."""
    if journal.query("PRAGMA integrity_check(1)") != [("ok",)]:
        raise journal.damaged("some of its pages are broken")
    for table, kind in _TABLES.items():
        journal.check_records(kind, table)
    with journal.reading_records():
        for start in journal.select(StartRecord, "starts"):
            start.market.usable_state(start.learner)
        for key, text in journal.query("SELECT key, value FROM notes"):
            value = json.loads(text)
            if value and key.startswith(LossMarks.note_key("")):
                LossMarks(**value)
        for line in journal.unpublished_events().values():
            json.loads(line)
    journal.requests()


def check_at_start(journal: Journal, progress: Callable[[], None]) -> None:
    """Check all of it, and leave the verdict for `check_quickly`."""
    try:
        with journal.reporting_progress(progress):
            check_journal(journal)
    finally:
        record_verdict(journal)


def check_quickly(journal: Journal) -> None:
    """Raise if damage has been found since the last start. Only a small journal is also read."""
    if damage := _recorded_damage(journal, _run_mark(journal)):
        raise DamagedJournalError(damage)
    ((size,),) = journal.query(
        "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    )
    if size <= QUICK_CHECK_BYTES:
        check_journal(journal)


def record_verdict(journal: Journal) -> None:
    """Keep word of damage in a file of its own, as a damaged journal is not written to."""
    with suppress(OSError, StorageError):
        if journal.damage:
            verdict = json.dumps([_run_mark(journal), journal.damage])
            _verdict_file(journal).write_text(verdict, encoding="utf-8")
        else:
            _verdict_file(journal).unlink(missing_ok=True)


@contextmanager
def telling_the_bot(journal: Journal, is_running: bool) -> Iterator[None]:
    """Pass on damage that another command meets inside, so that a running bot opens nothing."""
    try:
        yield
    finally:
        if journal.damage and is_running:
            record_verdict(journal)


def _recorded_damage(journal: Journal, mark: int) -> str | None:
    with suppress(OSError, ValueError, TypeError):
        found_in, damage = json.loads(_verdict_file(journal).read_bytes())
        if found_in == mark:
            return str(damage)
    return None


def _verdict_file(journal: Journal) -> Path:
    return journal.path.with_name(f"{journal.path.name}-damaged")


def _run_mark(journal: Journal) -> int:
    """Return the number from `marked_for_this_run`, which a backup put in its place lacks."""
    return int(journal.query("SELECT * FROM pragma_application_id")[0][0])


@contextmanager
def checking_meanwhile(journal: Journal) -> Iterator[None]:
    """Check the file now and then from a thread, as the bot seldom reads its older pages."""
    stopping, break_at, mark = threading.Event(), 0.0, _run_mark(journal)

    def give_way() -> bool:
        nonlocal break_at
        if time.perf_counter() >= break_at:
            stopping.wait(_BREAK_SECONDS)
            break_at = time.perf_counter() + _WORK_SECONDS
        return stopping.is_set()

    def own_check() -> str | None:
        try:
            with closing(Journal(journal.path)) as reader, reader.reporting_progress(give_way):
                check_journal(reader)
        except StorageError as error:
            return str(error) if isinstance(error, DamagedJournalError) else None
        return None

    def check() -> None:
        due = time.monotonic() + SECONDS_BETWEEN_CHECKS
        while not journal.damage and not stopping.wait(_LOOK_SECONDS):
            damage = _recorded_damage(journal, mark)
            if not damage and time.monotonic() >= due:
                began = time.thread_time()
                damage = own_check()
                rest = (time.thread_time() - began) * _REST_PER_SECOND_OF_CHECKING
                due = time.monotonic() + max(SECONDS_BETWEEN_CHECKS, rest)
            if damage:
                journal.damage = journal.damage or damage

    checker = threading.Thread(target=check, daemon=True)
    checker.start()
    try:
        yield
    finally:
        stopping.set()
        checker.join()
