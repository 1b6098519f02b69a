"""What the commands print in the same way."""

import io
import sys
from typing import Any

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


def figure(value: float | None, pattern: str) -> str:
    """Format a number that the data may not have given.

    >>> figure(0.375, ".1%"), figure(None, ".1%")
    ('37.5%', '-')
    """
    return "-" if value is None else format(value, pattern)


def model_scores(model: dict[str, Any]) -> str:
    ours, constant = (figure(model[key], ".4f") for key in ("log_loss", "base_rate_log_loss"))
    auc = figure(model["auc"], ".3f")
    return f"AUC {auc} (0.5 is chance), log-loss {ours} against {constant} for a constant"
