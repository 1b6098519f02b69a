"""Deals from a table of trades, whichever program wrote it."""

import math
from collections.abc import Hashable, Mapping, Sequence
from statistics import median

import numpy as np
from numpy.typing import NDArray

from bot.files.assumed_terms import usual_contract_size
from bot.files.deals.costs import settle_profits, split_hidden_costs
from bot.files.deals.events import join_events
from bot.files.deals.history_file import MAY_BE_MISSING
from bot.files.deals.layout import FIX
from bot.files.deals.positions import as_deals, link_parts, with_starting_balance
from bot.files.deals.stated import amount
from bot.files.deals.totals import check_summary, check_totals_rows, follow_balance
from bot.files.deals.trade_rows import TradeRow, read_rows
from bot.files.deals.trade_table import TradeTable
from bot.files.table import Table
from bot.files.times import DateOrder
from bot.market.account import Deal, DealKind

_USUALLY_LOTS = ("lots", "lot", "lotsize", "volume", "size", "closingquantity")
_TOO_MANY_LOTS = 1000
_PIP_SLACK = 0.051


def read_trade_list(
    table: Table,
    found: TradeTable,
    stated: Mapping[str, str],
    date_order: DateOrder | None,
    symbol: str,
) -> list[Deal]:
    """`symbol` is for a table with no such column."""
    rows = read_rows(table, found, date_order)
    for row in rows:
        row.symbol = row.symbol or symbol
        if row.is_closed_trade and not row.size and "close hedge" in row.comment:
            row.money_kind = DealKind.CHARGE  # MT4 books both halves of a "close by" on the other
    _face_forward(table, found, rows)
    _check_rows(table, found, rows)
    _check_totals_rows(table, found, rows)
    _drop_levels_in_pips(table, found, rows)
    rows = _without_repeats(table, rows)
    settle_profits(table, found, rows, stated)
    if found.has_events:
        trades = join_events(table, rows)
    else:
        link_parts(trades := rows, found.headings.word("size").startswith("closing"))
        _check_signs(table, trades)
        _check_for_pips(table, trades)
    _check_directions(table, trades)
    _check_sums(table, stated, rows, trades)
    _units_to_lots(table, trades, found.headings.word("size") in _USUALLY_LOTS)
    has_costs = found.headings.places.keys() & {"commission", "fee", "swap", "gross"}
    if not has_costs and not split_hidden_costs(trades):
        table.notes.append("There is no commission or swap column, so profits are taken as net.")
    elif has_costs == {"gross"} and found.profit_column == "gross":
        table.notes.append("There is no commission or swap column, so none is counted.")
    if len(accounts := {cells.get("account") for cells in found.cells} - {None, ""}) > 1:
        table.notes.append(f"The trades of {len(accounts):,} accounts are read as those of one.")
    return with_starting_balance(as_deals(trades), _starting_balance(table, stated, rows))


def _starting_balance(table: Table, stated: Mapping[str, str], rows: Sequence[TradeRow]) -> float:
    start = follow_balance(rows, "balance")[0]
    if not any(row.money_kind is DealKind.TRANSFER for row in rows):
        start = amount(stated.get("initialdeposit", "")) or start
    # An MT4 statement of a part of the account's life shows only the balance at its end.
    if start is None and "closedtradepl" in stated and (end := amount(stated.get("balance", ""))):
        end += amount(stated.get("creditfacility", "")) or 0.0  # credit is among the rows
        start = round(end - sum(row.net for row in rows), 2)
        if start > 0:
            table.notes.append(
                f"The balance is taken to start at {start:,.2f}: the stated one, less all rows."
            )
    return start or 0.0


def _marked(table: Table, places: Sequence[int]) -> NDArray[np.bool_]:
    return np.isin(np.arange(len(table.lines)), places)


def _face_forward(table: Table, found: TradeTable, rows: Sequence[TradeRow]) -> None:
    """Where one heading is on two columns, their values show which is of the opening."""
    closed, word = [row for row in rows if row.is_closed_trade], found.headings.word
    lengths = [(row.closed or 0) - row.opened for row in closed]
    if word("open_time") == word("close_time") != "" and lengths and max(lengths) < 0:
        for row in closed:
            row.opened, row.closed = row.closed or 0, row.opened
        table.notes.append("The second column of times is read as the opening.")
    moves = [row.move for row in closed if row.profit > 0]
    if word("open_price") == word("close_price") and len(moves) > 2 and max(moves) < 0:
        for row in closed:
            row.open_price, row.close_price = row.close_price, row.open_price
        table.notes.append("The second column of prices is read as the opening.")


def _check_rows(table: Table, found: TradeTable, rows: Sequence[TradeRow]) -> None:
    for row in rows:
        if cause := _fault(row, found.has_events):
            raise table.error(row.at, f"{cause}. {FIX}")


def _fault(row: TradeRow, is_event: bool) -> str | None:
    if row.closed is not None and math.isnan(row.profit):
        return "profit has no value"
    if row.money_kind:
        return None
    if not row.symbol:
        return "symbol has no value"
    if not (row.size or row.word == "closeby"):
        return "a trade needs a size above zero"
    if row.open_price <= 0:
        return f"a trade needs {'a' if is_event else 'an open'} price above zero"
    if is_event:
        return None
    if row.closed is None:
        return "close time has no value" if row.close_price and abs(row.profit) > 0 else None
    if row.close_price <= 0:
        return "a closed trade needs a close price above zero"
    return "the trade closes before it opens" if row.closed < row.opened else None


