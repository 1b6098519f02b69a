"""A followed program alone against its filtered copy, for `status` and the report.

On both sides, 1 R is the same price move: that from the copy's quoted entry to its first stop.
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from bot.evaluation.statistics import variance_of_sum
from bot.evaluation.verdict import FEWEST_TRADES
from bot.execution.matching import PROGRAM_STOP
from bot.fills.outcomes import Outcomes, r_multiple
from bot.journal.records import OrderRecord, OrderState, ProgramPosition

_STANDARD_ERRORS = 3  # not the usual two, as the figures are looked at again and again
_CUT_SHORT = ("hand", "bot", "program", "opposite")  # such an exit is no cost of copying
_STOPPED = ("stop", "stop_out", PROGRAM_STOP)
_ROUNDING_R = 0.01  # deals are in whole cents, which are coarse at the smallest lot


class ClosedTrade(NamedTuple):
    signal: str
    account: str
    entry_time: int  # the program's, for a copy too
    exit_time: int
    r: float
    profit: float


@dataclass(frozen=True)
class Results:
    """The closed trades of the program or of the copy, and a count of those that are left out."""

    closed: list[ClosedTrade]
    still_open: int
    unknown: int  # the terminal did not show what they made

    @property
    def total_r(self) -> float:
        return math.fsum(trade.r for trade in self.closed)

    @property
    def mean_r(self) -> float | None:
        return self.total_r / len(self.closed) if self.closed else None

    @property
    def profits(self) -> dict[str, float]:
        """The net profit on each account, as their currencies may differ."""
        profits = defaultdict[str, float](float)
        for trade in self.closed:
            profits[trade.account] += trade.profit
        return {account: round(profit, 8) for account, profit in profits.items()}


@dataclass(frozen=True)
class CopyingCost:
    """The trades that both have closed, unless the copy was cut short. Each R is a mean."""

    trades: int
    slippage_r: float  # of the copy's entry against the program's; above 0 is worse
    program_r: float
    copy_r: float
    stopped_out_of_wins: int


@dataclass(frozen=True)
class Comparison:
    program: Results
    copy: Results
    cost: CopyingCost | None
    answer: str  # the copy's mean R is "better" or "worse"; or "no evidence", "too few trades"


def compare(
    positions: Iterable[ProgramPosition], orders: Iterable[OrderRecord], history: Container[str]
) -> Comparison:
    """Compare one model's records. `history` names the signals of pre-training, which do not count.

    A closed copy always counts, even while the program sits on in the dip that stopped it.
    """
    followed = {each.signal: each for each in positions if each.signal not in history}
    copies = [o for o in orders if o.signal in followed and o.state is not OrderState.FAILED]
    for order in copies:
        original = followed[order.signal]
        followed[order.signal] = replace(original, r=program_r(original, order))
    own = _closed(followed.values(), followed)
    still_open = sum(each.exit_time is None for each in followed.values())
    program = Results(own, still_open, len(followed) - len(own) - still_open)
    copied = _closed(copies, followed)
    unknown = sum(order.state is OrderState.VOID for order in copies)
    copy = Results(copied, len(copies) - len(copied) - unknown, unknown)
    return Comparison(program, copy, _cost(copies, followed), _answer(own, copied))


def program_r(position: ProgramPosition, copy: OrderRecord | None) -> float | None:
    """Return the program's result in the R of its real copy, which was priced on a later quote."""
    if copy is None or copy.position_id is None or position.profit is None:
        return position.r
    return r_multiple(position.profit, abs(copy.price - copy.stop) * copy.lot_value * position.lots)


def as_outcomes(trades: Sequence[ClosedTrade]) -> Outcomes:
    exits = np.array([trade.exit_time for trade in trades], np.int64)
    entries = np.array([trade.entry_time for trade in trades], np.int64)
    return Outcomes.of(
        entry_time=entries, exit_time=exits, held_until=exits, r=[trade.r for trade in trades]
    )


def _closed(
    records: Iterable[ProgramPosition | OrderRecord], followed: dict[str, ProgramPosition]
) -> list[ClosedTrade]:
    return [
        ClosedTrade(t.signal, t.account, followed[t.signal].time, t.exit_time, t.r, t.profit)
        for t in records
        if t.exit_time is not None and t.r is not None and t.profit is not None
    ]


def _cost(copies: list[OrderRecord], followed: dict[str, ProgramPosition]) -> CopyingCost | None:
    pairs, stopped = [], 0
    for order in copies:
        original = followed[order.signal]
        if order.r is not None and original.r is not None and order.exit_reason not in _CUT_SHORT:
            slipped = order.side * ((order.filled_price or order.price) - original.price)
            pairs.append((slipped / abs(order.price - order.stop), original.r, order.r))
            stopped += order.exit_reason in _STOPPED and order.r < 0 < original.r
    if not pairs:
        return None
    slippage, program, copy = map(fmean, zip(*pairs, strict=True))
    return CopyingCost(len(pairs), slippage, program, copy, stopped)


def _answer(program: list[ClosedTrade], copies: list[ClosedTrade]) -> str:
    """Test the gap between the means. A copy and its original share their luck, which cancels."""
    if min(len(program), len(copies)) < FEWEST_TRADES:
        return "too few trades"
    own, copied = as_outcomes(program), as_outcomes(copies)
    terms = np.append((copied.r - copied.r.mean()) / len(copied), (own.r.mean() - own.r) / len(own))
    both = Outcomes.joined([copied, own])
    order = both.entry_time.argsort(kind="stable")
    # Copies that have merely missed a program's rare large losses must not pass for skill.
    at_random = own.r.var(ddof=1) * abs(1 / len(copied) - 1 / len(own))
    error = math.sqrt(max(variance_of_sum(terms[order], both[order]), at_random))
    gap = copied.r.mean() - own.r.mean()
    if abs(gap) <= max(_STANDARD_ERRORS * error, _ROUNDING_R):
        return "no evidence"
    return "better" if gap > 0 else "worse"
