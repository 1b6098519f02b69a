"""`tradesieve.backtest`."""

from pathlib import Path

from bot.api import arguments
from bot.api.results import BacktestResult
from bot.api.signals_file import check_signals_file, write_signals_file
from bot.api.text import backtest_text
from bot.config.loading import load_settings
from bot.research.backtest.run import Backtest
from bot.research.backtest.trade_log import check_destination, write_events
from bot.research.inputs import check_length, load_market


def backtest(
    bars: arguments.FileOrFrame,
    *,
    symbol: str | None = None,
    settings: arguments.FileOrMapping | None = None,
    strategy: arguments.StrategyFunction | None = None,
    ticks: arguments.FileOrFrame | None = None,
    trades: arguments.FileName | None = None,
    signals: arguments.FileName | None = None,
    date_order: arguments.DayOrMonthFirst | None = None,
) -> BacktestResult:
    """Trade the bars with the filter and without it, from an empty model.

    `strategy` gives +1, -1 or 0 for each bar of a DataFrame, or columns with its own stops and
    exits. `ticks` decide the fills.
    `trades` names a file for the trade events, and `signals` one for the signals table.
    """
    rules, source = load_settings(settings, strategy), arguments.source_of(bars)
    if trades:
        check_destination(Path(trades))
    if signals:
        check_signals_file(signals, trades)
    file, data, notes = load_market(rules, source, symbol, date_order)
    check_length(source, file, data.market)
    steps, tick_notes = arguments.steps_of(ticks, file, date_order)
    run = Backtest(data._replace(steps=steps), with_events=bool(trades))
    summary, table = run.summary() | {"notes": notes + tick_notes}, run.signals()
    if trades:
        write_events(Path(trades), run)
    if signals:
        write_signals_file(signals, table)
    text = backtest_text(summary)
    return BacktestResult(summary, text, table, data.bars["time"].copy(), run.account.equity())
