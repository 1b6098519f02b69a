"""A user's bar file, with the settings that apply to it and all that had to be assumed."""

from pathlib import Path

import numpy as np
from pydantic import ValidationError

from bot.config.market import Market, Rules
from bot.config.settings import Settings
from bot.decision.planning import Terms
from bot.errors import InputError
from bot.market.bars import Bars
from bot.market.files import BarFile, DateOrder, read_bars
from bot.research.course import History
from bot.research.finer import read_steps
from bot.strategy.fine import Steps
from bot.strategy.functions import Function
from bot.strategy.trust import check


def read_file(path: Path, symbol: str | None, date_order: str | None) -> BarFile:
    file = read_bars(path, symbol, DateOrder(date_order) if date_order else None)
    try:
        Market(symbol=file.symbol, timeframe=file.timeframe)
    except ValidationError:
        raise InputError(
            f"{path}: {file.symbol!r:.60} cannot be its symbol. Give one with --symbol."
        ) from None
    return file


def read_series(
    settings: Settings, path: Path, symbol: str | None, date_order: str | None
) -> tuple[BarFile, Market, list[str]]:
    file = read_file(path, symbol, date_order)
    market = settings.market(file.symbol, file.timeframe)
    return file, market, assumptions(settings, file, market) + vet(market, file.bars)


def read_finer(
    path: Path | None, file: BarFile, date_order: str | None
) -> tuple[Steps | None, list[str]]:
    if path is None:
        return None, []
    return read_steps(path, file, DateOrder(date_order) if date_order else None)


def history_of(path: Path, file: BarFile, market: Market, steps: Steps | None = None) -> History:
    if len(file.bars) < (least := market.strategy.warm_up + 2):
        raise InputError(
            f"{path}: {len(file.bars):,} bars are too few, as the first {least - 2:,} only warm "
            "the indicators up. Export a longer period."
        )
    terms = Terms(file.spec, file.lot_value, market.costs.commission_per_lot or 0.0)
    return History(market, terms, file.bars, steps)


def vet(market: Market, bars: Bars, vetted: dict[Function, list[str]] | None = None) -> list[str]:
    """Refuse functions that cannot be trusted on `bars`, and note where they have no value.

    `vetted` remembers those already checked on the same bars.
    """
    vetted, functions = {} if vetted is None else vetted, market.strategy.functions
    for function in functions:
        if function not in vetted:
            check(function, bars)
            gaps = int(np.isnan(function(bars)[market.strategy.warm_up :]).sum())
            note = f"{function} returns NaN on {gaps:,} bars, which therefore give no signal."
            vetted[function] = [note] if gaps else []
    return [note for function in functions for note in vetted[function]]


def assumptions(settings: Settings, file: BarFile, market: Market) -> list[str]:
    notes, costs = list(file.notes), market.costs
    if settings.market(file.symbol, file.timeframe) not in settings.markets and (
        own := [listed.name for listed in settings.markets if _overrides(listed, settings)]
    ):
        notes.append(
            f"'markets' does not list {market.name}, so the settings of {', '.join(own)} are not "
            "used. If this is one of them, give --symbol."
        )
    if costs.spread_points is None and file.bars["spread"].any() and not file.synthetic:
        notes.append("MT5 records each bar's lowest spread, so real trades pay more.")
    if costs.spread_points is None and not file.bars["spread"].all():
        notes.append("A bar with no spread is charged one basis point of its price.")
    unknown = ["commission"] if costs.commission_per_lot is None else []
    if file.spec_assumed and costs.swap_points is None:
        unknown.append("swap")
    if unknown:
        notes.append(f"No {' or '.join(unknown)} is charged: set 'costs' to your broker's.")
    return notes


def _overrides(market: Market, settings: Settings) -> bool:
    sections = set(Rules.model_fields)
    return market.model_dump(include=sections) != settings.model_dump(include=sections)
