"""The commands that steer a bot from a second shell, through its journal."""

from contextlib import closing

import typer

from bot.cli.options import DEFAULT_CONFIG, Config
from bot.errors import InputError


def resume(config: Config = DEFAULT_CONFIG) -> None:
    """End a drawdown halt. Drawdown is then measured from a new peak."""
    from bot.config.loading import load_settings
    from bot.journal.journal import Journal
    from bot.ops.home import Home

    home = Home(load_settings(config).home_path)
    if not home.journal.exists():
        raise InputError(f"No bot has run in {home.path} yet.")
    with closing(Journal(home.journal)) as journal:
        journal.add_request("resume")
    typer.echo("The bot resumes at its next poll.")
