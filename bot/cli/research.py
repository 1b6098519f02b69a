"""`tradesieve backtest`, `walkforward` and `audit`: each passes its options on, as keywords."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from bot.cli.options import (
    DEFAULT_CONFIG,
    Balance,
    DateOrder,
    Json,
    Limits,
    Magic,
    OptionalConfig,
    Shift,
    Symbol,
    config_file,
)
from bot.cli.output import show


def _file(text: str) -> Any:
    return typer.Option(metavar="FILE", help=text)


def _months(text: str, least: int = 1) -> Any:
    return typer.Option(min=least, max=1200, metavar="MONTHS", help=text)


Page = Annotated[Path | None, _file("Also write an HTML report.")]
SignalsFile = Annotated[Path | None, _file("Write a CSV with a row for every signal.")]
Ticks = Annotated[
    list[Path] | None, _file("Ticks or finer bars; once for each bar file, in order.")
]
Tried = Annotated[
    int, typer.Option(min=0, max=10**9, metavar="N", help="Runs you have already tried.")
]
_CONFIGS = f"A settings file; may be repeated. Default: {DEFAULT_CONFIG}, if there is one."


def backtest(
    bars: Annotated[list[Path], typer.Argument(help="Bar files. Several trade one account.")],
    balance: Balance = 10_000,
    limits: Limits = False,
    ticks: Ticks = None,
    trades: Annotated[
        Path | None, _file("Write the filtered run's trade events, as JSON lines.")
    ] = None,
    out: Page = None,
    signals: SignalsFile = None,
    symbol: Symbol = None,
    date_order: DateOrder = None,
    config: OptionalConfig = None,
    as_json: Json = False,
) -> None:
    """Trade bar files on one account, with the filter and without it."""
    _call("backtest", **locals())


def walkforward(
    bars: Annotated[list[Path], typer.Argument(help="Bar files. Several are also judged as one.")],
    train: Annotated[int, _months("Length of the training block.")] = 6,
    validate: Annotated[int, _months("Length of the validation block.", least=0)] = 1,
    forward: Annotated[int, _months("Length of the forward block, and of each step.")] = 1,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="A new model and threshold in each fold.")
    ] = False,
    ticks: Ticks = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B", help="Try each value, as in gate.margin=0,0.02."),
    ] = None,
    tried: Tried = 0,
    out: Page = None,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Processes. Default: one per core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    symbol: Symbol = None,
    date_order: DateOrder = None,
    config: Annotated[list[Path] | None, typer.Option("--config", "-c", help=_CONFIGS)] = None,
    as_json: Json = False,
) -> None:
    """Judge whether a strategy makes money, and whether the filter helps it."""
    _call("walkforward", **locals(), progress=True)


def audit(
    trades: Annotated[
        Path, typer.Argument(help="A report or list of trades, or the word 'terminal'.")
    ],
    bars: Annotated[
        list[Path], typer.Argument(help="Bars that cover the trades: a file for each symbol.")
    ],
    magic: Magic = None,
    shift: Shift = 0.0,
    tried: Tried = 0,
    out: Page = None,
    signals: SignalsFile = None,
    symbol: Symbol = None,
    date_order: DateOrder = None,
    config: OptionalConfig = None,
    as_json: Json = False,
) -> None:
    """Judge an Expert Advisor's trades, and whether to follow it with the filter."""
    _call("audit", **locals())


def _call(name: str, config: Any, as_json: bool, **options: Any) -> None:
    function = getattr(import_module(f"bot.api.{name}"), name)
    result = function(settings=config_file(config), **options)
    show(result.summary, str(result), as_json)
    if options.get("out"):
        typer.echo(f"Wrote {options['out']}", err=True)
