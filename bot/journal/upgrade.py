"""Upgrading the journal's file, which only the process that has claimed the home may do."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from bot.errors import StorageError
from bot.journal.database import Database
from bot.journal.files import copy_database
from bot.journal.integrity import check_at_start
from bot.journal.journal import Journal


def upgrade_journal(path: Path, progress: Callable[[], None] = lambda: None) -> Path | None:
    """Back an older journal up, then upgrade it. Return the backup, if there was need of one.

    `progress` is called again and again, as a large journal takes long.
    """
    if not path.exists():
        return None
    with closing(Database(path)) as file:
        if not file.is_outdated:
            return None
        with closing(Journal(path)) as upgraded_copy:  # a trial, which also finds any damage
            check_at_start(upgraded_copy, progress)
        backup = path.with_suffix(f".before-upgrade-{file.version}.db")
        draft = backup.with_suffix(".tmp")
        try:
            draft.unlink(missing_ok=True)
            copy_database(path, draft, progress)
            draft.replace(backup)
        except (StorageError, OSError) as error:
            draft.unlink(missing_ok=True)
            raise StorageError(
                f"The journal {path} needs an upgrade, but its backup failed. {error}\n"
                "Nothing was changed. Check the free space on its disk, and start again."
            ) from None
        with file.reporting_progress(progress):
            file.migrate()
    return backup
