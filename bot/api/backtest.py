"""`tradesieve.backtest`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from bot.api import arguments
from bot.api.arguments import FileOrFrame
from bot.api.backtest_text import backtest_text
from bot.api.results import BacktestResult
from bot.api.signals_file import check_signals_file, write_signals_file
from bot.config.loading import load_settings
from bot.config.settings import Settings
from bot.errors import InputError
from bot.files.bars import BarFile
from bot.research.backtest.clocks import clock_notes
from bot.research.backtest.joining import acting_order, on_one_account, period_notes, zone_of
from bot.research.backtest.run import Backtest
from bot.research.backtest.summary import backtest_summary
from bot.research.backtest.timeline import BALANCE, AccountRules
from bot.research.backtest.trade_log import check_destination, write_events
from bot.research.inputs import check_length, check_own_signals, load_market, name_of
from bot.research.market_data import MarketData


def backtest(
    bars: FileOrFrame | Sequence[FileOrFrame] | Mapping[str, FileOrFrame],
    *,
    symbol: str | None = None,
    settings: arguments.FileOrMapping | None = None,
    strategy: arguments.StrategyFunction | None = None,
    balance: float = BALANCE,
    limits: bool = False,
    ticks: FileOrFrame | Sequence[FileOrFrame] | None = None,
    trades: arguments.FileName | None = None,
    signals: arguments.FileName | None = None,
    out: arguments.FileName | None = None,
    date_order: arguments.DayOrMonthFirst | None = None,
) -> BacktestResult:
    """Trade the bars on one account, with the filter and without it, from empty models.

    Several markets are a list, or a mapping from symbol to bars. `strategy` gives +1, -1 or 0 for
    each bar of a DataFrame, or columns with its own stops and exits. `limits` enforces those of
    the settings. `ticks` decide the fills, and are given once for each market.
    `trades`, `signals` and `out` name files for the trade events, the signals table and a report.
    """
    config, balance = load_settings(settings, strategy), arguments.checked_balance(balance)
    enforces_limits = arguments.yes_or_no("limits", limits)
    given = arguments.markets_of(bars, symbol)
    finer = arguments.ticks_for(len(given), ticks)
    if trades:
        check_destination(Path(trades))
    if signals:
        check_signals_file(signals, trades)
    if out:
        from bot.report import page  # slow to import

        if Path(out).resolve() in [Path(other).resolve() for other in (trades, signals) if other]:
            raise InputError(f"{out} is named for two outputs. Give --out another name.")
        page.check_destination(Path(out))
    pairs = zip(given, finer, strict=True)
    read = [_read(config, *each, own, date_order, len(given)) for each, own in pairs]
    order = acting_order(config, [each.data for each in read], [each.name for each in read])
    _, files, datas, market_notes = zip(*(read[number] for number in order), strict=True)
    joined, terms_notes = on_one_account(files, datas)
    zone, zone_notes = zone_of(config, files, datas)
    rules = AccountRules(balance, config.limits, enforces_limits, config.challenge, zone)

    run = Backtest(*joined, rules=rules, with_events=bool(trades), explained=bool(out))
    notes = clock_notes(files) + period_notes(datas) + terms_notes + zone_notes
    summary = backtest_summary(run, notes, market_notes)
    table = run.signals()
    if trades:
        write_events(Path(trades), run)
    if signals:
        write_signals_file(signals, table)
    if out:
        from bot.report.backtest import backtest_page

        page.write_page(Path(out), backtest_page(run, summary))
    return BacktestResult(summary, backtest_text(summary), table, run.filtered.daily)


class _Input(NamedTuple):
    name: str
    file: BarFile
    data: MarketData
    notes: list[str]


def _read(
    settings: Settings,
    symbol: str | None,
    bars: FileOrFrame,
    ticks: FileOrFrame | None,
    date_order: str | None,
    files: int,
) -> _Input:
    source = arguments.source_of(bars)
    file, data, notes = load_market(settings, source, symbol, date_order, files=files)
    check_own_signals(data.market)
    check_length(source, file, data.market)
    steps, tick_notes = arguments.steps_of(ticks, file, date_order)
    return _Input(name_of(source), file, data._replace(steps=steps), notes + tick_notes)
