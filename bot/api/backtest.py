"""`tradesieve.backtest`."""

from pathlib import Path

from bot.api.arguments import (
    DayOrMonthFirst,
    FileName,
    FileOrFrame,
    FileOrMapping,
    StrategyFunction,
    settings_of,
    source_of,
)
from bot.api.results import Result
from bot.api.text import backtest_text
from bot.research.backtest.run import Backtest
from bot.research.backtest.trade_log import check_destination, write_events
from bot.research.inputs import history_of, read_finer, read_series


def backtest(
    bars: FileOrFrame,
    *,
    symbol: str | None = None,
    settings: FileOrMapping | None = None,
    strategy: StrategyFunction | None = None,
    ticks: FileOrFrame | None = None,
    trades: FileName | None = None,
    date_order: DayOrMonthFirst | None = None,
) -> Result:
    """Trade the bars with the filter and without it, from an empty model.

    `strategy` gives +1, -1 or 0 for each bar of a DataFrame, and `ticks` decide the fills.
    `trades` names a file for the trade events.
    """
    rules, source = settings_of(settings, strategy), source_of(bars)
    if trades:
        check_destination(Path(trades))
    file, market, notes = read_series(rules, source, symbol, date_order)
    steps, tick_notes = read_finer(None if ticks is None else source_of(ticks), file, date_order)
    run = Backtest(history_of(source, file, market, steps), with_events=bool(trades))
    summary = run.summary() | {"notes": notes + tick_notes}
    if trades:
        write_events(Path(trades), run)
    return Result(summary, backtest_text(summary))
