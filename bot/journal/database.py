"""The SQLite file, and the mapping between its rows and dataclasses."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from bot.errors import DamagedJournalError, InputError, StorageError
from bot.journal.files import STEPS_PER_REPORT, set_aside_foreign_log
from bot.journal.migrations import SCHEMA_VERSION, STEPS

_JSON_COLUMNS = {"features", "plan", "market", "learner"}

# What SQLite and its module say of a damaged name or text, under the heading of any other error.
_SIGNS_OF_DAMAGE = ("Could not decode", "no such ", "unsupported file format")
_open_files: list[Path] = []  # in this process

Record = TypeVar("Record")


class Database:
    """Once it has met damage it only reads, so no order can be recorded, and none is sent."""

    polled: tuple[type, ...] = ()  # kinds whose rows are read at every poll, and decoded only once

    def __init__(self, path: Path, durable: bool = True) -> None:
        """Open or create the file. Unless `durable`, it is held exclusively and never synced."""
        self.path, self.is_shared = path, durable
        self.damage: str | None = None
        self._file: Path | None = path.resolve()
        if self._file not in _open_files and path.is_file():
            set_aside_foreign_log(path)
        try:
            self._db = _connect(path)
        except sqlite3.Error as error:
            raise self._failure(error) from None
        _open_files.append(self._file)
        try:
            self._prepare(durable)
        except BaseException:
            self.close()
            raise

    def _prepare(self, durable: bool) -> None:
        if self.version > SCHEMA_VERSION:
            raise InputError(
                f"{self.path} was written by a newer tradesieve: its schema is {self.version}, and "
                f"this one reads up to {SCHEMA_VERSION}. Upgrade to open it."
            )
        self.query(f"PRAGMA locking_mode = {'NORMAL' if durable else 'EXCLUSIVE'}")
        self.query("PRAGMA journal_mode = WAL")
        self.query(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
        self.query("PRAGMA foreign_keys = ON")
        if self.version == 0:
            self.migrate()

    @property
    def version(self) -> int:
        """The number of the file's schema, or 0 if it is empty."""
        return int(self.query("PRAGMA user_version")[0][0])

    def migrate(self) -> None:
        """Create the tables, or run the steps that they lack, all in one transaction."""
        with self.transaction():
            if version := self.version:  # read again, as another process may have been quicker
                with self.reading_records():
                    for step in STEPS[version - 1 :]:
                        step(self.query)
            else:
                schema = files("bot.journal").joinpath("schema.sql").read_text(encoding="utf-8")
                for statement in schema.split(";"):
                    self.query(statement)
            self.query(f"PRAGMA user_version = {SCHEMA_VERSION}")

    def _switch_to_upgraded_copy(self) -> None:
        """Read from a temporary copy in the newest form, and leave the file as it is."""
        with closing(self._db) as file, self.reading_records():
            self._db = _connect("")
            file.backup(self._db)
        self.migrate()
        self.query("PRAGMA query_only = ON")

    def close(self) -> None:
        self._db.close()
        if self._file:
            _open_files.remove(self._file)
            self._file = None

    @contextmanager
    def transaction(self, writes: bool = True) -> Iterator[None]:
        """Commit all that is written inside, or none. Reads inside see one moment."""
        self.query("BEGIN IMMEDIATE" if writes else "BEGIN")
        try:
            yield
            self.query("COMMIT")
        finally:
            if self._db.in_transaction:
                self._db.rollback()

    @contextmanager
    def reporting_progress(self, progress: Callable[[], bool | None]) -> Iterator[None]:
        """Call `progress` every few milliseconds of reading. If it returns True, the read fails."""
        self._db.set_progress_handler(progress, STEPS_PER_REPORT)
        try:
            yield
        finally:
            self._db.set_progress_handler(None, 0)

    def query(self, sql: str, *values: Any) -> list[Any]:
        if self.damage and not sql.startswith("SELECT"):
            raise DamagedJournalError(self.damage)
        try:
            return self._db.execute(sql, values).fetchall()
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise self._failure(error) from None

    def write_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        if self.damage:
            raise DamagedJournalError(self.damage)
        try:
            self._db.executemany(sql, rows)
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def insert(self, table: str, record: Any) -> None:
        row = _form(type(record)).row(record)
        marks = ", ".join("?" * len(row))
        self.query(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", *row.values())

    def update(self, table: str, record: Any, key: Sequence[str]) -> None:
        row = _form(type(record)).row(record)
        found_by = [row.pop(column) for column in key]
        changes = ", ".join(f"{column} = ?" for column in row)
        where = " AND ".join(f"{column} = ?" for column in key)
        self.query(f"UPDATE {table} SET {changes} WHERE {where}", *row.values(), *found_by)

    def select(self, kind: type[Record], source: str, *values: Any) -> list[Record]:
        """Read the rows of `source`, a table and its conditions, as `kind`."""
        form = _form(kind)
        if not (rows := self.query(form.select + source, *values)):
            return rows
        with self.reading_records():
            return list(map(form.recent_record if kind in self.polled else form.record, rows))

    def check_records(self, kind: type, table: str) -> None:
        """Read every row of a table, one at a time."""
        form = _form(kind)
        with self.reading_records(), closing(self._db.execute(form.select + table)) as rows:
            for row in rows:
                form.record(row)

    @contextmanager
    def reading_records(self) -> Iterator[None]:
        """Take a failure to make sense of a record for damage."""
        try:
            yield
        except sqlite3.Error as error:
            raise self._failure(error) from None
        except (ValueError, TypeError, LookupError, AttributeError):
            raise self.damaged("a record cannot be read") from None

    def damaged(self, sign: str) -> DamagedJournalError:
        """Refuse all further writes, and return the error that says why."""
        self.damage = self.damage or (
            f"The journal {self.path} is damaged: {sign}.\n"
            "Restore a backup with 'tradesieve restore FOLDER', or move the state folder away to "
            "go on from the weights files. Open positions keep their stops."
        )
        return DamagedJournalError(self.damage)

    def _failure(self, error: Exception) -> StorageError:
        if type(error) is sqlite3.DatabaseError:
            return self.damaged(str(error).partition(" (")[0])
        if isinstance(error, UnicodeDecodeError) or str(error).startswith(_SIGNS_OF_DAMAGE):
            return self.damaged("a record cannot be read")
        fix = "Check the free space on its disk, and that it may be written to."
        return StorageError(f"The journal {self.path} failed: {error}.\n{fix}")


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, isolation_level=None, check_same_thread=False)


class _Form:
    """How a kind of record is laid out in a row: a column for each field, some of them JSON."""

    def __init__(self, kind: Any) -> None:
        self._adapter, self._columns = TypeAdapter(kind), kind.__match_args__
        self._as_json = _JSON_COLUMNS.intersection(self._columns)
        self.select = f"SELECT {', '.join(self._columns)} FROM "
        self.recent_record = lru_cache(256)(self.record)

    def row(self, record: Any) -> dict[str, Any]:
        row: dict[str, Any] = self._adapter.dump_python(record, mode="json")
        return row | {column: json.dumps(row[column]) for column in self._as_json}

    def record(self, row: Sequence[Any]) -> Any:
        values = dict(zip(self._columns, row, strict=True))
        for column in self._as_json:
            values[column] = json.loads(values[column])
        return self._adapter.validate_python(values)


_form: Callable[[Any], _Form] = cache(_Form)
