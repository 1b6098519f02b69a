"""`tradesieve demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.api.text import figure, model_scores
from bot.cli.options import Balance, DateOrder, Json, Limits, OptionalConfig, Symbol, config_file
from bot.cli.output import show
from bot.cli.report import PAGE, write_report
from bot.errors import InputError

if TYPE_CHECKING:
    from bot.config.settings import Settings
    from bot.files.bars import BarFile
    from bot.research.market_data import MarketData

OUTPUT = Path("demo-output")
GENERATED_BARS = 16_000
GENERATED_SYMBOL = "SYNTHETIC"


def demo(
    bars: Annotated[
        Path | None, typer.Argument(help="A bar file. Default: a generated, synthetic market.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Folder for its report, logs and state.")] = OUTPUT,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**32 - 1, help="Seed of the generated market.")
    ] = None,
    edge: Annotated[
        float | None, typer.Option(min=0, max=10, help="Strength of its edge; 0 for none.")
    ] = None,
    balance: Balance = 10_000,
    limits: Limits = False,
    symbol: Symbol = None,
    date_order: DateOrder = None,
    config: OptionalConfig = None,
    as_json: Json = False,
) -> None:
    """Run the service on the simulated terminal, at full speed."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    from bot.api.arguments import checked_balance
    from bot.cli.demo_run import run_demo
    from bot.config.loading import load_settings
    from bot.ops.home import Home
    from bot.report.page import check_replaceable
    from bot.report.snapshot import read_snapshot
    from bot.research.backtest.joining import zone_of
    from bot.research.backtest.timeline import AccountRules
    from bot.research.inputs import load_market

    check_replaceable(page := out / PAGE)
    settings, balance = load_settings(config_file(config)), checked_balance(balance)
    if bars is None:
        file, data, notes = _generated(settings, seed, edge)
    elif seed is not None or edge is not None:
        raise InputError("--seed and --edge are for the generated market, not for a bar file.")
    else:
        file, data, notes = load_market(settings, bars, symbol, date_order)
    if data.market.follows_expert:
        raise InputError(
            "These settings follow an Expert Advisor (signal.kind: expert), and the demo has none "
            "to follow.\nTo watch a made-up one, set terminal.simulated: true and another home, "
            "and use 'tradesieve run'. To test yours, use 'tradesieve audit TRADES BARS'."
        )
    zone, zone_notes = zone_of(settings, [file], [data])
    rules = AccountRules(balance, settings.limits, limits, zone=zone)
    with Progress(console=Console(stderr=True), refresh_per_second=4) as bar:
        task = bar.add_task(escape(f"Trading {data.market.name}"), total=len(data.bars))
        result = run_demo(
            settings, data, file.synthetic, out.resolve(), lambda: bar.advance(task), rules
        )
    result |= {"notes": notes + zone_notes, "report": str(page)}
    verdict = write_report(read_snapshot(Home(out)), page)
    ending = f"{verdict}\nWrote {page}; logs, weights and journal are beside it."
    show(result, f"{_summary(result)}\n\n{ending}", as_json)


def _generated(
    settings: "Settings", seed: int | None, edge: float | None
) -> tuple["BarFile", "MarketData", list[str]]:
    from bot.files.bars import BarFile
    from bot.market.timeframes import Timeframe
    from bot.research.inputs import check_functions, market_data
    from bot.sim.generated import Edge, generate, generated_spec, weekday_times

    seed = settings.simulation.seed if seed is None else seed
    edge = settings.simulation.edge if edge is None else edge
    market, spec = settings.market(GENERATED_SYMBOL, Timeframe.H1), generated_spec(GENERATED_SYMBOL)
    times = weekday_times(market.timeframe, 0, GENERATED_BARS)
    bars = generate(times, seed, Edge(edge, changes_at=GENERATED_BARS // 2))
    planted = (
        "an edge planted in volume_ratio and body; body's reverses half-way" if edge else "no edge"
    )
    market, own_notes = check_functions(market, bars)
    notes = [
        f"Synthetic prices (seed {seed}) with {planted}.",
        "They say nothing of a real market.",
        *own_notes,
    ]
    file = BarFile(bars, spec.name, market.timeframe, spec, False, spec.contract_size, (), True)
    return file, market_data(file, market), notes


def _summary(result: dict[str, Any]) -> str:
    from bot.api.backtest_text import exit_counts, wrapped
    from bot.research.backtest.limits_text import limit_remarks
    from bot.research.backtest.text import title

    traded, refused, model = result["filtered"], result["refused"], result["model"]
    others = [f"{n:,} {why}" for why, n in result["skipped"].items() if why != "below_threshold"]
    weights = sorted(model["weights"].items(), key=lambda item: -abs(item[1]))
    lines = [
        title(result, " on the simulated terminal"),
        *(f"  {note}" for note in result["notes"]),
        "",
        f"Traded    {_trades(traded)}",
        f"          profit factor {figure(traded['profit_factor'], '.2f')} (in R), "
        f"deepest drawdown {traded['max_drawdown_percent']:.1f}%",
        f"Exits     {exit_counts(traded)}",
        f"Refused   {_trades(refused)}{', had they been traded' if refused['trades'] else ''}",
        f"Skipped   {', '.join(others) or 'none'}",
        *wrapped(limit_remarks(result)),
        "",
        f"Learned   {model['labels']:,} labels ({model['kind']}), each scored before it was known",
        f"          {model_scores(model)}",
        f"          weights {', '.join(f'{name} {value:+z.2f}' for name, value in weights[:3])}",
    ]
    return "\n".join(lines)


def _trades(score: dict[str, Any]) -> str:
    if not score["trades"]:
        return "none"
    return (
        f"{score['trades']:,}: won {score['win_rate']:.1%}, "
        f"{score['mean_r']:+z.2f} R each, {score['total_r']:+z.1f} R in all"
    )
