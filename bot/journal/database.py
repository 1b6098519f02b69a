"""The SQLite file, and the mapping between its rows and dataclasses."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from bot.errors import InputError, StorageError

SCHEMA_VERSION = 1
_JSON_COLUMNS = {"features", "plan", "settings", "learner"}

Record = TypeVar("Record")


class Database:
    def __init__(self, path: Path, durable: bool = True) -> None:
        """Open or create the file. Unless `durable`, it is held exclusively and never synced."""
        self.path, self.is_shared = path, durable
        try:
            self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        except sqlite3.Error as error:
            raise self._failure(error) from None
        try:
            self._prepare(durable)
        except BaseException:
            self.close()
            raise

    def _prepare(self, durable: bool) -> None:
        version = self.query("PRAGMA user_version")[0][0]
        if version > SCHEMA_VERSION:
            raise InputError(f"{self.path} was written by a newer tradesieve. Upgrade to open it.")
        self.query(f"PRAGMA locking_mode = {'NORMAL' if durable else 'EXCLUSIVE'}")
        self.query("PRAGMA journal_mode = WAL")
        self.query(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
        self.query("PRAGMA foreign_keys = ON")
        if version == 0:
            schema = files("bot.journal").joinpath("schema.sql").read_text(encoding="utf-8")
            with self.transaction():
                if self.query("PRAGMA user_version")[0][0]:
                    return  # another process was quicker
                for statement in schema.split(";"):
                    self.query(statement)
                self.query(f"PRAGMA user_version = {SCHEMA_VERSION}")

    def copy_to(self, path: Path) -> None:
        """Write the whole file as it is at one moment, whoever else is writing to it."""
        self.query("VACUUM INTO ?", str(path))

    def close(self) -> None:
        self._db.close()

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

    def query(self, sql: str, *values: Any) -> list[Any]:
        try:
            return self._db.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def write_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        try:
            self._db.executemany(sql, rows)
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def insert(self, table: str, record: Any) -> None:
        row = _encoded(record)
        marks = ", ".join("?" * len(row))
        self.query(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", *row.values())

    def update(self, table: str, record: Any, key: Sequence[str]) -> None:
        row = _encoded(record)
        found_by = [row.pop(column) for column in key]
        changes = ", ".join(f"{column} = ?" for column in row)
        where = " AND ".join(f"{column} = ?" for column in key)
        self.query(f"UPDATE {table} SET {changes} WHERE {where}", *row.values(), *found_by)

    def select(self, kind: type[Record], source: str, *values: Any) -> list[Record]:
        """Read the rows of `source`, a table and its conditions, as `kind`."""
        columns = kind.__match_args__  # type: ignore[attr-defined]
        rows = self.query(f"SELECT {', '.join(columns)} FROM {source}", *values)
        adapter = _adapter(kind)
        return [adapter.validate_python(dict(map(_decoded, columns, row))) for row in rows]

    def _failure(self, error: sqlite3.Error) -> StorageError:
        fix = "Check the free space on its disk, and that it may be written to."
        if type(error) is sqlite3.DatabaseError:
            fix = "Restore a backup, or move the state folder away to go on from the weights files."
        return StorageError(f"The journal {self.path} failed: {error}.\n{fix}")


def _encoded(record: Any) -> dict[str, Any]:
    row = _adapter(type(record)).dump_python(record, mode="json")
    return {name: json.dumps(v) if name in _JSON_COLUMNS else v for name, v in row.items()}


def _decoded(column: str, value: Any) -> tuple[str, Any]:
    return column, json.loads(value) if column in _JSON_COLUMNS else value


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
