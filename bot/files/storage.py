"""Reading a file within a limit on its size, and writing one whole."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import webencodings

from bot.errors import InputError


@contextmanager
def reading(path: Path, limit: int) -> Iterator[None]:
    """Refuse a file of over `limit` bytes, and turn a failure to read it into an `InputError`."""
    try:
        check_size(path, path.stat().st_size, limit)
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from None


def check_size(path: Path, size: int, limit: int, unit: str = "MB") -> None:
    if size > limit:
        raise InputError(
            f"{path}: {size / 1e6:,.0f} {unit} is over the limit of {limit / 1e6:,.0f} MB. "
            "Save a shorter period, or only the table as CSV."
        )


def version_of(path: Path) -> tuple[int, int]:
    """Return a file's size and time of change, which an edit alters, or zeros if it is gone."""
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns


def decode(content: bytes) -> str:
    """Read UTF-8, or UTF-16 with a byte-order mark, as MetaTrader writes it."""
    return str(webencodings.decode(content, "utf-8")[0])


def is_new_or_starts_with(path: Path, start: bytes) -> bool:
    """Say whether writing `path` would lose nothing but an earlier file of the same kind."""
    if not path.is_file():
        return not path.exists()
    with path.open("rb") as file:
        return file.read(len(start)) in (b"", start)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Replace the file whole, so that an interrupted write leaves the old one."""
    if path.suffix.lower() in (".parquet", ".xlsx"):
        raise InputError(f"{path}: files are written as text. Use a name that ends in .csv.")
    draft = path.with_name(f"{path.name}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(f"{line}\n" for line in lines)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error}).") from None
