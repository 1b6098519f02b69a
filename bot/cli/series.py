"""A user's bar file, with the settings that apply to it and all that had to be assumed."""

from pathlib import Path

from bot.config.market import Market
from bot.config.settings import Settings
from bot.decision.planning import Terms
from bot.errors import InputError
from bot.market.files import BarFile, DateOrder, read_bars
from bot.research.course import History
from bot.research.finer import read_steps


def read_series(
    settings: Settings, path: Path, symbol: str | None, date_order: str | None
) -> tuple[BarFile, Market, list[str]]:
    file = read_bars(path, symbol, DateOrder(date_order) if date_order else None)
    market = settings.market(file.symbol, file.timeframe)
    return file, market, assumptions(file, market)


def read_history(
    settings: Settings,
    path: Path,
    symbol: str | None,
    date_order: str | None,
    ticks: Path | None = None,
) -> tuple[History, list[str]]:
    file, market, notes = read_series(settings, path, symbol, date_order)
    order = DateOrder(date_order) if date_order else None
    steps = read_steps(ticks, file, order, notes) if ticks else None
    return history_of(path, file, market)._replace(steps=steps), notes


def history_of(path: Path, file: BarFile, market: Market) -> History:
    if len(file.bars) < (least := market.strategy.warm_up + 2):
        raise InputError(
            f"{path}: {len(file.bars):,} bars are too few, as the first {least - 2:,} only warm "
            "the indicators up. Export a longer period."
        )
    terms = Terms(file.spec, file.lot_value, market.costs.commission_per_lot or 0.0)
    return History(market, terms, file.bars)


def assumptions(file: BarFile, market: Market) -> list[str]:
    notes, costs = list(file.notes), market.costs
    if costs.spread_points is None and not file.bars["spread"].all():
        notes.append("A bar with no spread is charged one basis point of its price.")
    unknown = ["commission"] if costs.commission_per_lot is None else []
    if file.spec_assumed and costs.swap_points is None:
        unknown.append("swap")
    if unknown:
        notes.append(f"No {' or '.join(unknown)} is charged: set 'costs' to your broker's.")
    return notes
