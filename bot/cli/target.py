"""Which bot a command is aimed at: the live one, or the dry run beside it."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from bot.errors import InputError
from bot.ops.readable import DRY_RUN_TAG, for_dry_run

if TYPE_CHECKING:
    from bot.config.settings import Settings
    from bot.ops.home import Home


def bot_settings(config: Path | None, dry_run: bool, hints: bool = True) -> "Settings":
    """Load the settings of one of the two. With `hints`, tell a user who may mean the other."""
    from bot.config.loading import load_settings
    from bot.ops.home import Home, HomeKind

    settings = load_settings(config)
    live, dry = Home(settings.home_path), Home(settings.for_dry_run().home_path)
    if live.kind is HomeKind.DRY_RUN:
        raise InputError(
            f"{live.path} holds the files of a dry run.\n"
            "Set 'home' to the folder above it, and add --dry-run to the command."
        )
    if dry_run and dry.kind not in (None, HomeKind.DRY_RUN):
        raise InputError(f"{dry.path} holds the files of a {dry.kind} run. Move that folder away.")
    if hints and not dry_run and dry.journal.exists():
        if not (live.journal.exists() or live.bot_log.exists()):
            typer.echo("Only a dry run has run here. Add --dry-run to aim at it.", err=True)
        elif dry.is_in_use():
            typer.echo("This is for the live bot. For the dry run, add --dry-run.", err=True)
    return settings.for_dry_run() if dry_run else settings


def existing_bot(config: Path, dry_run: bool) -> tuple["Settings", "Home"]:
    from bot.ops.home import Home

    settings = bot_settings(config, dry_run)
    home = Home(settings.home_path)
    if not home.journal.exists() and home.bot_log.exists():
        raise InputError(
            f"The journal {home.journal} is missing. Put a backup in its place with "
            "'tradesieve restore FOLDER', or start the bot, which then begins paused."
        )
    if not home.journal.exists() and dry_run:
        raise InputError(f"There is no dry run in {home.path} yet. Start it with 'tradesieve run'.")
    if not home.journal.exists():
        raise InputError(f"No bot has run in {home.path} yet. Is {config} the right settings file?")
    return settings, home


def say(text: str, dry_run: bool) -> None:
    typer.echo(f"{DRY_RUN_TAG} {for_dry_run(text)}" if dry_run else text)
