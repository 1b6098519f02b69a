"""`tradesieve report`."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.options import DEFAULT_CONFIG, DryRun, OptionalConfig
from bot.cli.output import report_failure
from bot.cli.target import bot_settings
from bot.errors import BotError, InputError

if TYPE_CHECKING:
    from bot.report.snapshot import Snapshot

PAGE = "report.html"


def report(
    folder: Annotated[
        Path | None,
        typer.Argument(help="A bot's home or a demo's output. Default: the home in the settings."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help=f"Default: {PAGE} in that folder.")
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep the page fresh until Ctrl-C.")
    ] = False,
    every: Annotated[
        int, typer.Option(min=1, max=86_400, metavar="SECONDS", help="How often --watch looks.")
    ] = 30,
    config: OptionalConfig = None,
    dry_run: DryRun = False,
) -> None:
    """Write one offline HTML page on what the bot did and learned."""
    from bot.ops.home import Home
    from bot.report.page import check_destination
    from bot.report.snapshot import read_snapshot

    folder, configured = _source(folder, config, dry_run)
    out = out or folder / PAGE
    read = partial(read_snapshot, Home(folder), configured)
    snapshot = read()
    check_destination(out)
    typer.echo(write_report(snapshot, out, every if watch else None))
    typer.echo(f"Wrote {out}")
    if watch:
        typer.echo(f"Looking for news every {every} s. Ctrl-C stops.")
        with suppress(KeyboardInterrupt):
            _watch(read, snapshot.progress, out, every)


def write_report(snapshot: "Snapshot", out: Path, refresh_seconds: int | None = None) -> str:
    """Write the page, and return its leading sentence."""
    from bot.report.activity import Report
    from bot.report.page import write_page

    page = Report(snapshot)
    write_page(out, page.html(refresh_seconds))
    tag = "[synthetic] " if snapshot.synthetic else "[simulated] " if snapshot.simulated else ""
    return "[dry run] " * snapshot.dry_run + tag + page.sentence


def _source(folder: Path | None, config: Path | None, dry_run: bool) -> tuple[Path, list[str]]:
    from bot.config.settings import DRY_RUN_FOLDER

    if folder and config:
        raise InputError("Give a folder or -c, not both: the settings name their own home.")
    if folder:
        return folder / DRY_RUN_FOLDER if dry_run and folder.name != DRY_RUN_FOLDER else folder, []
    if config is None and not DEFAULT_CONFIG.exists():
        raise InputError(
            f"There is no {DEFAULT_CONFIG} here to say which bot to report on.\n"
            "Name its settings with -c, or its folder: tradesieve report demo-output"
        )
    settings = bot_settings(config or DEFAULT_CONFIG, dry_run)
    return settings.home_path, [market.model_id for market in settings.markets]


def _watch(read: Callable[[], "Snapshot"], drawn: list[object], out: Path, every: int) -> None:
    """Draw again when the journal has moved on. A failure leaves the last page, and is retried."""
    failure = None
    while True:
        time.sleep(every)
        try:
            snapshot = read()
            if snapshot.progress != drawn or not out.exists():
                typer.echo(f"Updated. {write_report(snapshot, out, every)}")
            drawn, failure = snapshot.progress, None
        except (BotError, OSError) as error:
            if str(error) != failure:
                report_failure(error)
            failure = str(error)
