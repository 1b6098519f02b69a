"""The weights file: one model after a given label, as readable JSON."""

import hashlib
import json
import os
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

FORMAT = 2  # 1 differs only in the state of `bayes`
LARGEST_FILE = 4 * 1024 * 1024


@dataclass(frozen=True)
class Period:
    """The times of a file's first and last bars, on the file's own clock."""

    first: int
    last: int


@dataclass(frozen=True)
class Checkpoint:
    model: str  # its market, version and settings hash
    simulated: bool
    start: int  # which of the model's starting states it grew from
    labels: int
    last_signal: str | None  # the one whose label was learned last
    last_bar: int  # no later signal has been learned
    weights: dict[str, float]  # for reading only; `state` is what is loaded
    state: dict[str, Any]
    trained_on: Period | None = None  # only in a seed, which `train` writes
    dry_run: bool = False  # it has learned from paper trades


_CHECKED = TypeAdapter(Checkpoint)


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Replace `path` in one step, so that a crash leaves the old file or the new."""
    period = checkpoint.trained_on
    values = vars(checkpoint) | {"trained_on": period and vars(period)}
    content = {"format": FORMAT, "checksum": _checksum(values), **values}
    draft = path.with_suffix(".tmp")
    with draft.open("w", encoding="utf-8", newline="\n") as file:
        file.write(json.dumps(content, indent=1, allow_nan=False) + "\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def load_checkpoint(path: Path) -> tuple[Checkpoint, bool]:
    """Return the checkpoint and whether it is as it was saved, or raise `ValueError`."""
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError("it is far too large")
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        raise ValueError("it is cut short or not JSON") from None
    if not isinstance(content, dict) or content.get("format") not in (1, FORMAT):
        raise ValueError(f"it is not in format {FORMAT}")
    values = {key: value for key, value in content.items() if key not in ("format", "checksum")}
    try:
        checkpoint = _CHECKED.validate_python(values)
    except ValidationError as error:
        raise ValueError(f"'{error.errors()[0]['loc'][0]}' is missing or wrong") from None
    return checkpoint, content.get("checksum") == _checksum(values)


def _checksum(values: dict[str, Any]) -> str:
    """Digest the values, however a JSON tool may have spelt or ordered them since."""
    values = json.loads(json.dumps(values), parse_int=float)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def set_aside(path: Path) -> Path:
    """Rename a file that cannot be used, never over another, and return its new name."""
    names = (path.with_name(f"{path.name}.set-aside-{number}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))
