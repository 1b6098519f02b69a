"""Copying an SQLite file, and keeping it apart from a write-ahead log that is not its own.

A killed bot leaves its last changes in `journal.db-wal`. SQLite replays that into whatever file
is called `journal.db`, which destroys a backup that has been copied there by hand.
"""

import os
import secrets
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from bot.errors import StorageError

STEPS_PER_REPORT = 2000  # of SQLite's, which make about a hundred records

# Places in the file's header: https://www.sqlite.org/fileformat.html
_WRITE_VERSION, _APPLICATION_ID = slice(18, 19), slice(68, 72)
_IN_WAL_MODE = b"\x02"


def parts_of(path: Path) -> list[Path]:
    """Return the file and those that belong with it, as far as they exist."""
    parts = (_beside(path, ending) for ending in ("", "-wal", "-shm", "-run"))
    return [part for part in parts if part.exists()]


def copy_database(source: Path, target: Path, progress: Callable[[], None] | None = None) -> None:
    """Write `source` as it is at one moment, whoever is writing to it, as one checked file."""
    draft = target.with_suffix(".tmp")
    try:
        draft.unlink(missing_ok=True)
        with closing(sqlite3.connect(source)) as database:
            database.set_progress_handler(progress, STEPS_PER_REPORT)
            database.execute("VACUUM INTO ?", [str(draft)])
        with closing(sqlite3.connect(draft)) as copy:
            copy.set_progress_handler(progress, STEPS_PER_REPORT)
            copy.execute("PRAGMA application_id = 0")  # which also syncs it to the disk
            if copy.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
                raise sqlite3.DatabaseError("the copy has broken pages")
        draft.replace(target)
    except (sqlite3.Error, OSError) as error:
        draft.unlink(missing_ok=True)
        raise StorageError(f"Could not copy {source.name}: {error}.") from None


@contextmanager
def marked_for_this_run(path: Path) -> Iterator[None]:
    """Put one random number in the file and beside it, so that a swap shows after a crash.

    For the process that holds the home, before it opens the file. Without the mark, as on a full
    disk, only a copy that has never been opened can be told from the file it replaced.
    """
    set_aside_foreign_log(path)
    mark, number = _beside(path, "-run"), secrets.randbelow(2**31 - 1) + 1
    _write(mark, b"")
    with suppress(sqlite3.Error, OSError):
        with closing(sqlite3.connect(path)) as database:
            database.execute(f"PRAGMA application_id = {number}")
            database.execute("PRAGMA wal_checkpoint(FULL)")
        if _header(path)[_APPLICATION_ID] == number.to_bytes(4):
            _write(mark, number.to_bytes(4))
    try:
        yield
    finally:
        with suppress(OSError):
            mark.unlink()


def set_aside_foreign_log(path: Path) -> None:
    """Rename the log if it was written for another file.

    Never call this while the process has `path` open: reading its header would drop those locks.
    """
    if not _was_replaced(path):
        return
    with FileLock(_beside(path, "-lock")):
        if _was_replaced(path):  # unless another process was quicker
            _beside(path, "-shm").unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                _beside(path, "-wal").replace(_beside(path, "-wal.set-aside"))
            _beside(path, "-run").unlink(missing_ok=True)


def _was_replaced(path: Path) -> bool:
    """The order of the reads matters, as a bot may be starting meanwhile."""
    has_log, header = _beside(path, "-wal").exists(), _header(path)
    if has_log and header[_WRITE_VERSION] != _IN_WAL_MODE:
        return True
    mark = _header(_beside(path, "-run"))
    return len(mark) == 4 and mark not in (header[_APPLICATION_ID], _header(path)[_APPLICATION_ID])


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(path.name + ending)


def _header(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(100)
    except FileNotFoundError:
        return b""


def _write(path: Path, content: bytes) -> None:
    with path.open("wb", buffering=0) as file:
        file.write(content)
        os.fsync(file.fileno())
