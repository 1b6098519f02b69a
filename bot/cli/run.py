"""`tradesieve run`."""

from functools import partial

import typer

from bot.cli.options import DEFAULT_CONFIG, Config


def run(config: Config = DEFAULT_CONFIG) -> None:
    """Run the service. Ctrl-C stops it; open positions keep their stops."""
    from bot.cli.worker import work
    from bot.config.loading import load_settings
    from bot.ops.supervisor import supervise

    raise typer.Exit(supervise(partial(work, load_settings(config))))
