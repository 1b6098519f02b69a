"""`tradesieve run`."""

from functools import partial
from typing import Annotated

import typer

from bot.cli.options import DEFAULT_CONFIG, Config
from bot.cli.target import bot_settings


def run(
    config: Config = DEFAULT_CONFIG,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Trade a paper account on live prices; send nothing.")
    ] = False,
) -> None:
    """Run the service. Ctrl-C stops it; open positions keep their stops.

    Trailing stops, break-even and exits by a rule or the time work only while it runs.
    An exit that falls due while it is stopped is carried out at the next start.
    """
    from bot.cli.worker import work
    from bot.ops.supervisor import supervise

    raise typer.Exit(supervise(partial(work, bot_settings(config, dry_run, hints=False))))
