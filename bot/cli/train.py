"""`tradesieve train`."""

from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from bot.api.text import model_scores
from bot.cli.options import (
    DateOrder,
    DryRun,
    Json,
    Magic,
    OptionalConfig,
    Shift,
    Symbol,
    config_file,
)
from bot.cli.output import show
from bot.cli.target import bot_settings
from bot.errors import InputError
from bot.ops.readable import for_dry_run

if TYPE_CHECKING:
    from bot.config.market import Market
    from bot.config.settings import Settings
    from bot.files.bars import BarFile
    from bot.learning.weights_file import Checkpoint
    from bot.ops.home import Home


class _Trained(NamedTuple):
    market: "Market"
    seed: "Checkpoint"
    score: dict[str, Any]
    notes: list[str]


def train(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE",
            help="BARS, a bar file; or TRADES BARS, to learn from an Expert Advisor's trades.",
        ),
    ],
    magic: Magic = None,
    shift: Shift = 0.0,
    symbol: Symbol = None,
    date_order: DateOrder = None,
    config: OptionalConfig = None,
    as_json: Json = False,
    dry_run: DryRun = False,
) -> None:
    """Train a model on bars, or on a program's trades, for 'run' to start from."""
    from bot.cli.wiring import home_kind
    from bot.learning.weights_file import save_checkpoint
    from bot.market.timeframes import iso
    from bot.ops.home import Home

    if len(files) > 2:
        raise InputError("Train one market at a time: give BARS, or TRADES BARS.")
    if len(files) == 1 and (magic is not None or shift):
        raise InputError("--magic and --shift are for a program's trades: give TRADES BARS.")
    settings = bot_settings(config_file(config), dry_run, hints=False)
    market, seed, score, notes = (
        _on_bars(settings, files[0], symbol, date_order)
        if len(files) == 1
        else _on_trades(settings, files[0], files[1], symbol, date_order, magic, shift)
    )
    home = Home(settings.home_path)
    if not seed.labels or not seed.trained_on:
        raise InputError(
            f"{files[-1]}: no signal's trade ends in these bars. Export a longer period."
        )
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


def _on_bars(
    settings: "Settings", bars: Path, symbol: str | None, date_order: str | None
) -> _Trained:
    from bot.research.inputs import check_length, load_market
    from bot.research.train import train_seed

    file, data, notes = load_market(settings, bars, symbol, date_order, with_news=False)
    if data.market.follows_expert:
        raise InputError(
            f"{data.market.name} follows an Expert Advisor (signal.kind: expert), so it learns "
            "from that program's trades.\nGive a file of them first: tradesieve train TRADES BARS."
        )
    _check_real(settings, bars, file)
    check_length(bars, file, data.market)
    return _Trained(data.market, *train_seed(data, settings.terminal.simulated), notes)


def _on_trades(
    settings: "Settings",
    trades: Path,
    bars: Path,
    symbol: str | None,
    date_order: str | None,
    magic: int | None,
    shift: float,
) -> _Trained:
    from bot.api.arguments import checked_shift
    from bot.files.deals.reading import read_history
    from bot.research.audit.seed import followed_program, train_on_trades
    from bot.research.inputs import date_order_of, read_bar_file

    if str(trades) == "terminal":
        raise InputError("'run' learns the account's own history by itself, with no training.")
    shift, file = checked_shift(shift), read_bar_file(bars, symbol, date_order)
    _check_real(settings, bars, file)
    history = read_history(trades, date_order_of(date_order), file.symbol)
    program = followed_program(settings, history, file, magic, bool(symbol))
    trained = train_on_trades(program, history, file, shift, settings.terminal.simulated)
    return _Trained(program.market, *trained)


def _check_real(settings: "Settings", bars: Path, file: "BarFile") -> None:
    if file.synthetic and not settings.terminal.simulated:
        raise InputError(
            f"{bars} holds synthetic prices, which must not teach a bot that trades a real market."
            "\nGive a file from your broker, or settings with terminal.simulated: true."
        )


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
