"""`tradesieve init`."""

from importlib.resources import files

import typer

from bot.cli.options import DEFAULT_CONFIG, Config
from bot.errors import InputError


def init(config: Config = DEFAULT_CONFIG) -> None:
    """Write a commented settings file."""
    if config.exists():
        raise InputError(f"{config} exists already. Edit it, or name a new file with -c.")
    text = files("bot.config").joinpath("template.yaml").read_text(encoding="utf-8")
    if config.resolve().parent.name != DEFAULT_CONFIG.parent.name:
        text = text.replace("home: .. ", "home: .  ")
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(text, encoding="utf-8")
    option = "" if config == DEFAULT_CONFIG else f" -c {config}"
    typer.echo(f"Wrote {config}. List your markets in it, log MetaTrader 5 in to a demo account,")
    typer.echo(f"and start the bot with: tradesieve run{option}")
