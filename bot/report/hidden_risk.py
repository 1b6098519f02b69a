"""The figures and charts of the risk that an audited program's closed trades hide."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bot.market.bars import Floats
from bot.market.columns import Indices
from bot.report.charts import BLUE, GREEN, GREY, RED, Chart, Line, Shade, dates
from bot.research.audit.risk import AccountRisk, HiddenRisk

_STRETCHES = 5000  # of a long line, each drawn by its extremes
_NO_BARS = "#66708522"


def risk_tiles(figures: dict[str, Any], markets: Sequence[HiddenRisk]) -> dict[str, str]:
    percent, money = figures["equity_drawdown_percent"], figures["equity_drawdown"]
    in_money = "unknown" if money is None else f"{money:,.2f}"
    name = "Drawdown on these bars" if figures["trades_outside_bars"] else "Equity drawdown"
    tiles = {name: in_money if percent is None else f"{percent:.1f}%"}
    if stated := [each["percent"] for each in figures["stated_drawdowns"]]:
        tiles["The report's deepest"] = f"{max(stated):.1f}%"
    if worst := [w["worst_r"] for risk in markets if (w := risk.figures["worst_moments"])]:
        tiles["A trade's worst moment"] = f"{min(worst):,.1f} R"
    return tiles | {
        "Most lots at once": f"{figures['most_lots']:,g}",
        "Most positions at once": f"{figures['most_positions']:,}",
    }


def equity_chart(risk: AccountRisk) -> Chart:
    """Draw the balance for the whole history, and the equity as far as the bars reach.

    With no starting balance, or other trades in it, both are drawn as profit from zero.
    """
    equity, figures, held = risk.equity, risk.figures, risk.holdings
    in_percent = figures["has_starting_balance"]
    is_whole = in_percent and not figures["has_other_trades"]
    first, last = int(held.start.min()), int(held.end.max())
    bookings = risk.account if is_whole else risk.bookings
    times = np.unique(np.append(bookings.time.clip(first, last), first - 1))
    closed, floating = ("balance", "equity") if is_whole else ("closed", "with floating losses")
    lines = [Line(closed, dates(times), bookings.total_by(times), BLUE, "steps")]
    title = "Balance and equity" if is_whole else "Profit, closed and floating"
    if not len(equity):
        return Chart(title, lines, y_label="money")
    level = equity.balance + equity.floating if is_whole else equity.profit
    fall = equity.fall_percent if in_percent else equity.fall
    rows = _turning_points(level, fall)
    at, begin, end = dates(equity.time[rows].round()), int(equity.time[0]), int(equity.time[-1])
    beyond = [(a, b) for a, b in ((first, begin), (end + 1, last)) if a < b]
    return Chart(
        title,
        [Line(floating, at, level[rows], RED), *lines],
        y_label="money",
        shades=[Shade("no bars", a, b, _NO_BARS) for a, b in beyond],
        falls=[Line(floating, at, -fall[rows], RED)],
        falls_label="drawdown, %" if in_percent else "drawdown",
    )


def worst_moments_chart(markets: Sequence[HiddenRisk]) -> Chart | None:
    entries = np.concatenate([[t.entry.time + m.shift for t in m.trades] for m in markets])
    worst, r = np.hstack([(risk.worst_r, risk.r) for risk in markets])
    ends = {"won": (r > 0, GREEN), "lost": (r <= 0, RED), "still open": (np.isnan(r), GREY)}
    lines = [
        Line(label, dates(entries[rows]), worst[rows], colour, "points")
        for label, (did, colour) in ends.items()
        if (rows := did & ~np.isnan(worst)).any()
    ]
    title = "Each trade's worst moment, by how it ended"
    return Chart(title, lines, y_label="R", levels=[0, -1]) if lines else None


def _turning_points(*columns: Floats) -> Indices:
    """Choose the rows to draw: the ends, and each column's highest and lowest in every stretch."""
    count = len(columns[0])
    width = -(-count // _STRETCHES)
    stretches = np.arange(-(-count // width) * width).clip(max=count - 1).reshape(-1, width)
    rows = [
        stretches[:, 0] + pick(column[stretches], axis=1)
        for column in columns
        for pick in (np.argmin, np.argmax)
    ]
    return np.unique(np.concatenate([[0, count - 1], *rows]))
