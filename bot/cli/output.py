"""What the commands print in the same way."""

import io
import json
import sys
from typing import Any

import typer

from bot.errors import BotError
from bot.ops.readable import for_dry_run


def forgive_encoding() -> None:
    """Print '?' for a letter that the console's code page lacks, rather than fail."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def report_failure(error: BotError | OSError) -> int:
    """Print an expected failure without a traceback, and return its exit code."""
    if isinstance(error, OSError):
        error = BotError(f"{error.filename or 'tradesieve'}: {error.strerror or error}")
    print(for_dry_run(str(error)) if "--dry-run" in sys.argv else error, file=sys.stderr)
    return error.exit_code


def show(summary: dict[str, Any], text: str, as_json: bool) -> None:
    typer.echo(json.dumps(summary, indent=2) if as_json else text)
