"""What the commands print in the same way."""

import io
import json
import sys
from pathlib import Path

import typer

from bot.api.results import Result
from bot.errors import BotError


def forgive_encoding() -> None:
    """Print '?' for a letter that the console's code page lacks, rather than fail."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def report_failure(error: BotError | OSError) -> int:
    """Print an expected failure without a traceback, and return its exit code."""
    if isinstance(error, OSError):
        error = BotError(f"{error.filename or 'tradesieve'}: {error.strerror or error}")
    print(error, file=sys.stderr)
    return error.exit_code


def show(result: Result, as_json: bool, page: Path | None = None) -> None:
    typer.echo(json.dumps(result.summary, indent=2) if as_json else result)
    if page:
        typer.echo(f"Wrote {page}", err=True)
