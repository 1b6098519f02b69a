"""`tradesieve walkforward`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bot.cli.options import DEFAULT_CONFIG, DateOrder, Json, Page, Symbol, Tried, config_file
from bot.cli.output import show


def _months(text: str, least: int = 1) -> Any:
    return typer.Option(min=least, max=1200, metavar="MONTHS", help=text)


def walkforward(
    bars: Annotated[list[Path], typer.Argument(help="Bar files.")],
    train: Annotated[int, _months("Length of the training block.")] = 6,
    validate: Annotated[int, _months("Length of the validation block.", least=0)] = 1,
    forward: Annotated[int, _months("Length of the forward block, and of each step.")] = 1,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="A new model and threshold in each fold.")
    ] = False,
    ticks: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Ticks or finer bars; once for each bar file, in order."),
    ] = None,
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
    config: Annotated[
        list[Path] | None,
        typer.Option(
            "--config",
            "-c",
            help=f"A settings file; may be repeated. Default: {DEFAULT_CONFIG}, if there is one.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Judge whether the filter works on a market, on months it had not seen."""
    from bot.api.walkforward import walkforward

    result = walkforward(
        bars,
        symbol=symbol,
        settings=config or config_file(None),
        train=train,
        validate=validate,
        forward=forward,
        fresh=fresh,
        ticks=ticks,
        vary=vary or (),
        tried=tried,
        out=out,
        workers=workers,
        scheduler=scheduler,
        date_order=date_order,
        progress=True,
    )
    show(result, as_json, out)
