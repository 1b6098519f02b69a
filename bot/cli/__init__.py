"""The commands: thin modules, and the only place that wires the parts together.

A command imports what it needs when it runs, so that `--help` stays quick.
"""

import atexit
import gc
import sys
from typing import Annotated

import typer

from bot.cli import (
    backup,
    demo,
    doctor,
    download,
    evidence,
    init,
    logs,
    report,
    research,
    run,
    status,
    steer,
    train,
)
from bot.cli.output import forgive_encoding, report_failure
from bot.errors import BotError

app = typer.Typer(
    help="Trade through MetaTrader 5, and learn from every closed trade which signals to refuse.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"tradesieve {version('tradesieve')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Take the options that come before a command."""


for command in (
    *(demo.demo, init.init, doctor.doctor, run.run),
    *(status.status, logs.logs, report.report),
    *(steer.pause, steer.resume, steer.flatten, steer.reset, backup.backup, backup.restore),
    *(download.download, research.backtest, research.walkforward, research.audit, train.train),
    evidence.evidence,
):
    app.command()(command)


def main() -> None:
    # Commands make many objects and few cycles: seldom look for any, and not on the way out.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    forgive_encoding()
    try:
        app(prog_name="tradesieve")
    except (BotError, OSError) as error:
        sys.exit(report_failure(error))
