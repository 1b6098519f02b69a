"""The account of a backtest. Its terms and its rounding are those of the simulated broker."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from bot.decision.decide import Size, decide
from bot.decision.guards import Situation
from bot.fills.bracket import Bracket
from bot.fills.shadow import Exit, Plan
from bot.fills.sizing import r_multiple
from bot.fills.swap import nightly_swap, swap_nights
from bot.learning.gate import Skip
from bot.market.account import Account
from bot.market.bars import Floats
from bot.market.symbols import Quote, Side
from bot.research.backtest.stop_out import Exposure, stop_outs
from bot.research.course import Course
from bot.strategy.signals import Signal

BALANCE = 10_000.0
SYMBOL_IN_USE = Skip("symbol_in_use", "a netting account holds one position per symbol")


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
    slippage: float
    margin: float
    gone_at: int  # the first bar at whose open it is no longer held
    exit: Exit | None = None
    exit_time: int = 0
    profit: float = 0.0  # after all costs
    r: float = 0.0
    stopped_out: bool = False  # closed by the broker, for want of margin

    @property
    def exit_reason(self) -> str | None:
        if self.exit is None:
            return None
        return "stop_out" if self.stopped_out else "stop" if self.exit.stopped else "target"


def cents(money: float) -> float:
    """Give what `round(money, 2)` gives, in a third of its time unless it is a near tie."""
    whole = round(money * 100)
    return whole / 100 if -0.499 < money * 100 - whole < 0.499 else round(money, 2)


class Ledger:
    def __init__(self, course: Course) -> None:
        self._course, self._tape, self._terms = course, course.tape, course.terms
        self._risk, self._account = course.market.risk, course.account
        self._balance, self._index = BALANCE, 0
        self._held: list[Position] = []
        self.positions: list[Position] = []
        self.skipped: Counter[str] = Counter()

    def advance(self, index: int) -> list[Position]:
        """Move on to the open of bar `index`, and return the positions closed on the way."""
        if not self._held:
            self._index = index
            return []
        closed = []
        if self._may_be_stopped_out(index):
            for bar in range(self._index, index):
                closed += self._settle(bar)
                self._stop_out(bar, at_open=False)
                closed += self._settle(bar + 1)
                self._stop_out(bar + 1, at_open=True)
        self._index = index
        return closed + self._settle(index)

    def trade(self, index: int, signal: Signal, plan: Plan) -> Position | Skip:
        """Open a position in the bar advanced to and work out its end, or say why not."""
        quote = self._tape.quote(index)
        bracket = plan.bracket(quote.opening(plan.side))
        if self._account.netting and self._held:
            size: Size | Skip = SYMBOL_IN_USE
        else:
            size = decide(self._situation(index, signal, plan, quote, bracket))
        if isinstance(size, Skip):
            self.skipped[size.reason] += 1
            return size
        position = self._open(index, plan, bracket, size.lots)
        self._balance -= position.fee
        self._held.append(position)
        self.positions.append(position)
        return position

    def _situation(
        self, index: int, signal: Signal, plan: Plan, quote: Quote, bracket: Bracket
    ) -> Situation:
        equity, margin, lot_value = self._balance, 0.0, self._terms.lot_value
        for held in self._held:
            side = held.bracket.side
            equity += cents(side * (quote.closing(side) - held.price) * held.lots * lot_value)
            equity -= self._swap(held, self._tape.time[index])
            margin += held.margin
        return Situation(
            self._risk,
            self._terms,
            Account(0, "", "demo", "", False, self._balance, equity, equity - margin),
            quote,
            bracket,
            signal.atr,
            quote.time,
            0.0,  # its age runs from the bar's first quote
            bracket.entry * lot_value / self._account.leverage,
            len(self._held),
            slippage=plan.slippage,
        )

    def _settle(self, index: int) -> list[Position]:
        closed = [position for position in self._held if position.gone_at <= index]
        for position in closed:
            self._balance += position.profit + position.fee
        if closed:
            self._held = [position for position in self._held if position.gone_at > index]
        return closed

    def _open(self, index: int, plan: Plan, bracket: Bracket, lots: float) -> Position:
        course, terms, side = self._course, self._terms, plan.side
        price, swap, value = bracket.entry + side * plan.slippage, plan.swap, lots * terms.lot_value
        if swap and course.market.costs.swap_points is None:
            swap = nightly_swap(terms.spec, side, price, terms.lot_value)
        position = Position(
            len(self.positions) + 1,
            index,
            bracket,
            lots,
            price,
            cents(terms.commission_per_lot / 2 * lots),
            swap * value,
            plan.slippage,
            cents(lots * price * terms.lot_value / self._account.leverage),
            gone_at=course.last + 1,
        )
        end = self._tape.exit(bracket, index)
        if end and (end.at_open or end.bar < course.last):
            self._close(position, end)
        return position

    def _close(self, position: Position, end: Exit) -> None:
        side, lots, lot_value = position.bracket.side, position.lots, self._terms.lot_value
        position.exit, position.gone_at = end, end.bar + (not end.at_open)
        position.exit_time = time = self._course.exit_time(end)
        closed = end.price - end.stopped * side * position.slippage
        gross = cents(side * (closed - position.price) * lots * lot_value)
        position.profit = gross - 2 * position.fee - self._swap(position, time)
        position.r = r_multiple(position.profit, position.bracket.distance * lots * lot_value)

    def _may_be_stopped_out(self, until: int) -> bool:
        """A quick test, which takes every position to lose all that it can."""
        equity, margin = self._balance, 0.0
        for held in self._held:
            at_stop = (held.bracket.distance + held.slippage) * held.lots * self._terms.lot_value
            equity -= max(at_stop, -held.profit) + abs(self._swap(held, self._tape.time[until]))
            margin += held.margin
        return 100 * equity <= self._account.stop_out_percent * margin

    def _stop_out(self, bar: int, at_open: bool) -> None:
        """Follow the price from a bar's open to the extreme that hurts the larger side."""
        tape, quote, held = self._tape, self._tape.quote(bar), self._held
        _, high, low = range(3)
        worst = low if sum(p.bracket.side * p.lots for p in held) > 0 else high
        move = {side: tape.prices[side][worst][bar] - quote.closing(side) for side in Side}

        def exposure(position: Position) -> Exposure:
            side, _, stop, _ = position.bracket
            first, value = quote.closing(side), side * position.lots * self._terms.lot_value
            change = 0.0 if at_open else move[side] * value
            return Exposure(
                (first - position.price) * value - self._swap(position, tape.time[bar]),
                change,
                position.margin,
                stop_share=(stop - first) / move[side] if change < 0 else np.inf,
            )

        level = self._account.stop_out_percent
        for number, share in stop_outs(list(map(exposure, held)), self._balance, level):
            position, side = held[number], held[number].bracket.side
            price = quote.closing(side) + share * move[side]
            self._close(position, Exit(bar, price, stopped=True, at_open=at_open))
            position.stopped_out = True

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
        closing = np.where((side < 0)[which], np.asarray(tape.ask)[at], np.asarray(tape.bid)[at])
        floating = (closing - price[which]) * (side * lots * self._terms.lot_value)[which]
        if nightly.any():
            time, triple = np.asarray(tape.time), self._terms.spec.triple_swap_day
            floating -= (swap_nights(time[first[which]], time[at], triple) * nightly[which]).round(
                2
            )
        equity: Floats = BALANCE + booked[:-1].cumsum() + np.bincount(at, floating.round(2), count)
        return equity.round(2)
