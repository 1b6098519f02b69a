"""Writing a backup of a home, and putting one back."""

import shutil
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from bot.decision.limits import LossMarks
from bot.errors import InputError, StorageError
from bot.execution.halts import FLATTENING, PAUSED
from bot.journal.database import Database
from bot.journal.files import copy_database, parts_of, set_aside_foreign_log
from bot.journal.integrity import check_journal, telling_the_bot
from bot.journal.journal import Journal
from bot.journal.upgrade import upgrade_journal
from bot.live.expert.following import FOLLOWING_NOTE
from bot.ops.home import Home
from bot.ops.tail import Tail

_UNFINISHED = "unfinished-backup"


class Restored(NamedTuple):
    kept: Path | None  # the folder with what was replaced
    is_paused: bool
    lacks_books: bool  # a simulated home's backup, without the simulated broker


def back_up(home: Home, folder: Path) -> None:
    """Fill a new folder. Its `state` arrives last and in one step, so it is whole or absent."""
    if folder.exists() and any(path.name != _UNFINISHED for path in folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder.")
    is_new, draft = not folder.exists(), folder / _UNFINISHED
    shutil.rmtree(draft, ignore_errors=True)
    try:
        _copy(home, Home(draft))
        for path in sorted(draft.iterdir(), key=lambda path: path.name == "state"):
            path.rename(folder / path.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            if is_new:
                folder.rmdir()  # only if nothing arrived


def _copy(home: Home, copy: Home) -> None:
    with closing(Journal(home.journal)) as journal:
        with telling_the_bot(journal, home.is_in_use()):
            check_journal(journal)
        if journal.note("simulated") is None:
            raise InputError(f"The journal {home.journal} is empty: there is nothing to back up.")
    home.copy_weights_to(copy)  # first, so that they are never ahead of the journal
    books = [path for path in home.books if path.exists()]
    # While the journal is held no order is sent, so the books hold none that it lacks.
    with closing(Database(home.journal)) as held, held.transaction(writes=bool(books)):
        copy_database(home.journal, copy.journal)
        for path in books:
            set_aside_foreign_log(path)
            copy_database(path, copy.journal.with_name(path.name))


def restore(home: Home, folder: Path, simulated: bool, dry_run: bool = False) -> Restored:
    """Replace the journal and weights of a home that the caller has claimed.

    The backup is only read, and nothing is moved until a copy of it has passed the check.
    """
    with TemporaryDirectory(prefix="restoring-", dir=home.path) as scratch:
        new = _checked_copy(Home(folder), Path(scratch))
        has_books = any(path.exists() for path in new.books)
        upgrade_journal(new.journal)
        with closing(Journal(new.journal)) as journal:
            theirs = _kind_of_bot(journal.note("simulated"), journal.note("dry_run"))
            if theirs != (ours := _kind_of_bot(simulated, dry_run)):
                raise InputError(
                    f"{folder} is the backup of a {theirs} bot, and this is a {ours} one."
                    + " Give --dry-run for a dry run's backup, and for no other."
                    * (bool(journal.note("dry_run")) != dry_run)
                )
            if dry_run and journal.note("account") and not new.paper_account.exists():
                raise InputError(f"{folder} is not a whole backup: it has no paper account.")
            _keep_halts(home, journal, with_limits=not has_books)
            is_paused = journal.note("pause") is not None
        kept = _move_away(home, with_books=has_books)
        for file in [*new.weights_files, *_parts_of_books(new), new.journal]:
            file.replace(home.path / file.relative_to(new.path))
    return Restored(kept, is_paused, lacks_books=simulated and not has_books)


def _kind_of_bot(simulated: bool, dry_run: bool) -> str:
    return " ".join(["simulated"] * simulated + ["dry-run"] * bool(dry_run)) or "live"


def _parts_of_books(home: Home) -> list[Path]:
    return [part for path in home.books for part in parts_of(path)]


def _checked_copy(backup: Home, scratch: Path) -> Home:
    if not backup.journal.is_file():
        raise InputError(
            f"{backup.path} is not a whole backup: it has no state/journal.db.\n"
            "Name a folder that 'tradesieve backup' wrote."
        )
    if backup.is_in_use():
        raise InputError(f"{backup.path} is a home that is in use. Name a backup of it.")
    raw, checked = Home(scratch / "raw"), Home(scratch / "checked")
    backup.copy_weights_to(raw)
    for file in [*parts_of(backup.journal), *_parts_of_books(backup)]:
        shutil.copyfile(file, raw.journal.with_name(file.name))
    try:
        _copy(raw, checked)
    except (StorageError, InputError) as error:
        problem = str(error).splitlines()[0].replace(str(raw.path), str(backup.path))
        raise InputError(f"{problem}\nNothing was restored. Try another backup.") from None
    return checked


def _keep_halts(home: Home, journal: Journal, with_limits: bool) -> None:
    """Going back in time must neither end a pause or a halt, nor obey an old command again."""
    notes = _halts_of(home)
    with journal.transaction():
        journal.set_note("pause", notes.pop("pause") or (_pause_of(journal) and PAUSED))
        if following := notes.pop(FOLLOWING_NOTE, None):
            journal.set_note(FOLLOWING_NOTE, following)
        for number, _, _ in journal.requests():
            journal.end_request(number)
        for key, ledger in notes.items() if with_limits else ():
            journal.set_note(key, ledger)


def _halts_of(home: Home) -> dict[str, Any]:
    """Return the pause, the loss limits' marks, and the programs that are no longer followed.

    With no journal, the log tells whether any of them calls for a pause.
    """
    with suppress(StorageError, InputError, ValueError, TypeError):
        if home.journal.exists():
            with closing(Journal(home.journal)) as journal:
                if journal.note("simulated") is not None and not journal.note("lost_journal"):
                    return _noted_halts(journal)
    is_paused = False
    for event in Tail(home.bot_log).new_events():
        name = event.get("event")
        is_drawdown = name == "halted" and event.get("reason") == "drawdown_limit"
        needs_resume = is_drawdown or name in ("paused", "not_following")
        is_paused = needs_resume or (is_paused and name != "resumed")
    return {"pause": PAUSED if is_paused else None}


def _noted_halts(journal: Journal) -> dict[str, Any]:
    keys = journal.query("SELECT key FROM notes WHERE key LIKE ?", f"{LossMarks.note_key('')}%")
    notes = {key: journal.note(key) for (key,) in keys}
    for ledger in notes.values():
        LossMarks(**ledger)  # raises if it is damaged
    return notes | {"pause": _pause_of(journal), FOLLOWING_NOTE: journal.note(FOLLOWING_NOTE)}


def _pause_of(journal: Journal) -> str | None:
    """Return the pause that will hold once the queued commands are obeyed."""
    pause: str | None = journal.note("pause")
    for _, action, _ in journal.requests():
        pause = {"pause": pause or PAUSED, "flatten": FLATTENING, "resume": None}.get(action, pause)
    return pause


def _move_away(home: Home, with_books: bool) -> Path | None:
    """Move what is to be replaced to a new folder, which can itself be restored."""
    books = _parts_of_books(home) if with_books else []
    files = [*parts_of(home.journal), *books, *home.weights_files]
    if not files:
        return None
    names = (home.path / f"before-restore-{number}" for number in count(1))
    kept = next(name for name in names if not name.exists())
    for file in files:
        target = kept / file.relative_to(home.path)
        target.parent.mkdir(parents=True, exist_ok=True)
        file.rename(target)
    return kept
