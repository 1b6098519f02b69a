"""The commands that steer a bot from a second shell. They reach it through its journal."""

import time
from collections.abc import Mapping
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.options import DEFAULT_CONFIG, Config, DryRun
from bot.cli.target import existing_bot, say
from bot.errors import BotError, InputError

if TYPE_CHECKING:
    from bot.journal.journal import Journal
    from bot.ops.home import Home

FLATTEN_SECONDS = 30
_PROGRAM_GOES_ON = (
    "Only the copies are closed. The Expert Advisor keeps its own positions and goes on trading, "
    "unless you stop it in the terminal."
)


def pause(config: Config = DEFAULT_CONFIG, dry_run: DryRun = False) -> None:
    """Open nothing new. Positions are still followed, and the model still learns."""
    _, home = existing_bot(config, dry_run)
    _ask(home, "pause")
    say("Paused: no entries until 'tradesieve resume', across restarts too.", dry_run)


def resume(config: Config = DEFAULT_CONFIG, dry_run: DryRun = False) -> None:
    """End a pause or a drawdown halt, and follow an Expert Advisor again.

    After a halt, drawdown runs from a new peak.
    """
    _, home = existing_bot(config, dry_run)
    _ask(home, "resume")
    say(f"The bot resumes at its next {'poll' if home.is_in_use() else 'start'}.", dry_run)


def flatten(config: Config = DEFAULT_CONFIG, dry_run: DryRun = False) -> None:
    """Close the bot's own positions, and pause. Exits with 1 if any is left."""
    from bot.cli.worker import open_bot
    from bot.journal.journal import Journal
    from bot.ops.readable import readable

    def show(event: Mapping[str, Any]) -> None:
        if event["event"] not in ("bar_closed", "market_ready", "stopped", "not_flat"):
            typer.echo(readable(event))

    settings, home = existing_bot(config, dry_run)
    _ask(home, "flatten")
    say("Asked the bot to close its positions and pause. That holds until it is done.", dry_run)
    if any(market.follows_expert for market in settings.markets):
        say(_PROGRAM_GOES_ON, dry_run)
    deadline = time.monotonic() + FLATTEN_SECONDS
    polling = nullcontext(None) if home.is_in_use() else open_bot(settings, show)
    with polling as step:
        while True:
            with closing(Journal(home.journal)) as journal:  # anew: an older bot's is a snapshot
                if not _is_flattening(journal) or time.monotonic() > deadline:
                    _report_what_is_left(journal, step is None, dry_run)
                    return
            if step:
                step()
            time.sleep(0.2)


def _is_flattening(journal: "Journal") -> bool:
    from bot.execution.halts import FLATTENING

    is_queued = any(action == "flatten" for _, action, _ in journal.requests())
    return is_queued or journal.note("pause") == FLATTENING


def _report_what_is_left(journal: "Journal", is_running: bool, dry_run: bool) -> None:
    """Raise unless the bot has looked at its account and found nothing of its own there."""
    from bot.journal.integrity import check_journal
    from bot.live.state.heartbeat import last_heartbeat
    from bot.live.state.positions import describe, open_positions, why_open

    is_unfinished, account = _is_flattening(journal), journal.note("account")
    positions = open_positions(journal)
    for held in positions:
        why = why_open(held, account) or "The bot has not been able to close it yet."
        say(f"Still open: {held['symbol']} {describe(held)}. {why}", dry_run)
    if is_unfinished:
        check_journal(journal)
        heartbeat = last_heartbeat(journal) if is_running else None
        goes_on = "keeps trying" if is_running else "tries again when it is started"
        ending = f"Not flat yet. The bot {goes_on}: see 'tradesieve status'."
        raise BotError("\n".join([*(heartbeat.troubles if heartbeat else ()), ending]))
    if any(held["account"] == account for held in positions):
        raise BotError("Not flat. Close what is listed in the terminal, if you want it closed.")
    say(f"Flat on account {account}, and paused until 'tradesieve resume'.", dry_run)


def reset(
    symbol: Annotated[str | None, typer.Option(help="The market's symbol.")] = None,
    timeframe: Annotated[str | None, typer.Option(help="The market's timeframe.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every market.")] = False,
    config: Config = DEFAULT_CONFIG,
    dry_run: DryRun = False,
) -> None:
    """Start a market's model again from nothing, keeping the old one and its history."""
    from bot.cli.wiring import home_kind, open_home
    from bot.execution.clock import HostClock
    from bot.journal.journal import Journal
    from bot.live.models.older_names import keep_older_names, with_older_names

    settings, home = existing_bot(config, dry_run)
    with closing(Journal(home.journal)) as journal:
        stored = with_older_names(settings, journal).markets
    markets = [
        market
        for market in stored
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
        with home.claim(kind), open_home(settings, HostClock(), kind) as store:
            keep_older_names(settings, store.journal)
            for market in markets:
                model = store.load(market) if store.journal.model(market.model_id) else None
                if model is None:
                    raise InputError(f"{market.name} has no model yet, so there is none to reset.")
                store.reset(model, "you asked")
    for market in markets:
        wait = f", and sends no order until it has {market.gate.min_labels} labels"
        say(
            f"{market.name}: the new model starts empty, with no pre-training"
            f"{wait if market.gate.threshold else ''}.\nThe old one is kept in "
            f"{home.weights(f'{market.model_id}.before-reset-N')}, and its history in the journal.",
            dry_run,
        )


def _ask(home: "Home", action: str, model: str | None = None) -> None:
    from bot.journal.journal import send_request

    send_request(home.journal, action, model)
