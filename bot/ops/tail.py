"""Reading the trade log as it grows."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any


class Tail:
    """Follows a log. It holds the file open only while it reads, so it is never in the way."""

    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0

    def new_events(self) -> Iterator[dict[str, Any]]:
        """Yield each whole line's event once. A file that has shrunk is read from its start."""
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            if file.seek(0, 2) < self._offset:
                self._offset = 0
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self._offset += len(line)
                with suppress(ValueError):
                    if isinstance(event := json.loads(line), dict):
                        yield event
