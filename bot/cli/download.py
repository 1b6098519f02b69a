"""`tradesieve download`."""

import re
import time
from calendar import timegm
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.options import Json, OptionalConfig, config_file
from bot.cli.output import show
from bot.errors import InputError
from bot.market.timeframes import DAY, Timeframe, iso

if TYPE_CHECKING:
    from bot.broker.archive import Archive
    from bot.config.settings import Settings

PAUSE_SECONDS = 2.0
_BAR_DAYS, _TICK_DAYS = 3653, 30
_DATES = ["%Y-%m-%d", "%Y.%m.%d"]


def download(
    symbol: Annotated[str, typer.Argument(help="As Market Watch spells it.")],
    timeframe: Annotated[
        Timeframe | None,
        typer.Option(case_sensitive=False, metavar="M1..MN1", help="Default: H1."),
    ] = None,
    ticks: Annotated[bool, typer.Option("--ticks", help="Save ticks, not bars.")] = False,
    since: Annotated[
        datetime | None,
        typer.Option(
            "--from",
            formats=_DATES,
            metavar="DATE",
            help="First day. Default: ten years back, or 30 days for ticks.",
        ),
    ] = None,
    until: Annotated[
        datetime | None,
        typer.Option("--to", formats=_DATES, metavar="DATE", help="Last day. Default: today."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new .csv file. Default: in data/.")
    ] = None,
    config: OptionalConfig = None,
    as_json: Json = False,
) -> None:
    """Save the terminal's bars or ticks, with the symbol's spec beside them."""
    from bot.config.loading import load_settings
    from bot.files.bars import SYNTHETIC
    from bot.files.export import export
    from bot.files.spec import SpecFile, spec_path

    if ticks and timeframe:
        raise InputError("Ticks have no timeframe: give --ticks or --timeframe, not both.")
    if out and (out.suffix.lower() != ".csv" or out.exists()):
        raise InputError(f"--out {out}: give the name of a new file, ending in .csv.")
    settings, frame = load_settings(config_file(config)), timeframe or Timeframe.H1
    kind, synthetic = "ticks" if ticks else str(frame), settings.terminal.simulated
    with _archive(settings, symbol) as archive:
        first, end = _period(since, until, archive.quote.time, _TICK_DAYS if ticks else _BAR_DAYS)
        spec, known_value = archive.spec, archive.lot_value()
        lot_value, notes = known_value or spec.contract_size, [SYNTHETIC] * synthetic
        if not known_value:
            notes.append("The terminal cannot value a lot, so lot_value is the contract size.")
        account, spreads = archive.account_terms(lot_value), None
        rows = archive.ticks(first, end) if ticks else _bars(archive, frame, first, end, notes)
        if len(rows) and not ticks and not (spreads := archive.tick_spreads(rows, frame)):
            notes.append("With no ticks to measure it on, the spread is estimated from the bars.")
    if not len(rows):
        raise InputError(
            f"The terminal has no {symbol} {kind} from {iso(first)[:10]} to {iso(end - 1)[:10]}. "
            "Ask for a later period, or raise 'Max bars in chart' under Tools > Options > Charts."
        )
    times = rows["time_msc"] // 1000 if ticks else rows["time"]
    got = iso(times[0]), iso(times[-1])
    name = f"{'synthetic_' * synthetic}{symbol}_{kind}_{got[0][:10]}_{got[1][:10]}"
    path = out or _new_file(re.sub(r"[^\w.#+-]", "-", name))
    export(path, rows, SpecFile(spec, lot_value, synthetic, account, spreads))
    if times[0] > first + max(7 * DAY, frame.seconds):
        limit = "" if ticks else ", or the terminal's 'Max bars in chart' holds them back"
        notes.append(f"Asked for from {iso(first)[:10]}: the broker has no older ones{limit}.")
    result = {"file": str(path), "spec": str(spec_path(path)), "symbol": symbol, "kind": kind}
    lines = [
        f"{symbol}: {len(rows):,} {'ticks' if ticks else f'{frame} bars'}, {got[0][:10]} to "
        f"{got[1][:10]}, on the server's clock",
        *notes,
    ]
    text = "\n  ".join(lines) + f"\nWrote {path} and {spec_path(path)}"
    show(result | {"rows": len(rows), "from": got[0], "to": got[1], "notes": notes}, text, as_json)


def _bars(archive: "Archive", frame: Timeframe, first: int, end: int, notes: list[str]) -> Any:
    from bot.market.spacing import longer_bars

    bars = archive.bars(frame, first, end)
    longer = longer_bars(bars["time"], frame)
    if longer.any():
        notes.append(
            f"{longer.sum():,} bars up to {iso(bars['time'][longer][-1])[:10]} are left out, as "
            f"they are longer than {frame}: the broker has no finer history there."
        )
    return bars[~longer]


def _new_file(name: str) -> Path:
    """An earlier file of this name may be from another broker, or have an edited spec."""
    paths = (Path("data", f"{name}_{n}.csv" if n > 1 else f"{name}.csv") for n in count(1))
    return next(path for path in paths if not path.exists())


def _period(
    since: datetime | None, until: datetime | None, now: float, days: int
) -> tuple[int, int]:
    """Read dates on the server's clock. The terminal would take a `datetime` as local time."""
    end = min(timegm(until.timetuple()) + DAY, int(now) + 1) if until else int(now) + 1
    first = timegm(since.timetuple()) if since else end - days * DAY
    if max(first, 1) >= end:
        raise InputError(
            f"That period is empty: --from must be before --to, and before {iso(now)[:10]}, "
            "the day of the terminal's last quote."
        )
    return max(first, 1), end


@contextmanager
def _archive(settings: "Settings", symbol: str) -> Iterator["Archive"]:
    from rich.console import Console

    from bot.api.terminal import connected
    from bot.broker.archive import Archive
    from bot.ops.home import Home

    # An audit of a simulated program needs the bars up to its last trade.
    books = Home(settings.home_path).simulated_books
    has_program = books.exists() and any(market.follows_expert for market in settings.markets)
    with (
        TemporaryDirectory() as folder,
        Console(stderr=True).status("Connecting") as status,
        connected(settings, books if has_program else Path(folder, "books.db")) as (
            terminal,
            broker,
        ),
    ):
        yield Archive(
            terminal,
            broker,
            symbol,
            pause=lambda: time.sleep(0 if settings.terminal.simulated else PAUSE_SECONDS),
            on_chunk=lambda n, share: status.update(f"Downloading, pass {n}: {share:.0%}"),
        )
