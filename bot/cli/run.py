"""`tradesieve run`."""

from functools import partial

import typer

from bot.cli.options import DEFAULT_CONFIG, Config


def run(config: Config = DEFAULT_CONFIG) -> None:
    """Run the service. Ctrl-C stops it; open positions keep their stops.

    Trailing stops, break-even and exits by a rule or the time work only while it runs.
    An exit that falls due while it is stopped is carried out at the next start.
    """
    from bot.cli.worker import work
    from bot.config.loading import load_settings
    from bot.ops.supervisor import supervise

    raise typer.Exit(supervise(partial(work, load_settings(config))))
