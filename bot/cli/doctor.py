"""`tradesieve doctor`."""

import platform
import re
import time
from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.options import DEFAULT_CONFIG, Config

if TYPE_CHECKING:
    from bot.config.settings import Settings
    from bot.live.doctor.findings import Finding

_LOGIN = re.compile(r"\d+(?=\d\d@)|(?<=terminal\.login: )\d+(?=\d\d)")


def doctor(
    config: Config = DEFAULT_CONFIG,
    test_trade: Annotated[
        bool,
        typer.Option("--test-trade", help="On a demo account, open and close the minimum lot."),
    ] = False,
) -> None:
    """Check the terminal, the account, the symbols and the sizing. The output is safe to share."""
    from importlib.metadata import version

    from bot.config.loading import load_settings
    from bot.live.doctor.findings import until_error

    settings, failures = load_settings(config), 0
    system = f"{platform.system()} {platform.release()}"
    typer.echo(f"tradesieve {version('tradesieve')}, Python {platform.python_version()}, {system}")
    for level, text, fix in until_error(_findings(settings, test_trade)):
        failures += level == "FAIL"
        line = f"{level:<5}{text}" + (f"\n     Fix: {fix}" if fix else "")
        typer.echo(_LOGIN.sub("***", line).replace(settings.home, "<home>"))
    typer.echo(f"{failures} to mend before you run the bot." if failures else "Nothing failed.")
    raise typer.Exit(int(failures > 0))


def _findings(settings: "Settings", test_trade: bool) -> Iterator["Finding"]:
    from bot.api.terminal import connected
    from bot.execution.clock import HostClock
    from bot.journal.journal import Journal
    from bot.live.doctor.checks import Doctor
    from bot.live.doctor.findings import Finding
    from bot.ops.alerts import Alerts
    from bot.ops.home import Home

    if settings.alerts.urls:
        Alerts(settings.alerts)
        yield Finding("ok", "The alert URLs are well formed.")
    if simulated := settings.terminal.simulated:
        yield Finding("warn", "This is a simulated terminal, with synthetic prices.")
    path = Home(settings.home_path).journal
    with (
        closing(Journal(path)) if path.exists() else nullcontext() as journal,
        connected(settings, books=Path(":memory:")) as (terminal, broker),
    ):
        host = terminal.exchange if simulated else HostClock()
        sleep = terminal.exchange.wait if simulated else time.sleep
        yield from Doctor(settings, broker, journal, host, sleep, test_trade).findings()
