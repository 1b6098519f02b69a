"""The figures that a report states about itself, each after its label."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from bot.files.deals.headings import plain
from bot.files.deals.history_file import StatedDrawdown
from bot.files.numbers import amounts_decimal_mark, number, without_unit
from bot.files.sheets import Row

_DRAWDOWNS = {
    "equitydrawdownmaximal": "Equity Drawdown Maximal",
    "equitydrawdownrelative": "Equity Drawdown Relative",
    "balancedrawdownmaximal": "Balance Drawdown Maximal",
    "balancedrawdownrelative": "Balance Drawdown Relative",
    "maximaldrawdown": "Maximal Drawdown",
    "relativedrawdown": "Relative Drawdown",
}
_AMOUNT = r"\d[\d .,']*?"
_MONEY_FIRST = re.compile(rf"(?P<money>{_AMOUNT}) ?\((?P<percent>{_AMOUNT}) ?%\)")
_PERCENT_FIRST = re.compile(rf"(?P<percent>{_AMOUNT}) ?% ?\((?P<money>{_AMOUNT})\)")


def labelled_cells(rows: Sequence[Row]) -> dict[str, str]:
    """Return the cell that follows each label, from the rows that start with a word."""
    found = dict[str, str]()
    for _, cells in rows:
        filled = list(filter(None, cells))
        if filled and not filled[0][0].isdigit():
            for label, value in pairwise(filled):
                if len(filled) == 2 or not value[0].isalpha():  # else it is a row of headings
                    found.setdefault(plain(label), value)
    return found


def tester_figures(rows: Sequence[Row]) -> dict[str, str]:
    """Label the summary of MT4's tester in English. Its rows have one order in every language."""
    values = [cells[1::2] for _, cells in rows if any(cells)]
    for at, row in enumerate(values[3:-1], 3):
        if len(row) > 2 and _MONEY_FIRST.fullmatch(row[1]) and _PERCENT_FIRST.fullmatch(row[2]):
            places = {"initialdeposit": at - 3, "totalnetprofit": at - 2, "totaltrades": at + 1}
            figures = {label: "".join(values[place][:1]) for label, place in places.items()}
            return figures | {"maximaldrawdown": row[1], "relativedrawdown": row[2]}
    return {}


def stated_profit(stated: Mapping[str, str]) -> float | None:
    cells = (stated.get(label, "") for label in ("closedpl", "closedtradepl", "totalnetprofit"))
    return next((total for total in map(amount, cells) if total is not None), None)


def stated_symbol(stated: Mapping[str, str]) -> str:
    """In any language, MT4's tester starts with a cell like "EURUSD (Euro vs US Dollar)"."""
    described = re.fullmatch(r"(\S+) \(.+\)", next(iter(stated.values()), ""))
    return stated.get("symbol", described[1] if described else "").partition(" ")[0]


def stated_drawdowns(stated: Mapping[str, str]) -> tuple[StatedDrawdown, ...]:
    """MT4 uses the same names for two things: its tester measures equity, a statement balance."""
    found = []
    for label, name in _DRAWDOWNS.items():
        cell = stated.get(label, "")
        if match := _MONEY_FIRST.fullmatch(cell) or _PERCENT_FIRST.fullmatch(cell):
            is_of_equity = "Equity" in name or (
                "Balance" not in name and "initialdeposit" in stated
            )
            percent, money = amount(match["percent"]), amount(match["money"])
            if percent is not None:
                found.append(StatedDrawdown(name, percent, money, is_of_equity))
    return tuple(found)


def amount(cell: str) -> float | None:
    """Read a stated figure, if it is one."""
    cell = without_unit(cell)
    try:
        return number("", amounts_decimal_mark([cell]), cell) if re.search(r"\d", cell) else None
    except ValueError:
        return None
