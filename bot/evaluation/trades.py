"""An account's trades in money, and their figures. One that they cannot give is None."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bot.fills.outcomes import Outcomes
from bot.market.bars import Floats
from bot.market.columns import Bools, Indices, Sides, default
from bot.market.timeframes import DAY, HOUR

COSTS = ("spread", "commission", "swap", "slippage")
Split = dict[str, dict[str, float | None]]


@dataclass(frozen=True, eq=False)
class AccountTrades(Outcomes):
    """Positions in order of entry. Costs are money paid, so a swap that is earned is negative."""

    market: Indices = default(0)  # its place among the account's markets
    row: Indices = default(0)  # of its signal, in that market
    side: Sides = default(0)
    lots: Floats = default(0.0)
    planned_loss: Floats = default(0.0)
    profit: Floats = default(np.nan)  # after costs; NaN while it is open
    spread: Floats = default(0.0)
    commission: Floats = default(0.0)
    swap: Floats = default(0.0)
    slippage: Floats = default(0.0)


@dataclass(frozen=True)
class MoneyFigures:
    net_profit: float
    money_profit_factor: float | None
    mean_win: float | None
    mean_loss: float | None
    largest_win: float | None
    largest_loss: float | None
    longest_winning_streak: int
    longest_losing_streak: int
    mean_hours_held: float | None
    longest_hours_held: float | None
    costs: dict[str, float]


def money_figures(trades: AccountTrades) -> MoneyFigures:
    """Sum up the trades that have closed. Streaks follow the order in which they did."""
    rows = np.flatnonzero(trades.is_closed)
    rows = rows[trades.held_until[rows].argsort(kind="stable")]
    profit = trades.profit[rows]
    wins, losses = profit[profit > 0], profit[profit < 0]
    hours = (trades.held_until - trades.entry_time - trades.entry_delay)[rows].clip(0) / HOUR
    costs = {name: float(getattr(trades, name)[rows].sum()) for name in COSTS}
    return MoneyFigures(
        net_profit=round(float(profit.sum()), 2),
        money_profit_factor=float(wins.sum() / -losses.sum()) if len(losses) else None,
        mean_win=float(wins.mean()) if len(wins) else None,
        mean_loss=float(losses.mean()) if len(losses) else None,
        largest_win=round(float(wins.max()), 2) if len(wins) else None,
        largest_loss=round(float(losses.min()), 2) if len(losses) else None,
        longest_winning_streak=_longest_run(profit > 0),
        longest_losing_streak=_longest_run(profit < 0),
        mean_hours_held=float(hours.mean()) if len(rows) else None,
        longest_hours_held=float(hours.max()) if len(rows) else None,
        costs={
            name: round(paid, 2) for name, paid in (costs | {"total": sum(costs.values())}).items()
        },
    )


def _longest_run(marks: Bools) -> int:
    """Count the most marks in a row.

    >>> _longest_run(np.array([True, False, True, True]))
    2
    """
    changes = np.flatnonzero(np.diff(marks, prepend=False, append=False))
    return int((changes[1::2] - changes[::2]).max(initial=0))


def splits(
    trades: AccountTrades, markets: Sequence[str], months: Sequence[str]
) -> dict[str, Split]:
    """Group the closed trades: by the month of the exit, the hour of the entry, and so on."""
    closed = trades[trades.is_closed]
    month = closed.exit_time.astype("M8[s]").astype("M8[M]")
    hours, hour = np.unique(closed.entry_time % DAY // HOUR, return_inverse=True)
    reasons, reason = np.unique(closed.exit_reason, return_inverse=True)
    return {
        "month": _split(closed, months, np.array(months, "M8[M]").searchsorted(month)),
        "side": _split(closed, ("buy", "sell"), (closed.side < 0).astype(np.intp)),
        "market": _split(closed, markets, closed.market),
        "hour": _split(closed, [f"{each:02}" for each in hours.tolist()], hour),
        "exit_reason": _split(closed, reasons.tolist(), reason),
    }


def _split(trades: AccountTrades, labels: Sequence[str], group: Indices) -> Split:
    columns = (None, trades.r > 0, trades.r, trades.profit)
    totals = (np.bincount(group, column, len(labels)).tolist() for column in columns)
    return {
        label: {
            "trades": count,
            "win_rate": wins / count if count else None,
            "mean_r": r / count if count else None,
            "total_r": r,
            "profit": round(profit, 2),
        }
        for label, count, wins, r, profit in zip(labels, *totals, strict=True)
    }
