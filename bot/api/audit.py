"""`tradesieve.audit`."""

from os import PathLike
from pathlib import Path
from typing import Any

from bot.api import arguments
from bot.api.results import SignalsResult
from bot.api.signals_file import check_signals_file, write_signals_file
from bot.api.study_text import study_text
from bot.config.loading import load_settings
from bot.config.market import Market
from bot.config.settings import Settings
from bot.errors import InputError
from bot.files.deals.reading import check_count, read_history
from bot.files.deals.trades import group_deals
from bot.market.account import Deal
from bot.report.page import check_destination, write_page
from bot.research import inputs
from bot.research.audit import notes as wording
from bot.research.audit.run import audit as audit_trades
from bot.research.audit.selection import choose
from bot.research.walkforward.recommendation import recommendation


def audit(
    trades: arguments.FileName,
    bars: arguments.FileOrFrame,
    *,
    symbol: str | None = None,
    settings: arguments.FileOrMapping | None = None,
    magic: int | None = None,
    shift: float = 0.0,
    tried: int = 0,
    out: arguments.FileName | None = None,
    signals: arguments.FileName | None = None,
    date_order: arguments.DayOrMonthFirst | None = None,
) -> SignalsResult:
    """Judge whether another program's trades make money, and whether the filter would help.

    `trades` is an MT5 report, or "terminal" for the account's own history. `shift` is the hours to
    add to their times, and `tried` counts earlier runs. `out` names a file for an HTML report, and
    `signals` one for the signals table.
    """
    if not isinstance(trades, str | PathLike):
        raise InputError("Give the trades as the path of an MT5 report, or the word 'terminal'.")
    report, source = Path(trades), arguments.source_of(bars)
    tried = arguments.whole_number("tried", tried, 0, 10**9)
    if not (isinstance(shift, int | float) and abs(shift) <= 24):
        raise InputError(f"--shift {shift}: give hours from -24 to 24.")
    if out:
        if Path(out).exists() and report.exists() and report.samefile(out):
            raise InputError(f"--out {out} is the report to be read. Give another name.")
        check_destination(Path(out))
    if signals:
        check_signals_file(signals, out)
    rules, file = load_settings(settings), inputs.read_bar_file(source, symbol, date_order)
    # The trades stand in for the signal and its exits.
    market = rules.market(file.symbol, file.timeframe)
    unsignalled = market.model_dump(
        exclude={"signal": True, "risk": {"target_atr", "news", *market.risk.exits}}
    )
    market = inputs.market_data(file, Market.model_validate(unsignalled)).market
    inputs.check_length(source, file, market)
    if str(report) == "terminal":
        deals, notes = _from_terminal(rules)
    else:
        deals, notes, _ = read_history(report, inputs.date_order_of(date_order), file.symbol)
    history = group_deals(deals, file.lot_value)
    chosen, scope = choose(history, symbol or file.symbol, magic, bool(symbol))
    notes += inputs.check_functions(market, file.bars)[1]
    found = audit_trades(market, chosen, file, shift, tried + 1)
    study, table = found.study, found.signals
    result, where, unit = study.result, inputs.name_of(source), wording.unit(market)
    notes += [f"{Path(where).name}: {note}" for note in file.notes if wording.matters(note)]
    result["history"] |= {"source": str(report), "all_deals_profit": history.net_profit}
    result |= {
        "name": f"{report.stem}{'' if magic is None else f' magic {magic}'}",
        "file": where,
        "notes": [*wording.notes(result["history"]), *scope, *notes],
        "settings": wording.settings_used(market),
    }
    summary: dict[str, Any] = {"markets": [result]}
    summary["recommendation"] = recommendation(summary)
    if out:
        from bot.report.walkforward import audit_page

        write_page(Path(out), audit_page(summary, found, file, unit))
    if signals:
        write_signals_file(signals, table)
    text = study_text(f"R is {unit}. {wording.METHOD}", summary)
    return SignalsResult(summary, text, table)


def _from_terminal(settings: Settings) -> tuple[list[Deal], list[str]]:
    """Read the account's whole history. Nothing is sent."""
    from bot.api.terminal import connected
    from bot.ops.home import Home

    simulated, books = settings.terminal.simulated, Home(settings.home_path).simulated_books
    if simulated and not books.exists():
        raise InputError("The simulated account has no trades yet. Start 'tradesieve run'.")
    with connected(settings, books) as (_, broker):
        broker.account()
        deals = broker.deals_since(0)
    check_count(len(deals), "The terminal")
    return deals, ["These trades are simulated."] * simulated
