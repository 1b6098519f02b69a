"""Kills the bot, or fills its disk, between any two of its writes and terminal calls."""

import os
import sqlite3
import sys
from contextlib import contextmanager

from bot.journal.database import Database

_watching = []


class Killed(BaseException):
    pass


class Reaper:
    """Once it strikes, every later write and call fails too, so no clean-up code has any effect."""

    def __init__(self, home):
        self._home = str(home)
        self.countdown = None
        self.is_dead = self.disk_is_full = False
        self.in_bot = False

    def step(self, writes=False):
        if not self.in_bot:
            return
        if self.countdown is not None:
            self.countdown -= 1
            self.is_dead |= self.countdown < 0
        if self.is_dead:
            raise Killed
        if writes and self.disk_is_full:
            raise OSError(28, "No space left on device")

    def revive(self):
        self.countdown, self.is_dead = None, False

    @contextmanager
    def watching(self):
        """Come before each journal statement, and each opening or renaming of a file."""
        originals = {name: getattr(Database, name) for name in ("query", "write_many")}

        def guarded(original):
            def call(database, sql, *values):
                if not sql.startswith(("SELECT", "PRAGMA")):
                    try:
                        self.step(writes=True)
                    except OSError:
                        raise database._failure(sqlite3.OperationalError("disk is full")) from None
                return original(database, sql, *values)

            return call

        for name, original in originals.items():
            setattr(Database, name, guarded(original))
        sync, os.fsync = os.fsync, lambda _: None  # a killed process loses no written page
        _watching.append(self)
        try:
            yield
        finally:
            _watching.remove(self)
            os.fsync = sync
            for name, original in originals.items():
                setattr(Database, name, original)


def _on_file_event(event, args):
    if _watching and event in ("open", "os.rename") and str(args[0]).startswith(_watching[0]._home):
        _watching[0].step(writes=event == "open" and bool(args[2] & (os.O_WRONLY | os.O_RDWR)))


sys.addaudithook(_on_file_event)
