"""`tradesieve audit`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import DateOrder, Json, OptionalConfig, Page, Symbol, Tried, config_file
from bot.cli.output import show


def audit(
    trades: Annotated[
        Path,
        typer.Argument(help="An MT5 report (.xlsx, .html or .csv), or the word 'terminal'."),
    ],
    bars: Annotated[Path, typer.Argument(help="A bar file that covers the trades.")],
    magic: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Only positions opened with this magic number."),
    ] = None,
    shift: Annotated[
        float, typer.Option(metavar="HOURS", help="Add this to the trades' times.")
    ] = 0.0,
    tried: Tried = 0,
    out: Page = None,
    symbol: Symbol = None,
    date_order: DateOrder = None,
    config: OptionalConfig = None,
    as_json: Json = False,
) -> None:
    """Judge whether the filter would have improved another program's trades."""
    from bot.api.audit import audit

    result = audit(
        trades,
        bars,
        symbol=symbol,
        settings=config_file(config),
        magic=magic,
        shift=shift,
        tried=tried,
        out=out,
        date_order=date_order,
    )
    show(result, as_json, out)
