"""The folder that holds a bot's weights, logs and state."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from filelock import FileLock, Timeout

from bot.errors import BotError, InputError

_FOLDERS = ("weights", "logs", "state")
_LOCK_WAIT_SECONDS = 0.5  # `is_in_use` holds the lock for a moment


class HomeKind(StrEnum):
    LIVE = "live"
    SIMULATED = "simulated"
    DEMO = "demo"
    DRY_RUN = "dry"


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.journal = path / "state" / "journal.db"
        self.simulated_books = path / "state" / "simulated-broker.db"
        self.paper_account = path / "state" / "paper-account.db"
        self.trade_log = path / "logs" / "trades.jsonl"
        self.bot_log = path / "logs" / "bot.jsonl"
        self.hang_log = path / "logs" / "hangs.txt"
        self._marker = path / "NOT-LIVE.txt"
        self._lock = path / "state" / "bot.lock"

    def weights(self, model: str) -> Path:
        return self.path / "weights" / f"{model}.json"

    @property
    def books(self) -> list[Path]:
        """The files of accounts that no broker keeps. A live home has neither."""
        return [self.simulated_books, self.paper_account]

    @property
    def weights_files(self) -> list[Path]:
        return list(self.path.glob("weights/*.json"))

    @property
    def kind(self) -> HomeKind | None:
        """The kind of run that wrote here: live unless it is marked, and None if it is empty."""
        if self._marker.exists():
            text, named = self._marker.read_bytes(), (HomeKind.DEMO, HomeKind.DRY_RUN)
            return next((k for k in named if text.startswith(k.encode())), HomeKind.SIMULATED)
        return HomeKind.LIVE if self._contents() else None

    def _contents(self) -> list[Path]:
        paths = (path for folder in _FOLDERS for path in (self.path / folder).glob("*"))
        return [path for path in paths if path != self._lock and path.name != ".gitkeep"]

    def is_in_use(self) -> bool:
        if not self._lock.exists():
            return False
        try:
            with FileLock(self._lock, timeout=0):
                return False
        except Timeout:
            return True

    def copy_weights_to(self, copy: "Home") -> None:
        """Start a new home of the same kind, with this one's weights files."""
        for name in _FOLDERS:
            (copy.path / name).mkdir(parents=True)
        for file in [*self.path.glob(self._marker.name), *self.weights_files]:
            shutil.copyfile(file, copy.path / file.relative_to(self.path))

    @contextmanager
    def claim(self, kind: HomeKind) -> Iterator[None]:
        """Hold the home for one process of one kind. A demo replaces an earlier demo's files."""
        if self.kind not in (None, kind):
            option = "--out" if kind is HomeKind.DEMO else "'home'"
            raise InputError(
                f"{self.path} holds the files of a {self.kind} run, and this is a {kind} one.\n"
                f"Point {option} at another folder."
            )
        for folder in _FOLDERS:
            (self.path / folder).mkdir(parents=True, exist_ok=True)
        try:
            locked = FileLock(self._lock, thread_local=False).acquire(_LOCK_WAIT_SECONDS)
        except Timeout:
            raise BotError(
                f"Another tradesieve is already running on {self.path}.\n"
                "Stop it first, or give this one its own home and service.magic."
            ) from None
        with locked:
            self._prepare(kind)
            yield

    def _prepare(self, kind: HomeKind) -> None:
        if kind is HomeKind.DEMO:
            for path in self._contents():
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        if kind is not HomeKind.LIVE and not self._marker.exists():
            source = "a paper account" if kind is HomeKind.DRY_RUN else "a simulated terminal"
            text = f"{kind} run: all in this folder comes from {source}.\n"
            self._marker.write_text(text, encoding="utf-8")
