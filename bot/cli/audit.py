"""`tradesieve audit`."""

import json
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.options import (
    DateOrder,
    Json,
    OptionalConfig,
    Page,
    Symbol,
    Tried,
    settings_or_defaults,
)
from bot.errors import InputError

if TYPE_CHECKING:
    from bot.config.settings import Settings
    from bot.market.account import Deal

TERMINAL = "terminal"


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
    from bot import files
    from bot.cli.walkforward import summary
    from bot.config.market import Market
    from bot.files.deals import group_deals, read_deals
    from bot.research.audit import notes as audit_wording
    from bot.research.audit import selection as audit_scope
    from bot.research.audit.run import audit as audit_trades
    from bot.research.inputs import history_of, read_file, vet

    if not abs(shift) <= 24:
        raise InputError(f"--shift {shift:g}: give hours from -24 to 24.")
    if out:
        _check_out(out, trades)
    settings, file = settings_or_defaults(config), read_file(bars, symbol, date_order)
    # The trades stand in for the signal.
    rules = settings.market(file.symbol, file.timeframe).model_dump(exclude={"signal"})
    market = history_of(bars, file, Market.model_validate(rules)).market
    if str(trades) == TERMINAL:
        deals = _from_terminal(settings)
        notes = ["These trades are simulated."] * settings.terminal.simulated
    else:
        deals, notes = read_deals(trades, files.DateOrder(date_order) if date_order else None)
    history = group_deals(deals, file.lot_value)
    chosen, scope = audit_scope.choose(history, symbol or file.symbol, magic, bool(symbol))
    notes += vet(market, file.bars)
    found = audit_trades(market, chosen, file, shift, tried + 1)
    result = found.result
    result["history"] |= {"source": str(trades), "all_deals_profit": history.net_profit}
    result |= {
        "name": f"{trades.stem}{'' if magic is None else f' magic {magic}'}",
        "file": str(bars),
        "notes": [
            *audit_wording.notes(result["history"]),
            *scope,
            *notes,
            *(f"{bars.name}: {note}" for note in file.notes if audit_wording.matters(note)),
        ],
        "settings": audit_wording.settings_used(market),
    }
    unit = audit_wording.unit(market)
    if as_json:
        typer.echo(json.dumps({"markets": [result]}, indent=2, allow_nan=False))
    else:
        typer.echo(summary(f"{audit_wording.METHOD} R is {unit}.", [result]))
    if out:
        from bot.report.page import write_page
        from bot.report.walkforward import study_page

        write_page(out, study_page("Audit", audit_wording.METHOD, [found], unit))
        typer.echo(f"Wrote {out}", err=True)


def _check_out(out: Path, trades: Path) -> None:
    from bot.report.page import check_destination

    if out.exists() and trades.exists() and out.samefile(trades):
        raise InputError(f"--out {out} is the report to be read. Give another name.")
    check_destination(out)


def _from_terminal(settings: "Settings") -> list["Deal"]:
    """Read the account's whole history. Nothing is sent."""
    from bot.cli.wiring import broker_for, import_terminal
    from bot.files.deals.reading import check_count
    from bot.ops.home import Home
    from bot.sim.worlds import GeneratedWorld

    with ExitStack() as stack:
        if not settings.terminal.simulated:
            terminal = import_terminal()
        elif (books := Home(settings.home_path).simulated_books).exists():
            terminal = stack.enter_context(closing(GeneratedWorld(settings, books))).terminal
        else:
            raise InputError("The simulated account has no trades yet. Start 'tradesieve run'.")
        broker = broker_for(settings, terminal)
        broker.connect()
        stack.callback(broker.disconnect)
        broker.account()
        deals = broker.deals_since(0)
    check_count(len(deals), "The terminal")
    return deals
