"""Upgrading the journal's file, which only the process that has claimed the home may do."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from bot.errors import StorageError
from bot.journal.database import Database
from bot.journal.files import copy_database
from bot.journal.integrity import check_at_start
from bot.journal.journal import Journal
from bot.journal.migrations import SCHEMA_VERSION


def upgrade_journal(path: Path, progress: Callable[[], None] = lambda: None) -> Path | None:
    """Back an older journal up, then upgrade it. Return the backup, if there was need of one.

    `progress` is called again and again, as a large journal takes long.
    """
    if not path.exists():
        return None
    with closing(Database(path)) as file:
        if file.version == SCHEMA_VERSION:
            return None
        with closing(Journal(path)) as upgraded_copy:  # a trial, which also finds any damage
            check_at_start(upgraded_copy, progress)
        backup = path.with_suffix(f".before-upgrade-{file.version}.db")
        try:
            copy_database(path, backup, progress)
        except StorageError as error:
            raise StorageError(
                f"The journal {path} needs an upgrade, but its backup failed. {error}\n"
                "Nothing was changed. Check the free space on its disk, and start again."
            ) from None
        with file.reporting_progress(progress):
            file.migrate()
    return backup
