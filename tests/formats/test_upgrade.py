"""An upgrade leaves the old journal or the new one, and only the home's own bot does it."""

import re
import shutil
import sqlite3
from contextlib import closing
from itertools import count

import pytest

from bot.errors import DamagedJournalError, InputError, StorageError
from bot.journal.database import Database
from bot.journal.journal import Journal
from bot.journal.migrations import SCHEMA_VERSION
from bot.journal.upgrade import upgrade_journal
from bot.ops.home import HomeKind
from tests.formats.homes import ask, stored_home
from tests.processes import tradesieve


@pytest.fixture
def home(tmp_path):
    return stored_home(1, tmp_path / "home")


def contents(path):
    with closing(sqlite3.connect(path)) as database:
        return ask(path, "PRAGMA user_version"), sorted(database.iterdump())


def layout(path):
    sql = "SELECT name, sql FROM sqlite_master ORDER BY name"
    return [(name, re.findall(r"\w+|\S", text or "")) for name, text in ask(path, sql)]


def test_the_old_journal_is_kept_and_the_new_one_is_laid_out_like_a_fresh_one(home, tmp_path):
    before = contents(home.journal)
    backup = upgrade_journal(home.journal)
    Journal(tmp_path / "fresh.db").close()

    assert (backup.name, contents(backup)) == ("journal.before-upgrade-1.db", before)
    assert layout(home.journal) == layout(tmp_path / "fresh.db")
    assert ask(home.journal, "PRAGMA user_version") == [(SCHEMA_VERSION,)]
    assert upgrade_journal(home.journal) is None


def test_a_kill_at_any_statement_leaves_one_journal_or_the_other(home, tmp_path, monkeypatch):
    old, query, numbers, killed = contents(home.journal), Database.query, count(), []

    def leave_the_files_as_a_kill_would(database, sql, *values):
        rows = query(database, sql, *values)
        if not sql.startswith("SELECT"):
            copy = tmp_path / str(next(numbers))
            shutil.copytree(home.journal.parent, copy, ignore=shutil.ignore_patterns("*-shm", "s*"))
            killed.append(copy / home.journal.name)
        return rows

    with monkeypatch.context() as patch:
        patch.setattr(Database, "query", leave_the_files_as_a_kill_would)
        backup = upgrade_journal(home.journal)
    new, found = contents(home.journal), [contents(path) for path in killed]

    assert found == [old] * (len(found) - 1) + [new]
    assert contents(killed[-1].with_name(backup.name)) == old
    upgrade_journal(killed[-2])
    assert contents(killed[-2]) == new


def test_a_disk_that_fills_half_way_leaves_the_old_journal(home):
    before = contents(home.journal)
    with closing(Database(home.journal)) as file:
        ((pages,),) = file.query("PRAGMA page_count")
        file.query(f"PRAGMA max_page_count = {pages}")
        file.query(
            "CREATE TEMP TRIGGER growth AFTER UPDATE ON starts WHEN new.rowid = 2 "
            "BEGIN INSERT INTO notes VALUES ('', zeroblob(1000000)); END"
        )
        with pytest.raises(StorageError, match="disk is full"):
            file.migrate()

    assert contents(home.journal) == before


def test_nothing_is_changed_without_a_backup(home):
    before = contents(home.journal)
    home.journal.with_name("journal.before-upgrade-1.db").mkdir()
    with pytest.raises(StorageError, match="its backup failed"):
        upgrade_journal(home.journal)

    assert contents(home.journal) == before
    assert not list(home.path.glob("state/*.tmp"))


@pytest.mark.parametrize(
    "damage", ["starts SET settings = '{'", "starts SET settings = '{}'", "labels SET r = 'x'"]
)
def test_a_damaged_journal_is_not_upgraded(home, damage):
    ask(home.journal, f"UPDATE {damage}")
    before = contents(home.journal)
    with pytest.raises(DamagedJournalError, match="tradesieve restore"):
        upgrade_journal(home.journal)

    assert contents(home.journal) == before


@pytest.mark.parametrize("opening", [upgrade_journal, Journal])
def test_a_newer_journal_is_refused(home, opening):
    ask(home.journal, f"PRAGMA user_version = {SCHEMA_VERSION + 1}")
    before = home.journal.read_bytes()
    with pytest.raises(InputError, match="newer tradesieve"):
        opening(home.journal)

    assert home.journal.read_bytes() == before


def test_a_write_to_an_older_journal_fails_and_is_not_lost_in_silence(home):
    with closing(Journal(home.journal)) as journal, pytest.raises(StorageError):
        journal.set_note("pause", "paused")


def test_flatten_reaches_an_older_bot_that_is_running_and_sees_it_obey(home, monkeypatch):
    def older_bot_polls(seconds):
        assert ask(home.journal, "SELECT action FROM requests") == [("flatten",)]
        ask(home.journal, "UPDATE orders SET state = 'closed' WHERE state = 'open'")
        ask(home.journal, "DELETE FROM requests")

    with home.claim(HomeKind.SIMULATED):
        monkeypatch.setattr("time.sleep", older_bot_polls)
        result = tradesieve("flatten", "-c", home.path / "bot.yaml")

    assert (result.returncode, "Flat on account" in result.stdout) == (0, True)
    assert ask(home.journal, "PRAGMA user_version") == [(1,)]
