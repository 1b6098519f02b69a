"""`tradesieve backup` and `tradesieve restore`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import DEFAULT_CONFIG, Config, DryRun
from bot.cli.target import bot_settings, existing_bot, say
from bot.errors import BotError


def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder.")],
    config: Config = DEFAULT_CONFIG,
    dry_run: DryRun = False,
) -> None:
    """Check and copy the journal and the weights, safely even while the bot runs."""
    from bot.live.backups import back_up

    _, home = existing_bot(config, dry_run)
    back_up(home, folder)
    say(f"Copied {_parts(dry_run)} to {folder}.", dry_run)


def restore(
    folder: Annotated[Path, typer.Argument(help="A folder that 'backup' wrote.")],
    config: Config = DEFAULT_CONFIG,
    dry_run: DryRun = False,
) -> None:
    """Check a backup and put it in place, keeping what it replaces."""
    from bot.cli.wiring import home_kind
    from bot.live import backups
    from bot.ops.home import Home

    settings = bot_settings(config, dry_run)
    home = Home(settings.home_path)
    if home.is_in_use():
        raise BotError(f"A bot is running on {home.path}. Stop it first; nothing was restored.")
    with home.claim(home_kind(settings)):
        restored = backups.restore(home, folder, settings.terminal.simulated, dry_run)
    say(f"Restored {_parts(dry_run)} from {folder}.", dry_run)
    if restored.kept:
        say(f"What they replace is kept in {restored.kept}.", dry_run)
    if restored.lacks_books:
        say("The backup has no simulated account, so this home's is left as it is.", dry_run)
    paused = " It stays paused until 'tradesieve resume'." if restored.is_paused else ""
    say(f"Start the bot with 'tradesieve run'.{paused}", dry_run)


def _parts(dry_run: bool) -> str:
    return f"the journal{', the paper account' * dry_run} and the weights"
