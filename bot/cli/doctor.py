"""`tradesieve doctor`."""

import platform
import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.options import DEFAULT_CONFIG, Config, DryRun
from bot.cli.target import bot_settings, say
from bot.errors import InputError

if TYPE_CHECKING:
    from bot.broker.adapter import Broker
    from bot.config.settings import Settings
    from bot.execution.clock import Clock
    from bot.live.doctor.findings import Finding

_LOGIN = re.compile(r"\d+(?=\d\d@)|(?<=terminal\.login: )\d+(?=\d\d)")


def doctor(
    config: Config = DEFAULT_CONFIG,
    test_trade: Annotated[
        bool,
        typer.Option("--test-trade", help="On a demo account, open and close the minimum lot."),
    ] = False,
    dry_run: DryRun = False,
) -> None:
    """Check the terminal, the account, the symbols and the sizing. The output is safe to share."""
    from importlib.metadata import version

    from bot.live.doctor.findings import until_error

    if test_trade and dry_run:
        raise InputError("--test-trade sends an order, which a dry run never does. Give only one.")
    settings, failures = bot_settings(config, dry_run), 0
    system = f"{platform.system()} {platform.release()}"
    python = platform.python_version()
    say(f"tradesieve {version('tradesieve')}, Python {python}, {system}", dry_run)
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
        with (
            _on_paper(settings, terminal, host)
            if settings.is_dry_run
            else nullcontext(broker) as used
        ):
            yield from Doctor(settings, used, journal, host, sleep, test_trade).findings()


@contextmanager
def _on_paper(settings: "Settings", terminal: Any, host: "Clock") -> Iterator["Broker"]:
    """Give a dry run's broker on a copy of its paper account, which may be in use."""
    from tempfile import TemporaryDirectory

    from bot.journal.files import copy_database
    from bot.ops.home import Home
    from bot.paper.account_file import AccountFile
    from bot.paper.terminal import PaperBroker

    path = Home(settings.home_path).paper_account
    with TemporaryDirectory() as scratch:
        copy = Path(scratch) / path.name
        if path.exists() and not settings.terminal.simulated:  # whose market starts over here
            copy_database(path, copy)
        with closing(AccountFile(copy, durable=False)) as file:
            yield PaperBroker(terminal, settings, file, host)
