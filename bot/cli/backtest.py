"""`tradesieve backtest`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from bot.cli.options import DateOrder, Json, OptionalConfig, Symbol, settings_or_defaults
from bot.cli.output import figure, model_scores

_ROWS = (
    ("trades", "trades", ","),
    ("win rate", "win_rate", ".1%"),
    ("profit factor", "profit_factor", ".2f"),
    ("mean R", "mean_r", "+.3f"),
    ("total R", "total_r", "+.1f"),
    ("return, %", "return_percent", "+.1f"),
    ("deepest drawdown, %", "max_drawdown_percent", ".1f"),
    ("undecided by bars", "undecided_share", ".1%"),
)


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
    from bot.research.backtest.run import run_filtered, run_unfiltered, summarise
    from bot.research.backtest.trade_log import check_destination, write_events
    from bot.research.course import Course
    from bot.research.inputs import history_of, read_finer, read_series

    settings = settings_or_defaults(config)
    if trades:
        check_destination(trades)
    file, market, notes = read_series(settings, bars, symbol, date_order)
    steps, fine_notes = read_finer(ticks, file, date_order)
    course = Course(history_of(bars, file, market, steps))
    filtered = run_filtered(course, detailed=trades is not None)
    result = summarise(course, filtered, run_unfiltered(course)) | {"notes": notes + fine_notes}
    if trades:
        write_events(trades, course, filtered)
    typer.echo(json.dumps(result, indent=2) if as_json else _summary(result))


def _summary(result: dict[str, Any]) -> str:
    model, runs = result["model"], (result["filtered"], result["unfiltered"])
    lines = [
        f"{result['symbol']} {result['timeframe']}: {result['bars']:,} bars, "
        f"{result['from'][:10]} to {result['to'][:10]}, {result['signals']:,} signals",
        *(f"  {note}" for note in result["notes"]),
        "",
        f"{'After costs':20}{'filtered':>12}{'unfiltered':>12}",
        *(
            f"{name:20}" + "".join(f"{figure(run[key], pattern):>12}" for run in runs)
            for name, key, pattern in _ROWS
        ),
        *_remarks(runs),
        "",
        f"Skipped   filtered: {_counts(result['skipped'])}",
        f"          unfiltered: {_counts(result['unfiltered']['skipped'])}",
        f"Model     {model['labels']:,} labels ({model['kind']}), each scored before it was known",
        f"          {model_scores(model)}",
        "",
        "One backtest cannot tell skill from luck; 'tradesieve walkforward' tests that.",
    ]
    return "\n".join(lines)


def _remarks(runs: tuple[dict[str, Any], ...]) -> Iterator[str]:
    if any(run["undecided_share"] for run in runs):
        yield "An undecided trade met its stop and target in one bar, and counts as a loss."
    for name, run in zip(("filtered", "unfiltered"), runs, strict=True):
        if run["stop_outs"]:
            yield f"The broker closed {run['stop_outs']:,} {name} trades for want of margin."


def _counts(skipped: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in skipped.items()) or "none"
