"""`tradesieve walkforward`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.options import (
    DEFAULT_CONFIG,
    DateOrder,
    Json,
    Page,
    Symbol,
    Tried,
    settings_or_defaults,
)
from bot.errors import InputError

if TYPE_CHECKING:
    from bot.research.course import MarketData
    from bot.research.walkforward.protocol import Protocol
    from bot.strategy.functions import Function

Described = tuple["MarketData", dict[str, Any]]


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
    from bot.research.parallel import cluster_map, parallel_map
    from bot.research.walkforward.protocol import Protocol
    from bot.research.walkforward.run import Job, walk_forward

    if fresh and not validate:
        raise InputError("--fresh chooses its threshold on the validation block: set --validate.")
    if ticks and len(ticks) != len(bars):
        raise InputError(f"Give --ticks once for each of the {len(bars)} bar files, in order.")
    if out:
        from bot.report.page import check_destination

        check_destination(out)
    protocol = Protocol(train, validate, fresh=fresh, forward=forward)
    runs = _runs(bars, ticks, config, vary or [], symbol, date_order, protocol)
    jobs = [Job(history, protocol, len(runs) + tried) for history, _ in runs]
    if scheduler:
        studies = cluster_map(walk_forward, jobs, "Walking forward", scheduler)
    else:
        studies = parallel_map(walk_forward, jobs, "Walking forward", workers)
    for found, (_, about) in zip(studies, runs, strict=True):
        found.result.update(about)
    results = [found.result for found in studies]
    if as_json:
        whole = {"protocol": asdict(protocol), "markets": results}
        typer.echo(json.dumps(whole, indent=2, allow_nan=False))
    else:
        typer.echo(summary(protocol.description, results))
    if out:
        from bot.report.page import write_page
        from bot.report.walkforward import study_page

        write_page(out, study_page("Walk-forward", protocol.description, studies))
        typer.echo(f"Wrote {out}", err=True)


def _runs(
    paths: list[Path],
    ticks: list[Path] | None,
    configs: list[Path] | None,
    varied: list[str],
    symbol: str | None,
    date_order: str | None,
    protocol: "Protocol",
) -> list[Described]:
    """Read everything here, so that bad input stops the run early and workers need no files."""
    from bot.research.inputs import assumptions, history_of, read_file, read_finer, vet
    from bot.research.walkforward.variants import as_yaml, variants

    settings = {str(path): settings_or_defaults(path) for path in configs or []}
    settings, runs = settings or {"": settings_or_defaults(None)}, []
    for at, path in enumerate(paths):
        file = read_file(path, symbol, date_order)
        if not protocol.folds(int(file.bars["time"][0]), int(file.bars["time"][-1])):
            raise InputError(
                f"{path}: the bars end within the {protocol.train + protocol.validate} full months "
                "of training and validation. Export a longer period, or shorten --train."
            )
        steps, fine_notes = read_finer(ticks[at] if ticks else None, file, date_order)
        vetted: dict[Function, list[str]] = {}
        for source, rules in settings.items():
            base, origin = rules.market(file.symbol, file.timeframe), Path(source or DEFAULT_CONFIG)
            for change, market in variants(base, varied, origin.parent):
                name = [path.stem, source if len(settings) > 1 else "", change]
                about = {
                    "name": " ".join(filter(None, name)),
                    "file": str(path),
                    "notes": assumptions(rules, file, market)
                    + vet(market, file.bars, vetted)
                    + fine_notes,
                    "settings": as_yaml(market),
                }
                runs.append((history_of(path, file, market, steps), about))
    return runs


def summary(method: str, results: list[dict[str, Any]]) -> str:
    """Give one market in full, and of several the verdicts and the settings of those ready."""
    from bot.research.walkforward import text as wording

    lines, alone = [method], len(results) == 1
    for result in results:
        lines += [
            "",
            f"{result['name']}: {wording.headline(result)}  ({len(result['folds'])} folds, "
            f"{result['from'][:10]} to {result['to'][:10]})",
            *(f"  {line}" for line in wording.findings(result)),
            *(f"  Note: {note}" for note in result["notes"]),
        ]
        for title, grid in wording.tables(result).items() if alone else ():
            lines += ["", title, *_aligned(grid)]
        if alone or result["verdict"] == "ready":
            lines += ["", "The verdict applies to these settings:", result["settings"].rstrip()]
    if not alone:
        lines += ["", *_aligned(wording.overview(results)), ""]
        lines += ["Each market's tables and settings are in --out FILE and --json."]
    return "\n".join(lines)


def _aligned(grid: list[list[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*grid, strict=True))
    return [
        "  ".join(["", name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in grid
    ]
