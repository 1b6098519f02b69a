"""An account's equity through time, and its figures. One that it cannot give is None."""

from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np

from bot.market.bars import Floats, Times
from bot.market.columns import Columns, Indices
from bot.market.timeframes import DAY, iso

_YEAR = 365.25 * DAY
_TRADING_DAYS = 252  # in a year, as QuantStats counts them
_SHORTEST_SPAN = 28 * DAY  # that is worth stretching to a year


@dataclass(frozen=True, eq=False)
class Curve(Columns):
    """An account's money, with a row for each open of a bar. A row lasts until the next."""

    time: Times
    equity: Floats  # at the open, once its orders are filled
    worst: Floats  # the lowest equity, with every position at its bar's worst price
    close: Floats  # equity as the row ends
    balance: Floats  # likewise


@dataclass(frozen=True, eq=False)
class Days(Columns):
    """A row for each trading day that has bars."""

    row: Indices  # its first in the curve
    time: Times  # of that row
    start: Floats  # equity as the day before ended, so a gap counts against the new day
    start_balance: Floats
    worst: Floats
    close: Floats


def trading_days(curve: Curve, resets: Times) -> Days:
    """Cut the curve at each of `resets`, the times at which days begin."""
    rows = first_rows(curve.time, resets)
    last = np.append(rows[1:], len(curve)) - 1
    start, balance = (
        np.append(curve.equity[0], c[last[:-1]]) for c in (curve.close, curve.balance)
    )
    worst = np.minimum.reduceat(curve.worst, rows)
    return Days(rows, curve.time[rows], start, balance, worst, curve.close[last])


def first_rows(times: Times, resets: Times) -> Indices:
    """Return the first of `times` in each period that has any.

    >>> first_rows(np.array([5, 6, 30, 31]), resets=np.array([0, 10, 20, 30, 40])).tolist()
    [0, 2]
    """
    rows = np.concatenate([[0], times.searchsorted(resets), [len(times)]])
    return rows[:-1][rows[1:] > rows[:-1]]


class DailyEquity(NamedTuple):
    """Equity on each date that has bars, as its last bar opens.

    It is never below 0, or QuantStats would take it for returns.
    """

    date: Times  # its midnight
    equity: Floats


def daily_equity(curve: Curve) -> DailyEquity:
    midnights = np.arange(curve.time[0] // DAY, curve.time[-1] // DAY + 1) * DAY
    last = np.append(first_rows(curve.time, midnights)[1:], len(curve)) - 1
    return DailyEquity(curve.time[last] // DAY * DAY, curve.equity[last].round(2).clip(min=0.0))


def drawdowns(curve: Curve) -> Floats:
    """Return how far each row's worst equity lies below the peak so far, in percent."""
    return 100 * (1 - curve.worst / np.maximum.accumulate(curve.equity))


@dataclass(frozen=True)
class EquityFigures:
    annual_return_percent: float | None
    sharpe: float | None
    sortino: float | None
    longest_drawdown_days: int
    worst_day_percent: float  # from its start to its worst moment, so never above 0
    worst_day: str | None
    ruined_on: str | None  # when equity first reached 0


def equity_figures(curve: Curve, days: Days, daily: DailyEquity) -> EquityFigures:
    sharpe, sortino = _ratios(daily)
    is_alive = days.start > 0
    falls = 100 * (days.worst[is_alive] / days.start[is_alive] - 1)
    worst = min(round(float(falls.min()), 9), 0.0) + 0.0  # and so never -0.0
    ends = np.append(days.row[1:], len(curve)) - 1
    at = falls.argmin()
    rows = slice(days.row[is_alive][at], ends[is_alive][at] + 1)
    ruins = days.time[days.worst <= 0]
    return EquityFigures(
        annual_return_percent=_annual_return(daily),
        sharpe=sharpe,
        sortino=sortino,
        longest_drawdown_days=_longest_drawdown(daily),
        worst_day_percent=worst,
        worst_day=iso(curve.time[rows][curve.worst[rows].argmin()])[:10] if worst else None,
        ruined_on=iso(ruins[0])[:10] if len(ruins) else None,
    )


def monthly_returns(daily: DailyEquity) -> dict[str, float | None]:
    """Give each month's return, in percent."""
    months = daily.date.astype("M8[s]").astype("M8[M]")
    last = np.flatnonzero(np.append(months[1:] != months[:-1], True))
    ends = daily.equity[last].tolist()
    rows = zip(months[last].astype(str).tolist(), [daily.equity.item(0), *ends], ends, strict=False)
    return {month: 100 * (end / start - 1) if start else None for month, start, end in rows}


def _annual_return(daily: DailyEquity) -> float | None:
    span = daily.date.item(-1) - daily.date.item(0)
    if span < _SHORTEST_SPAN or not daily.equity[0]:
        return None
    return float(100 * ((daily.equity[-1] / daily.equity[0]) ** (_YEAR / span) - 1))


def _ratios(daily: DailyEquity) -> tuple[float | None, float | None]:
    """Return the Sharpe and Sortino ratios of the daily returns, with no risk-free rate."""
    before, after = daily.equity[:-1], daily.equity[1:]
    returns = after[before > 0] / before[before > 0] - 1
    if len(returns) < 2:
        return None, None
    gap = float(np.median(np.diff(daily.date[:50])))  # weekly bars give no daily returns
    yearly = float(returns.mean()) * sqrt(_TRADING_DAYS if gap < 7 * DAY else _YEAR / gap)
    spread, downside = float(returns.std(ddof=1)), sqrt(np.square(returns.clip(max=0)).mean())
    return yearly / spread if spread else None, yearly / downside if downside else None


def _longest_drawdown(daily: DailyEquity) -> int:
    """Count the calendar days from the first date below a peak to the last, both included."""
    is_below = daily.equity < np.maximum.accumulate(daily.equity)
    changes = np.flatnonzero(np.diff(is_below, prepend=False, append=False))
    spans = daily.date[changes[1::2] - 1] - daily.date[changes[::2]] + DAY
    return int(spans.max(initial=0)) // DAY