def _drop_levels_in_pips(table: Table, found: TradeTable, rows: Sequence[TradeRow]) -> None:
    """A journal may give a stop as a distance. A platform, which has ids, always gives a price."""
    if found.headings.word("ticket") in ("ticket", "order") or found.has_events:
        return
    for name in ("stop", "target"):
        ratios = [getattr(row, name) / row.open_price for row in rows if getattr(row, name)]
        if ratios and not 1 / 3 < median(ratios) < 3:
            for row in rows:
                setattr(row, name, None)
            table.notes.append(f"The {name} column holds no prices, so it is left out.")


def _without_repeats(table: Table, rows: Sequence[TradeRow]) -> list[TradeRow]:
    """Only an id shows that a row is a repeat: a program may well send two orders alike."""
    first, repeats, twins = dict[Hashable, int](), list[int](), list[int]()
    for row in rows:
        if row.word != "modify" and first.setdefault(row.cells, row.at) != row.at:
            (repeats if row.ticket or row.position else twins).append(row.at)
    table.note(left_out := _marked(table, repeats), "Repeated rows are left out")
    table.note(_marked(table, twins), "Rows with no id that repeat another are each counted")
    return [row for row in rows if not left_out[row.at]]


def _check_signs(table: Table, trades: Sequence[TradeRow]) -> None:
    """Find losses that lack their minus, as when a sheet shows them only by their colour."""
    closed = [row for row in trades if row.is_closed_trade]
    against = [row.at for row in closed if row.move < 0 < row.gain]
    if len(against) > max(len(closed) / 10, 1) and all(row.profit >= 0 for row in closed):
        raise table.error(
            against[0],
            "the price went against this trade, but no profit in the file is negative. "
            "Write each loss with a minus.",
        )
    table.note(
        _marked(table, against),
        "Trades made money though the price went against them, so a sign or a type may be wrong",
    )


def _check_for_pips(table: Table, trades: Sequence[TradeRow]) -> None:
    """A result in money grows with the size of its trade. One in pips does not."""
    moved = [row for row in trades if row.is_closed_trade and row.move]
    sizes = {row.size for row in moved if abs(row.profit) >= 1}
    if len(sizes) > 1 and len({row.symbol for row in moved}) == 1:
        for scale in (10**digits for digits in range(6)):
            if all(abs(row.move / row.size * scale - row.profit) < _PIP_SLACK for row in moved):
                raise table.error(
                    moved[0].at,
                    "the profit is the price move in pips or points, whatever the size. Add a "
                    "column of each trade's result in money, headed Net profit.",
                )


def _check_directions(table: Table, trades: Sequence[TradeRow]) -> None:
    """Columns taken the wrong way round would turn every winner into a loser."""
    moved = [row for row in trades if row.is_closed_trade and row.move and row.gain]
    against = [row for row in moved if row.move < 0 < row.gain]
    with_it = sum(row.move > 0 and row.gain > 0 for row in moved)
    if len(against) > max(with_it, 2):
        raise table.error(
            against[0].at,
            "this trade made money though the price went against it, and so did most winners. "
            "See that the type, open price and close price are under the right headings.",
        )


def _check_totals_rows(table: Table, found: TradeTable, rows: Sequence[TradeRow]) -> None:
    written = np.array([row.profit for row in rows])
    booked = written * [row.closed is not None for row in rows]
    earned = booked * [row.money_kind is not DealKind.TRANSFER for row in rows]
    after_costs = earned + [(row.swap - row.commission) * row.is_closed_trade for row in rows]
    check_totals_rows(table, found.totals, [earned, booked, written, after_costs])


def _check_sums(
    table: Table, stated: Mapping[str, str], rows: Sequence[TradeRow], trades: Sequence[TradeRow]
) -> None:
    closings = [row for row in rows if row.is_closed_trade]
    earned = [row for row in rows if row.closed and row.money_kind is not DealKind.TRANSFER]
    profits = [sum(row.net for row in some) for some in (earned, closings)]
    positions = {row.link for row in trades if row.is_closed_trade}
    check_summary(table, stated, profits, {len(closings), len(positions), len(earned)})
    table.note(
        _marked(table, follow_balance(rows, "balance")[1]),
        f"The balance does not follow from the rows, so trades or deposits {MAY_BE_MISSING}",
    )
    start, broken = follow_balance(rows, "cumulative")
    if start and abs(start) > 0.015:
        broken.append(min(closings or rows, key=lambda row: row.closed or 0).at)
    table.note(
        _marked(table, broken),
        f"The cumulative profit does not follow from the rows, so trades {MAY_BE_MISSING}",
    )


def _units_to_lots(table: Table, trades: Sequence[TradeRow], says_lots: bool) -> None:
    """A quantity may be in units or in lots. A unit earns about 1 when the price moves by 1."""
    by_symbol = dict[str, list[TradeRow]]()
    for row in trades:
        by_symbol.setdefault(row.symbol, []).append(row)
    for symbol, own in by_symbol.items():
        if says_lots and median(row.size for row in own) < _TOO_MANY_LOTS:
            continue
        values = [abs(row.gain / row.move) for row in own if row.is_closed_trade and row.move]
        if (units := usual_contract_size(symbol)) and values and median(values) < math.sqrt(units):
            for row in own:
                row.size /= units
            table.notes.append(f"Sizes of {symbol} are in units; {units:,.0f} are taken as a lot.")
