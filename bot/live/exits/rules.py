"""The rules that a trade began with: their stored source, and what they say on recent bars."""

import numpy as np

from bot.config.market import Market
from bot.journal.journal import Journal
from bot.market.bars import Bars
from bot.strategy.columns import Table
from bot.strategy.functions import Code
from bot.strategy.imports import Module


def keep_source(journal: Journal, market: Market) -> None:
    """Store the text of a function that open trades need, as its file may change or go."""
    code = market.signal.function
    if market.exits_follow_strategy and code and code.source is not None:
        files = [Module("", code.path, code.source), *code.modules]
        if journal.sources(market.model_id) != files:
            journal.set_sources(market.model_id, files)


def stored_market(journal: Journal, model: str) -> Market:
    """Return a model's settings, with a function that runs from the text that was stored."""
    market = journal.starts(model)[-1].market
    if not ((code := market.signal.function) and (files := journal.sources(model))):
        return market
    main, *modules = files
    kept = Code(code.file, code.name, code.digest, main.path, main.source, modules=tuple(modules))
    return market.changed(signal=market.signal.model_copy(update={"function": kept}))


def recent_table(market: Market, bars: Bars, first: int) -> Table:
    """Return what the strategy says from bar `first` on, if open trades follow it.

    Raises `FunctionError`. It passes the bars that the search for a signal does, unless it needs
    older ones, so that one call of the function serves both.
    """
    strategy, count = market.strategy, len(bars) - first
    if not market.exits_follow_strategy or len(bars) <= strategy.warm_up:
        return {}
    recent = bars[-max(strategy.window, strategy.warm_up + count) :]
    table = strategy.table(recent, len(recent) - count)
    is_warm = np.arange(len(recent))[-count:] >= strategy.warm_up  # false only if bars are lacking
    return {name: np.where(is_warm, values[-count:], np.nan) for name, values in table.items()}
