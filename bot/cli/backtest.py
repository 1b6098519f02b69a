"""`tradesieve backtest`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import DateOrder, Json, OptionalConfig, Symbol, config_file
from bot.cli.output import show


def backtest(
    bars: Annotated[Path, typer.Argument(help="A bar file.")],
    ticks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Ticks or finer bars, to decide fills.")
    ] = None,
    trades: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the filtered run's trade events, as JSON lines."),
    ] = None,
    symbol: Symbol = None,
    date_order: DateOrder = None,
    config: OptionalConfig = None,
    as_json: Json = False,
) -> None:
    """Trade a bar file with the filter and without it, from an empty model."""
    from bot.api.backtest import backtest

    result = backtest(
        bars,
        symbol=symbol,
        settings=config_file(config),
        ticks=ticks,
        trades=trades,
        date_order=date_order,
    )
    show(result, as_json)
