"""The two logs: trade events in one file, all else in a rotated one, and both on the console."""

import json
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import structlog
from structlog.typing import EventDict

from bot.ops.home import Home
from bot.ops.readable import for_dry_run

Listener = Callable[[Mapping[str, Any]], None]

ROTATE_BYTES = 10 * 1024 * 1024
ROTATED_FILES = 5


class _BotLogFile:
    """What structlog writes to. It loses lines rather than stop the bot when the disk is full."""

    def __init__(self, path: Path) -> None:
        self._path, self._file = path, path.open("ab", buffering=0)
        self.close = self._file.close

    def info(self, line: str) -> None:
        with suppress(OSError, ValueError):  # the second, from another thread once it is closed
            self._file.write(f"{line}\n".encode())
            if self._file.tell() > ROTATE_BYTES:
                self._rotate()

    warning = info

    def _rotate(self) -> None:
        """Copy and empty the file, as Windows cannot rename one that somebody is tailing."""
        copy = Path(shutil.copyfile(self._path, f"{self._path}.0"))
        os.truncate(self._path, 0)
        for number in reversed(range(ROTATED_FILES)):
            if (older := copy.with_suffix(f".{number}")).exists():
                older.replace(copy.with_suffix(f".{number + 1}"))


class Logs:
    """Writes both logs. Every event gets `tags`, and goes to each of `listeners`."""

    def __init__(
        self,
        home: Home,
        utc: Callable[[], float],
        tags: Mapping[str, Any],
        listeners: Sequence[Listener] = (),
        durable: bool = True,
    ) -> None:
        self._trade_log, self._utc, self._tags = home.trade_log, utc, tags
        self._listeners, self._durable = listeners, durable
        self._troubles: dict[str, str] = {}
        self._file = _BotLogFile(home.bot_log)
        processors: list[Any] = [
            structlog.processors.add_log_level,
            self._announce,
            structlog.processors.JSONRenderer(),
        ]
        self._log = structlog.wrap_logger(self._file, processors, structlog.BoundLogger).bind()

    def close(self) -> None:
        self._file.close()

    def info(self, event: str, message: str, **fields: Any) -> None:
        self._log.info(event, message=message, **fields)

    def warning(self, event: str, message: str, **fields: Any) -> None:
        self._log.warning(event, message=message, **fields)

    def trouble(self, event: str, subject: str, message: str, **fields: Any) -> None:
        """Warn of something that lasts, once, rather than at every poll."""
        if self._troubles.get(f"{event} {subject}") != message:
            self._troubles[f"{event} {subject}"] = message
            self.warning(event, message, subject=subject, **fields)

    def trouble_over(self, event: str, subject: str, message: str | None = None) -> None:
        if self._troubles.pop(f"{event} {subject}", None) and message:
            self.info(f"{event}_over", message, subject=subject)

    @property
    def troubles(self) -> list[str]:
        return list(self._troubles.values())

    def trade_line(self, event: str, **fields: Any) -> str:
        return json.dumps(self._stamped(event, fields), allow_nan=False)

    def publish(self, lines: Sequence[str]) -> None:
        """Append trade events. Repeating a call that was cut short writes no line twice."""
        _append_once(self._trade_log, [f"{line}\n".encode() for line in lines], self._durable)
        for listener in self._listeners:
            for line in lines:
                listener(json.loads(line))

    def _stamped(self, event: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        now = datetime.fromtimestamp(self._utc(), UTC).isoformat(timespec="milliseconds")
        if self._tags.get("dry_run"):
            texts = {key: fields[key] for key in ("message", "detail") if fields.get(key)}
            fields = {**fields, **{key: for_dry_run(text) for key, text in texts.items()}}
        return {"event": event, "timestamp": now.replace("+00:00", "Z"), **fields, **self._tags}

    def _announce(self, logger: Any, method: str, fields: EventDict) -> EventDict:
        event = self._stamped(fields.pop("event"), fields)
        for listener in self._listeners:
            listener(event)
        return event


def _append_once(path: Path, lines: list[bytes], durable: bool) -> None:
    """Append whatever part of `lines` the file does not already end with."""
    text = b"".join(lines)
    with path.open("a+b") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - len(text) - 1, 0))
        tail = file.read()
        start = tail.rfind(lines[0])
        written = tail[start if start >= 0 else tail.rfind(b"\n") + 1 :]
        if text.startswith(written):
            text = text[len(written) :]
        elif not tail.endswith(b"\n"):
            text = b"\n" + text
        file.write(text)
        file.flush()
        if durable:
            os.fsync(file.fileno())
