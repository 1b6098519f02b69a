"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

DEFAULT_CONFIG = Path("config/bot.yaml")

Config = Annotated[Path, typer.Option("--config", "-c", help="The settings file.")]
OptionalConfig = Annotated[
    Path | None,
    typer.Option(
        "--config", "-c", help=f"The settings file. Default: {DEFAULT_CONFIG}, if there is one."
    ),
]
DryRun = Annotated[
    bool,
    typer.Option("--dry-run", help="For the paper account, not the live bot. It is no preview."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Symbol = Annotated[str | None, typer.Option(help="The file's symbol. Default: from its name.")]
Balance = Annotated[float, typer.Option(metavar="N", help="The account's starting balance.")]
Limits = Annotated[bool, typer.Option("--limits", help="Enforce the settings' loss limits.")]
Magic = Annotated[
    int | None,
    typer.Option(min=0, metavar="N", help="Only positions opened with this magic number."),
]
Shift = Annotated[float, typer.Option(metavar="HOURS", help="Add this to the trades' times.")]
DateOrder = Annotated[
    Literal["dmy", "mdy"] | None, typer.Option(help="For dates such as 01/02/2024.")
]


def config_file(given: Path | None) -> Path | None:
    return given or (DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else None)
