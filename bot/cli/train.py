"""`tradesieve train`."""

from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.api.text import model_scores
from bot.cli.options import DateOrder, DryRun, Json, OptionalConfig, Symbol, config_file
from bot.cli.output import show
from bot.cli.target import bot_settings
from bot.errors import InputError
from bot.ops.readable import for_dry_run

if TYPE_CHECKING:
    from bot.config.market import Market
    from bot.ops.home import Home


def train(
    bars: Annotated[Path, typer.Argument(help="A bar file.")],
    symbol: Symbol = None,
    date_order: DateOrder = None,
    config: OptionalConfig = None,
    as_json: Json = False,
    dry_run: DryRun = False,
) -> None:
    """Train a model on a bar file, for 'run' to start from."""
    from bot.cli.wiring import home_kind
    from bot.learning.weights_file import save_checkpoint
    from bot.market.timeframes import iso
    from bot.ops.home import Home
    from bot.research.inputs import check_length, load_market
    from bot.research.train import train_seed

    settings = bot_settings(config_file(config), dry_run, hints=False)
    file, data, notes = load_market(settings, bars, symbol, date_order, with_news=False)
    market, simulated, home = data.market, settings.terminal.simulated, Home(settings.home_path)
    if file.synthetic and not simulated:
        raise InputError(
            f"{bars} holds synthetic prices, which must not teach a bot that trades a real market."
            "\nGive a file from your broker, or settings with terminal.simulated: true."
        )
    check_length(bars, file, market)
    seed, score = train_seed(data, simulated)
    if not seed.labels or not seed.trained_on:
        raise InputError(f"{bars}: no signal's trade ends in these bars. Export a longer period.")
    if market.name not in (listed.name for listed in settings.markets):
        notes.append(
            f"'markets' does not list {market.name}, so 'run' will not use this model until it "
            "does. If your broker spells the symbol otherwise, train again with --symbol."
        )
    if seed.labels < market.gate.min_labels:
        notes.append(f"It will not trade until it has {market.gate.min_labels} labels.")
    path = home.weights(market.model_id)
    with home.claim(home_kind(settings)):
        if _has_model(home, market):
            raise InputError(
                f"{home.path} already has a model of {market.name} with these settings, and "
                "'train' never replaces one.\nSet 'home' to a new folder to start from this file."
            )
        if path.exists():
            notes.append("It replaces an earlier seed, which 'run' had not imported.")
        save_checkpoint(path, seed)
    result: dict[str, Any] = {
        "symbol": market.symbol,
        "timeframe": market.timeframe,
        "file": str(path),
        "from": iso(seed.trained_on.first),
        "to": iso(seed.trained_on.last),
        "model": score,
        "notes": notes,
    }
    lines = [
        f"{market.name}: learned {seed.labels:,} labels ({market.model.kind}), "
        f"{result['from'][:10]} to {result['to'][:10]}",
        *(f"  {note}" for note in notes),
        f"Scoring each before it was known: {model_scores(score)}",
        f"Wrote {path}. 'tradesieve run' imports it, and goes on from where it ends.",
    ]
    text = "\n".join(lines)
    show(result, for_dry_run(text) if dry_run else text, as_json)


def _has_model(home: "Home", market: "Market") -> bool:
    """A seed that has not been imported is no model yet."""
    from bot.journal.journal import Journal
    from bot.learning.weights_file import load_checkpoint
    from bot.live.models.older_names import with_older_name

    if home.journal.exists():
        with closing(Journal(home.journal)) as journal:
            if journal.model(with_older_name(market, home, journal).model_id):
                return True
    path = home.weights(with_older_name(market, home, None).model_id)
    with suppress(ValueError):
        return path.exists() and load_checkpoint(path)[0].trained_on is None
    return True
