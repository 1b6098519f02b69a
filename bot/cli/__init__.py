"""The commands: one thin module each, and the only place that wires the parts together.

A command imports what it needs when it runs, so that `--help` stays quick.
"""

import io
import sys

import typer

from bot.errors import BotError

app = typer.Typer(
    help="Trade through MetaTrader 5, and learn from every closed trade which signals to refuse.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="tradesieve")
    except BotError as error:
        typer.echo(str(error), err=True)
        sys.exit(error.exit_code)
    except OSError as error:
        typer.echo(f"{error.filename or 'tradesieve'}: {error.strerror or error}", err=True)
        sys.exit(1)
