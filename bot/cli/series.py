"""A user's bar file, with the settings that apply to it and all that had to be assumed."""

from pathlib import Path

from bot.config.market import Market
from bot.config.settings import Settings
from bot.market.files import BarFile, DateOrder, read_bars


def read_series(
    settings: Settings, path: Path, symbol: str | None, date_order: str | None
) -> tuple[BarFile, Market, list[str]]:
    file = read_bars(path, symbol, DateOrder(date_order) if date_order else None)
    market, notes = settings.market(file.symbol, file.timeframe), list(file.notes)
    unknown = ["commission"] if market.costs.commission_per_lot is None else []
    if file.spec_assumed and market.costs.swap_points is None:
        unknown.append("swap")
    if unknown:
        notes.append(f"No {' or '.join(unknown)} is charged: set 'costs' to your broker's.")
    return file, market, notes
