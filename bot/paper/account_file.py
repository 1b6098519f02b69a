"""Keeps the paper account on disk, so that it outlives the bot as a real account does."""

import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from bot.errors import DamagedJournalError, StorageError
from bot.paper.books import PaperBooks, Watch
from bot.sim.books import Holding
from bot.sim.structs import TradeDeal

START_OVER = (
    "Restore a backup with 'tradesieve restore FOLDER', or delete the dry-run folder to start over."
)
_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS accounts (account TEXT PRIMARY KEY, state TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS deals (
    account TEXT, number INTEGER, deal TEXT NOT NULL, PRIMARY KEY (account, number)
);
"""


@dataclass
class _State:
    last_ticket: int
    deals: int  # how many
    positions: list[Holding]
    watches: dict[str, Watch]


_STATE = TypeAdapter(_State)


class AccountFile:
    """Holds one paper account for each real account whose prices were used."""

    def __init__(self, path: Path, durable: bool = True) -> None:
        self.path, self._deals_saved = path, dict[str, int]()
        try:
            self._db = sqlite3.connect(path, check_same_thread=False)
        except sqlite3.Error as error:
            raise self._failure(error) from None
        try:
            self._db.executescript(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'};{_SCHEMA}")
        except sqlite3.Error as error:
            self.close()
            raise self._failure(error) from None

    def load(self, account: str, books: PaperBooks) -> bool:
        """Fill empty books, and say whether the file has that account."""
        try:
            row = self._db.execute("SELECT state FROM accounts WHERE account = ?", [account])
            if (stored := row.fetchone()) is None:
                return False
            state = _STATE.validate_json(stored[0])
            sql = "SELECT deal FROM deals WHERE account = ? ORDER BY number"
            for (deal,) in self._db.execute(sql, [account]).fetchall():
                books.enter(TradeDeal(json.loads(deal)))
            if len(books.deals) != state.deals:
                raise ValueError("some deals are missing")
        except (sqlite3.Error, ValueError, TypeError, LookupError) as error:
            raise self._failure(error) from None
        books.positions = {held.id: held for held in state.positions}
        books.watches, books.venue.last_ticket = state.watches, state.last_ticket
        self._deals_saved[account] = state.deals
        return True

    def save(self, account: str, books: PaperBooks) -> None:
        """Write all that has changed, or none of it."""
        count, saved = len(books.deals), self._deals_saved.get(account, 0)
        state = _State(books.venue.last_ticket, count, [*books.positions.values()], books.watches)
        deals = [(account, at, json.dumps(books.deals[at])) for at in range(saved, count)]
        try:
            with self._db:
                text = _STATE.dump_json(state).decode()
                self._db.execute("REPLACE INTO accounts VALUES (?, ?)", [account, text])
                self._db.executemany("INSERT INTO deals VALUES (?, ?, ?)", deals)
        except sqlite3.Error as error:
            raise self._failure(error) from None
        self._deals_saved[account] = count

    def close(self) -> None:
        self._db.close()

    def _failure(self, error: Exception) -> StorageError:
        if isinstance(error, sqlite3.OperationalError):
            fix = "Check the free space on its disk, and that it may be written to."
            return StorageError(f"The paper account {self.path} failed: {error}.\n{fix}")
        return DamagedJournalError(f"The paper account {self.path} is damaged.\n{START_OVER}")
