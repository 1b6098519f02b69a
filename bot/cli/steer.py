"""The commands that steer a bot from a second shell. They reach it through its journal."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.options import DEFAULT_CONFIG, Config
from bot.errors import BotError, InputError

if TYPE_CHECKING:
    from bot.config.settings import Settings
    from bot.ops.home import Home

FLATTEN_SECONDS = 30


def pause(config: Config = DEFAULT_CONFIG) -> None:
    """Open nothing new. Positions are still followed, and the model still learns."""
    _, home = _bot_of(config)
    _ask(home, "pause")
    typer.echo("Paused: no entries until 'tradesieve resume', across restarts too.")


def resume(config: Config = DEFAULT_CONFIG) -> None:
    """End a pause, and a drawdown halt: drawdown then runs from a new peak."""
    _, home = _bot_of(config)
    _ask(home, "resume")
    typer.echo(f"The bot resumes at its next {'poll' if home.is_in_use() else 'start'}.")


def flatten(config: Config = DEFAULT_CONFIG) -> None:
    """Close the bot's own positions, and pause."""
    from contextlib import closing, nullcontext

    from bot.cli.worker import open_bot
    from bot.journal.journal import Journal
    from bot.live.halts import FLATTENING
    from bot.ops.readable import readable

    def show(event: Mapping[str, Any]) -> None:
        if event["event"] not in ("bar_closed", "market_ready", "stopped"):
            typer.echo(readable(event))

    settings, home = _bot_of(config)
    _ask(home, "flatten")
    typer.echo("Asked the bot to close its positions and pause. That holds until it is done.")
    deadline = time.monotonic() + FLATTEN_SECONDS
    polling = nullcontext(None) if home.is_in_use() else open_bot(settings, show)
    with polling as step, closing(Journal(home.journal)) as journal:
        while (
            "flatten" in [r[1] for r in journal.requests()] or journal.note("pause") == FLATTENING
        ):
            if time.monotonic() > deadline:
                raise BotError(
                    "The positions are not all closed yet; is the market shut?\n"
                    "The bot keeps trying while it runs: see 'tradesieve status'."
                )
            if step:
                step()
            time.sleep(0.2)
    typer.echo("Flat, and paused until 'tradesieve resume'.")


def reset(
    symbol: Annotated[str | None, typer.Option(help="The market's symbol.")] = None,
    timeframe: Annotated[str | None, typer.Option(help="The market's timeframe.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every market.")] = False,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Start a market's model again from nothing, keeping the old one and its history."""
    from bot.cli.wiring import home_kind, open_context
    from bot.live.clock import HostClock
    from bot.live.recovery import recover_model, reset_model

    settings, home = _bot_of(config)
    markets = [
        market
        for market in settings.markets
        if (symbol or market.symbol).upper() == market.symbol.upper()
        and (timeframe or market.timeframe).upper() == market.timeframe
    ]
    if not markets or (len(markets) > 1 and not every):
        names = ", ".join(market.name for market in settings.markets)
        raise InputError(f"Choose one of {names} with --symbol and --timeframe, or use --all.")
    if home.is_in_use():
        for market in markets:
            _ask(home, "reset", market.model_id)
    else:
        kind = home_kind(settings)
        with home.claim(kind), open_context(settings, None, HostClock(), kind) as context:
            for market in markets:
                exists = context.journal.model(market.model_id)
                model = recover_model(context, market) if exists else None
                if model is None:
                    raise InputError(f"{market.name} has no model yet, so there is none to reset.")
                reset_model(context, model, "you asked")
    for market in markets:
        wait = f", and sends no order until it has {market.gate.min_labels} labels"
        typer.echo(
            f"{market.name}: the new model starts empty, with no pre-training"
            f"{wait if market.gate.threshold else ''}.\nThe old one is kept in "
            f"{home.weights(f'{market.model_id}.before-reset-N')}, and its history in the journal."
        )


def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder. It can be used as a home.")],
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Copy the journal and the weights, safely even while the bot runs."""
    from contextlib import closing

    from bot.journal.journal import Journal

    _, home = _bot_of(config)
    copy = home.copy_weights_to(folder)  # first, so that they are never ahead of the journal
    with closing(Journal(home.journal)) as journal:
        journal.copy_to(copy.journal)
    typer.echo(f"Copied the journal and the weights to {folder}.")


def _bot_of(config: Path) -> tuple["Settings", "Home"]:
    from bot.config.loading import load_settings
    from bot.ops.home import Home

    settings = load_settings(config)
    home = Home(settings.home_path)
    if not home.journal.exists():
        raise InputError(f"No bot has run in {home.path} yet. Is {config} the right settings file?")
    return settings, home


def _ask(home: "Home", action: str, model: str | None = None) -> None:
    from contextlib import closing

    from bot.journal.journal import Journal

    with closing(Journal(home.journal)) as journal:
        journal.add_request(action, model)
