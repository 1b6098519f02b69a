"""`tradesieve.audit`."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from bot.api import arguments
from bot.api.arguments import FileOrFrame
from bot.api.audit_text import audit_text
from bot.api.results import SignalsResult
from bot.api.signals_file import check_signals_file, write_signals_file
from bot.config.loading import load_settings
from bot.config.settings import Settings
from bot.errors import InputError
from bot.evaluation.verdict import count_tried
from bot.files.bars import BarFile
from bot.files.deals.history_file import HistoryFile
from bot.files.deals.reading import check_count, read_history
from bot.files.deals.trades import group_deals
from bot.files.table import Source
from bot.report.page import check_destination, write_page
from bot.research import inputs
from bot.research.audit import selection, steps, text
from bot.research.audit.advice import Follow, advise, cautions
from bot.research.audit.basket import audit_basket
from bot.research.audit.following import following, program_in
from bot.research.audit.risk import AccountRisk, account_risk
from bot.research.audit.run import audit as audit_trades
from bot.research.signals_table import joined_tables

TERMINAL = "terminal"
_SETTINGS_FILE = "follow.yaml"


def audit(
    trades: arguments.FileName,
    bars: FileOrFrame | Sequence[FileOrFrame] | Mapping[str, FileOrFrame],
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
    """Judge whether another program's trades make money, and whether to follow it with the filter.

    `trades` is a report or list of trades, or "terminal" for the account's own history. Several
    symbols' bars are a list, or a mapping from symbol to bars, and are also judged as a basket.
    `shift` is the hours to add to the trades' times, and `tried` counts earlier runs. `out` names
    a file for an HTML report, and `signals` one for the signals table.
    """
    if not isinstance(trades, str | PathLike):
        raise InputError("Give the trades as the path of a report, or the word 'terminal'.")
    report, given = Path(trades), arguments.markets_of(bars, symbol)
    sources = [arguments.source_of(each) for _, each in given]
    tried, shift = arguments.whole_number("tried", tried, 0, 10**9), arguments.checked_shift(shift)
    _check_outputs(report, out, signals)
    rules, is_account = load_settings(settings), str(report) == TERMINAL
    files = [
        inputs.read_bar_file(s, own, date_order) for s, (own, _) in zip(sources, given, strict=True)
    ]
    if is_account:
        history = _from_terminal(rules)
    else:
        history = read_history(report, inputs.date_order_of(date_order), files[0].symbol)
    grouped = group_deals(history.deals, files[0].lot_value)
    own = selection.of_magic(grouped, magic)
    names = selection.match_symbols(own, [file.symbol for file in files], bool(given[0][0]))
    others = selection.other_symbols(own, names)
    notes = [*history.notes, *text.other_symbols_note(others)]
    notes += [
        f"The history has no trades on {f.symbol}."
        for f, n in zip(files, names, strict=True)
        if not n
    ]
    counts = count_tried(len([*filter(None, names)]), 1, tried)
    title = f"{report.stem}{'' if magic is None else f' magic {magic}'}"

    audits, followed = [], []
    for source, file, name, (its_symbol, _) in zip(sources, files, names, given, strict=True):
        if not name:
            continue
        listed, chosen = program_in(rules, grouped, own, name, file)
        market, ignored = following(listed, file.symbol, chosen)
        unchecked = inputs.check_functions(market, file.bars)[1]
        audits.append(
            found := audit_trades(market, chosen.trades, file, history, shift, counts.market)
        )
        result, where = found.study.result, inputs.name_of(source)
        result["history"] |= {"source": str(report), "all_deals_profit": grouped.net_profit}
        said = [*text.history_notes(result["history"]), *found.copied.notes, *chosen.notes, *notes]
        said += [f"{Path(where).name}: {note}" for note in file.notes if text.matters(note)]
        result |= {
            "name": title if len(files) == 1 else f"{title} {file.symbol}",
            "file": where,
            "notes": [*said, *ignored, *unchecked],
        }
        options = {
            "symbol": its_symbol,
            "magic": magic,
            "shift": shift or None,
            "date-order": date_order,
        }
        training = [] if is_account else _training(report, source, file, options)
        known = listed.signal.magic if listed.follows_expert else None
        number = chosen.magic if is_account or selection.has_magic_numbers(grouped) else known
        followed.append(steps.Followed(market, chosen.symbol, number, training))

    summary: dict[str, Any] = {"markets": [each.study.result for each in audits]}
    risk: AccountRisk = audits[0].risk
    if len(audits) > 1:
        risk = account_risk([each.risk for each in audits], history)
        basket = audit_basket(audits, risk, counts.basket)
        basket["name"] = f"{title}, {len(audits)} markets together"
        summary |= {"basket": basket, "baskets": [basket]}
        magics = {each.market.symbol: each.copied.trades[0].entry.magic for each in audits}
        for each in audits:
            each.study.result["hidden_risk"] = each.risk.own_lines
            each.study.result["notes"] += text.magic_numbers_note(magics)
    for result in (*summary["markets"], *summary.get("baskets", ())):
        result["history"]["mismatches"] = history.mismatches
    summary |= {"other_symbols": others} | _what_to_do(summary, followed, rules, settings)
    table = joined_tables([each.signals for each in audits])
    if out:
        from bot.report.audit import audit_page

        write_page(Path(out), audit_page(summary, audits, risk))
    if signals:
        write_signals_file(signals, table)
    return SignalsResult(summary, audit_text(summary), table)


def _check_outputs(
    report: Path, out: arguments.FileName | None, signals: arguments.FileName | None
) -> None:
    if out:
        if Path(out).exists() and report.exists() and report.samefile(out):
            raise InputError(f"--out {out} is the report to be read. Give another name.")
        check_destination(Path(out))
    if signals:
        check_signals_file(signals, out)


def _training(report: Path, source: Source, file: BarFile, options: dict[str, Any]) -> list[str]:
    """Return the arguments with which `train` learns the same trades."""
    bars = source if isinstance(source, Path) else Path(f"{file.symbol}_{file.timeframe}.csv")
    paths = [f"./{path}" if str(path).startswith("-") else str(path) for path in (report, bars)]
    return [*paths, *(f"--{name}={value}" for name, value in options.items() if value is not None)]


def _what_to_do(
    summary: dict[str, Any],
    followed: Sequence[steps.Followed],
    rules: Settings,
    settings: arguments.FileOrMapping | None,
) -> dict[str, Any]:
    """Return the advice with its settings and commands, and give each market its own settings."""
    results, simulated = summary["markets"], rules.terminal.simulated
    follow, words, places = advise(summary.get("basket", results[0]), results)
    for place, result in enumerate(results):
        own = steps.settings_file([followed[place]], follow, simulated)
        result["settings"] = own if place in places else None
    markets, config = [followed[place] for place in places], Path(_SETTINGS_FILE)
    chosen = [results[place] for place in places]
    besides = cautions(follow, chosen, [each.market for each in markets])
    advice = {"recommendation": "\n".join([words, *besides]), "follow": follow}
    if follow is Follow.NO:
        return advice | dict.fromkeys(("settings", "settings_file", "commands"))
    if isinstance(settings, str | PathLike) and any(m.market.strategy.functions for m in markets):
        config = Path(settings).with_name(_SETTINGS_FILE)  # functions are found from its folder
    return advice | {
        "settings": steps.settings_file(markets, follow, simulated),
        "settings_file": str(config),
        "commands": steps.commands(markets, follow, str(config)),
    }


def _from_terminal(settings: Settings) -> HistoryFile:
    """Read the account's whole history. Nothing is sent."""
    from bot.api.terminal import connected
    from bot.ops.home import Home

    simulated, books = settings.terminal.simulated, Home(settings.home_path).simulated_books
    if simulated and not books.exists():
        raise InputError("The simulated account has no trades yet. Start 'tradesieve run'.")
    with connected(settings, books) as (_, broker):
        broker.account()
        deals = broker.deals_with_levels(0)
    check_count(len(deals), "The terminal")
    return HistoryFile(deals, ["These trades are simulated."] * simulated)
