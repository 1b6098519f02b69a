"""`tradesieve logs`."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

import typer

from bot.cli.options import DEFAULT_CONFIG, Config, DryRun
from bot.cli.target import bot_settings

_FOLLOW_SECONDS = 0.25


def logs(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until Ctrl-C.")] = False,
    symbol: Annotated[str | None, typer.Option(help="Only this symbol.")] = None,
    lines: Annotated[int, typer.Option("--lines", "-n", min=0, help="How many to show.")] = 20,
    config: Config = DEFAULT_CONFIG,
    dry_run: DryRun = False,
) -> None:
    """Show the trade log in readable form."""
    from bot.ops.home import Home
    from bot.ops.readable import readable
    from bot.ops.tail import Tail

    path = Home(bot_settings(config, dry_run).home_path).trade_log
    tail = Tail(path)

    def new_lines() -> Iterator[str]:
        for event in tail.new_events():
            if symbol is None or str(event.get("symbol")).upper() == symbol.upper():
                with suppress(KeyError, TypeError, ValueError):  # not a line of the bot's
                    yield readable(event)

    last = deque(new_lines(), lines)
    if last:
        typer.echo("\n".join(last))
    elif lines:
        typer.echo(f"No trade events{f' for {symbol}' if symbol else ''} in {path} yet.", err=True)
    with suppress(KeyboardInterrupt):
        while follow:
            time.sleep(_FOLLOW_SECONDS)
            for line in new_lines():
                typer.echo(line)
