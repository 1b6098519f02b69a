"""A file of trades, in any layout that is known, as deals."""

from collections.abc import Mapping
from pathlib import Path

from bot.errors import InputError
from bot.files.deals.deals_table import read_deals_table
from bot.files.deals.history_file import HistoryFile
from bot.files.deals.layout import DealCells, find_table
from bot.files.deals.stated import labelled_cells, stated_drawdowns, stated_symbol, tester_figures
from bot.files.deals.trade_list import read_trade_list
from bot.files.deals.trade_table import TradeTable, find_trades, missing_columns
from bot.files.sheets import Row, is_workbook, read_sheets
from bot.files.table import Table
from bot.files.times import DateOrder

MOST_DEALS = 100_000


def read_history(path: Path, date_order: DateOrder | None = None, symbol: str = "") -> HistoryFile:
    """Read a file of trades. `symbol` names those of a file that names no symbol at all."""
    table = Table(str(path), unit="row" if is_workbook(path) else "line")
    found, sheet = _find(table, path)
    stated = labelled_cells(sheet)
    if isinstance(found, DealCells):
        check_count(len(table.lines), table.source)
        symbol = "" if "symbol" in found.columns else _only_symbol(table, stated, symbol)
        deals = read_deals_table(table, found, sheet, stated, date_order, symbol)
    else:
        check_count(sum(row.get("side") != "modify" for row in found.cells), table.source)
        symbol = "" if "symbol" in found.headings.places else _only_symbol(table, stated, symbol)
        if found.has_events and "totalnetprofit" not in stated:
            stated |= tester_figures(sheet)
        deals = read_trade_list(table, found, stated, date_order, symbol)
        check_count(len(deals), table.source)
    return HistoryFile(deals, table.notes, stated_drawdowns(stated))


def check_count(count: int, source: str) -> None:
    if count > MOST_DEALS:
        raise InputError(
            f"{source}: {count:,} deals are over the limit of {MOST_DEALS:,}. "
            "Save a report of a shorter period."
        )


def _find(table: Table, path: Path) -> tuple[DealCells | TradeTable, list[Row]]:
    """Take a Deals table if there is one, as it shows most, and else a table of trades."""
    sheets = []
    for sheet in read_sheets(path):
        if (deals := find_table(table, sheet)) and deals.columns:
            return deals, sheet
        if not is_workbook(path) and (trades := find_trades(table, sheet)):
            return trades, sheet
        sheets.append(sheet)
    found = [(trades, sheet) for sheet in sheets if (trades := find_trades(table, sheet))]
    if len(found) > 1:
        raise InputError(f"{path}: {len(found)} sheets hold trades. Save one as its own file.")
    if found:
        return found[0]
    raise next(filter(None, (missing_columns(table, sheet) for sheet in sheets)), None) or (
        InputError(
            f"{path}: found no trades. Give a report or statement as .xlsx, .html or .csv, or a "
            "table headed Open time, Close time, Type, Size, Open price, Close price and Profit."
        )
    )


def _only_symbol(table: Table, stated: Mapping[str, str], given: str) -> str:
    """Name the trades of a table that has no column of symbols."""
    if own := stated_symbol(stated):
        return own
    if not given:
        raise InputError(f"{table.source}: no symbol column. Add one, or name it with --symbol.")
    table.notes.append(f"The history names no symbol, so its trades are taken to be on {given}.")
    return given
