"""The account of a backtest. Its terms and its rounding are those of the simulated broker."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from bot.decision.decide import decide
from bot.decision.guards import Situation
from bot.learning.gate import Skip
from bot.market.account import Account
from bot.market.bars import Floats
from bot.market.symbols import Quote
from bot.research.course import Course
from bot.strategy.bracket import Bracket
from bot.strategy.costs import nightly_swap, swap_nights
from bot.strategy.shadow import Exit, Plan
from bot.strategy.signals import Signal

BALANCE = 10_000.0
LEVERAGE = 100


@dataclass(slots=True)
class Position:
    """Money is in account currency. With no `exit` it is still open when the bars end."""

    number: int
    entry_index: int
    bracket: Bracket
    lots: float
    price: float
    fee: float  # paid on entry, and again on exit
    nightly: float  # swap, as money paid
    gone_at: int  # the first bar at whose open it is no longer held
    exit: Exit | None = None
    exit_time: int = 0
    profit: float = 0.0  # after all costs
    r: float = 0.0


def cents(money: float) -> float:
    """Give what `round(money, 2)` gives, in a third of its time unless it is a near tie."""
    whole = round(money * 100)
    return whole / 100 if -0.499 < money * 100 - whole < 0.499 else round(money, 2)


class Ledger:
    def __init__(self, course: Course) -> None:
        self._course, self._tape, self._terms = course, course.tape, course.terms
        self._risk = course.market.risk
        self._balance = BALANCE
        self._held: list[Position] = []
        self.positions: list[Position] = []
        self.skipped: Counter[str] = Counter()

    def trade(self, index: int, signal: Signal, plan: Plan) -> Position | Skip:
        """Open a position as bar `index` opens and work out its end, or say why not."""
        self._settle(index)
        quote = self._tape.quote(index)
        bracket = plan.bracket(quote.opening(plan.side))
        size = decide(self.situation(index, signal, quote, bracket))
        if isinstance(size, Skip):
            self.skipped[size.reason] += 1
            return size
        position = self._open(index, plan, bracket, size.lots)
        self._balance -= position.fee
        self._held.append(position)
        self.positions.append(position)
        return position

    def situation(self, index: int, signal: Signal, quote: Quote, bracket: Bracket) -> Situation:
        equity, margin, lot_value = self._balance, 0.0, self._terms.lot_value
        for held in self._held:
            side = held.bracket.side
            equity += cents(side * (quote.closing(side) - held.price) * held.lots * lot_value)
            equity -= self._swap(held, self._tape.time[index])
            margin += cents(held.lots * held.price * lot_value / LEVERAGE)
        return Situation(
            self._risk,
            self._terms,
            Account(0, "", "demo", "", False, self._balance, equity, equity - margin),
            quote,
            bracket,
            signal.atr,
            quote.time,
            quote.time - self._tape.time[index],
            bracket.entry * lot_value / LEVERAGE,
            len(self._held),
        )

    def _settle(self, index: int) -> None:
        held = []
        for position in self._held:
            if position.gone_at <= index:
                self._balance += position.profit + position.fee
            else:
                held.append(position)
        self._held = held

    def _open(self, index: int, plan: Plan, bracket: Bracket, lots: float) -> Position:
        course, terms, side = self._course, self._terms, plan.side
        price, swap, value = bracket.entry + side * plan.slippage, plan.swap, lots * terms.lot_value
        if swap and course.market.costs.swap_points is None:
            swap = nightly_swap(terms.spec, side, price, terms.lot_value)
        fee = cents(terms.commission_per_lot / 2 * lots)
        number, never = len(self.positions) + 1, course.last + 1
        position = Position(number, index, bracket, lots, price, fee, swap * value, never)
        end = self._tape.exit(bracket, index)
        if end and (end.at_open or end.bar < course.last):
            position.exit, position.gone_at = end, end.bar + (not end.at_open)
            time = course.exit_time(end)
            closed = end.price - end.stopped * side * plan.slippage
            gross = cents(side * (closed - price) * lots * terms.lot_value)
            position.exit_time = time
            position.profit = gross - 2 * fee - self._swap(position, time)
            position.r = position.profit / (side * (price - bracket.stop) * value)
        return position

    def _swap(self, position: Position, time: int) -> float:
        if not position.nightly:
            return 0.0
        opened = self._tape.time[position.entry_index]
        return cents(swap_nights(opened, time, self._terms.spec.triple_swap_day) * position.nightly)

    def equity(self) -> Floats:
        """Return the equity at each bar's open, once that bar's order is filled."""
        count, tape = self._course.last + 1, self._tape
        if not self.positions:
            return np.full(count, BALANCE)
        rows = [
            (p.entry_index, p.gone_at, p.bracket.side, p.lots, p.price, p.fee, p.nightly, p.profit)
            for p in self.positions
        ]
        *bounds, side, lots, price, fee, nightly, profit = np.array(rows).T
        first, gone = np.array(bounds, np.intp)
        booked = np.bincount(gone, profit + fee, count + 1) - np.bincount(first, fee, count + 1)
        # One row for each position at each open that it is held through.
        which = np.repeat(np.arange(len(rows)), gone - first)
        at = np.arange(len(which)) + (gone - np.cumsum(gone - first))[which]
        closing = np.asarray(tape.open)[at] + (side < 0)[which] * np.asarray(tape.spread)[at]
        floating = (closing - price[which]) * (side * lots * self._terms.lot_value)[which]
        if nightly.any():
            time, triple = np.asarray(tape.time), self._terms.spec.triple_swap_day
            floating -= (swap_nights(time[first[which]], time[at], triple) * nightly[which]).round(
                2
            )
        equity: Floats = BALANCE + booked[:-1].cumsum() + np.bincount(at, floating.round(2), count)
        return equity.round(2)
