"""What a set of trades adds up to. A figure that the trades cannot give is None."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bot.fills.outcomes import Outcomes
from bot.market.bars import Floats
from bot.market.columns import Bools
from bot.market.timeframes import HOUR


@dataclass(frozen=True)
class TradeStatistics:
    trades: int
    win_rate: float | None
    profit_factor: float | None
    total_r: float
    mean_r: float | None
    drawdown_r: float
    undecided_share: float | None  # a bar hid the order of the prices that decided them


def trade_statistics(outcomes: Outcomes) -> TradeStatistics:
    """Sum up the trades that have closed.

    >>> days, r = [1, 2, 3, 4], [2.0, -1.0, -1.0, 1.0]
    >>> found = trade_statistics(Outcomes.of(entry_time=days, exit_time=days, held_until=days, r=r))
    >>> found.win_rate, found.profit_factor, found.mean_r, found.drawdown_r
    (0.5, 1.5, 0.25, 2.0)
    """
    is_closed = outcomes.is_closed
    r = outcomes.r[is_closed]
    if not (count := len(r)):
        return TradeStatistics(0, None, None, 0.0, None, 0.0, None)
    total, gained, lost = float(r.sum()), float(r[r > 0].sum()), -float(r[r < 0].sum())
    totals = np.append(0.0, r[outcomes.held_until[is_closed].argsort(kind="stable")].cumsum())
    return TradeStatistics(
        trades=count,
        win_rate=int((r > 0).sum()) / count,
        profit_factor=gained / lost if lost else None,
        total_r=total,
        mean_r=total / count,
        drawdown_r=float((np.maximum.accumulate(totals) - totals).max()),
        undecided_share=int(outcomes.is_undecided.sum()) / count,
    )


def max_drawdown_percent(equity: ArrayLike, worst: ArrayLike | None = None) -> float:
    """Return the deepest fall from an earlier peak. `worst` is the lowest that follows each value.

    >>> max_drawdown_percent([100, 120, 90, 130]), max_drawdown_percent([100, 120], worst=[50, 90])
    (25.0, 50.0)
    """
    peaks = np.maximum.accumulate(np.asarray(equity, dtype=np.float64))
    return float(100 * (1 - np.divide(equity if worst is None else worst, peaks, out=peaks).min()))


def within_limit(outcomes: Outcomes, wanted: Bools, most_open: int | None) -> Bools:
    """Mark the `wanted` trades that find fewer than `most_open` open. Rows are in entry order."""
    taken, held = wanted.copy(), list[int]()
    if most_open is not None:
        entries = (outcomes.entry_time + outcomes.entry_delay).tolist()
        exits = outcomes.held_until.tolist()
        for row in np.flatnonzero(wanted).tolist():
            held = [until for until in held if until > entries[row]]
            if len(held) < most_open:
                held.append(exits[row])
            else:
                taken[row] = False
    return taken


class Mean(NamedTuple):
    value: float
    error: float | None  # one standard error; None from a single value


def mean_of(values: ArrayLike, outcomes: Outcomes | None = None, slack: int = 0) -> Mean | None:
    """Return the mean with its standard error, which allows for the overlap of `outcomes`.

    >>> mean_of([1.0, 3.0])
    Mean(value=2.0, error=1.0)
    """
    values = np.asarray(values, np.float64)
    if len(values) < 2:
        return Mean(float(values[0]), None) if len(values) else None
    variance = len(values) * float(values.var(ddof=1))
    if outcomes is not None:
        variance = max(variance, variance_of_sum(values - values.mean(), outcomes, slack))
    return Mean(float(values.mean()), math.sqrt(variance) / len(values))


def variance_of_sum(terms: Floats, outcomes: Outcomes, slack: int = 0) -> float:
    """Return the variance of a sum that has a term for each trade, in order of entry.

    Trades open at the same time share price moves, so each such pair's product counts too. So do
    those of trades up to `slack` seconds apart, if that gives more.
    """
    after, totals = np.arange(1, len(terms) + 1), np.append(0.0, terms.cumsum())
    ends = outcomes.held_until + np.array([[0], [slack]])
    until = np.maximum(outcomes.entry_time.searchsorted(ends, "right"), after)
    return float((terms * (terms + 2 * (totals[until] - totals[after]))).sum(axis=1).max())


def clock_slack(markets: int) -> int:
    """Return the seconds by which the clocks of this many markets' files may differ."""
    return 12 * HOUR if markets > 1 else 0
