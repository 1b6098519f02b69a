"""The account of a backtest. Its terms and its rounding are those of the simulated broker."""

from collections.abc import Iterator
from functools import cached_property
from math import floor

import numpy as np

from bot.decision.entry_guards import entry_refusal
from bot.decision.labels import barrier_labels, label_from_r
from bot.decision.sizing import loss_per_lot, size_order
from bot.fills.exits import find_exits
from bot.fills.outcomes import Outcomes, held_until, r_multiple
from bot.fills.swap import nightly_swap, swap_nights
from bot.learning.gate import Skip
from bot.market.bars import Floats
from bot.market.columns import Indices
from bot.market.symbols import Side
from bot.research.backtest.stop_out import HeldPosition, stop_outs
from bot.research.market_data import PastSignals
from bot.research.replay import Lesson

BALANCE = 10_000.0
SYMBOL_IN_USE = Skip("symbol_in_use", "a netting account holds one position per symbol")


def cents(money: float) -> float:
    """Give what `round(money, 2)` gives, in a third of its time unless it is a near tie."""
    whole = floor(money * 100 + 0.5)
    return whole / 100 if -0.499 < money * 100 - whole < 0.499 else round(money, 2)


class BacktestAccount:
    """Steps from signal to signal. All that does not depend on the balance is worked out first.

    Each list has a place for every signal, and a position is known by its signal's row.
    """

    def __init__(self, past: PastSignals) -> None:
        self._past, data, prices, plans = past, past.data, past.prices, past.plans
        self._terms, self._risk, self._rules = data.terms, data.market.risk, data.account
        self._lot_value, self._last = data.terms.lot_value, len(prices.time) - 1
        self.price = past.brackets.entry + plans.side * plans.slippage
        self._nightly = plans.swap
        if data.market.costs.swap_points is None:  # the broker charges on the price of the fill
            spec, value = data.terms.spec, self._lot_value
            rates = (nightly_swap(spec, side, self.price, value) for side in Side)
            self._nightly = np.where(plans.side > 0, *rates)
        self.exits = exits = find_exits(prices, past.brackets, past.entry_bar)
        exits.is_closed[(exits.bar == self._last) & ~exits.at_open] = False
        self.stopped_out = np.zeros(len(plans), np.bool_)
        self._entry_bar = [*past.entry_bar.tolist(), self._last]
        self._loss = loss_per_lot(data.terms, past.brackets.distance, plans.slippage).tolist()
        self._margin = (past.brackets.entry * self._lot_value / self._rules.leverage).tolist()
        self._gone_at, self._move, self._nights, self._at_stake = self._endings(slice(None))

        self.lots, self.profit, self._fee = ([0.0] * len(plans) for _ in range(3))
        self.skips: dict[int, Skip] = {}
        self._balance, self._bar, self._held = BALANCE, 0, list[int]()

    def _endings(self, rows: slice) -> tuple[list[int], list[float], list[int], list[float]]:
        """Return each trade's first bar after its exit, its price move and its nights of swap.

        Last comes the most that a lot of it can take from the equity above the stop-out level.
        """
        past, exits, plans = self._past, self.exits[rows], self._past.plans[rows]
        gone_at = np.where(exits.is_closed, exits.bar + ~exits.at_open, self._last + 1)
        closed_at = exits.price - exits.stopped * plans.side * plans.slippage
        move = plans.side * (closed_at - self.price[rows]) * exits.is_closed
        until = np.where(exits.is_closed, held_until(past.prices, exits), past.prices.time[-1])
        opened = past.prices.time[past.entry_bar[rows]]
        nights = swap_nights(opened, until, plans.triple_swap_day) * (self._nightly[rows] != 0)
        worst = np.maximum(past.brackets.distance[rows] + plans.slippage, -move)
        margin = self.price[rows] * self._rules.stop_out_percent / 100 / self._rules.leverage
        at_stake = (worst + np.abs(nights * self._nightly[rows]) + plans.commission + margin) * 1.01
        return (
            gone_at.tolist(),
            move.tolist(),
            nights.tolist(),
            (at_stake * self._lot_value).tolist(),
        )

    def advance(self, row: int) -> list[int]:
        """Move on to a signal's entry, or with the row after the last to the end of the bars.

        Returns the positions closed on the way.
        """
        since, self._bar = self._bar, self._entry_bar[row]
        spare, closed = self._balance - 1, []
        for held in self._held:
            spare -= self.lots[held] * self._at_stake[held]
        if spare <= 0:  # a stop-out is possible, so every bar must be looked at
            for bar in range(since, self._bar):
                closed += self._settle(bar)
                self._stop_out(bar, at_open=False)
                closed += self._settle(bar + 1)
                self._stop_out(bar + 1, at_open=True)
        return closed + self._settle(self._bar)

    def _settle(self, bar: int) -> list[int]:
        closed = []
        for row in self._held:
            if self._gone_at[row] <= bar:
                closed.append(row)
        for row in closed:
            self._held.remove(row)
            lots, fee, nights = self.lots[row], self._fee[row], self._nights[row]
            profit = cents(self._move[row] * lots * self._lot_value) - 2 * fee
            self.profit[row] = profit = profit - self._swap(row, nights) if nights else profit
            self._balance += profit + fee
        return closed

    def trade(self, row: int) -> bool:
        """Open a signal's position in the bar advanced to, or note in `skips` why not."""
        held, terms, capital = self._held, self._terms, self._balance
        refusal = entry_refusal(self._past.refusals.get(row), len(held), self._risk)
        if held and self._rules.netting:
            refusal = SYMBOL_IN_USE
        free_margin = capital
        if held and not refusal:
            equity = capital + sum(self._floating(each, self._bar) for each in held)
            capital, free_margin = min(capital, equity), equity - sum(map(self._margin_of, held))
        budget = capital * self._risk.percent / 100
        lots = refusal or size_order(
            terms.spec, budget, free_margin, self._loss[row], self._margin[row]
        )
        if isinstance(lots, Skip):
            self.skips[row] = lots
            return False
        self.lots[row] = lots
        held.append(row)
        if terms.commission_per_lot:
            self._fee[row] = cents(terms.commission_per_lot / 2 * lots)
            self._balance -= self._fee[row]
        return True

    def lessons_before(self, row: int) -> Iterator[Lesson]:
        """Advance, and label the positions closed on the way from their own results."""
        times = self._past.prices.time
        for closed in self.advance(row):
            known = (int(times[self.exits.bar[closed]]), int(not self.exits.at_open[closed]))
            if self._barriers:
                label, decided = (column[closed] for column in self._barriers)
                known = max(known, (int(decided), 1))
            else:
                r = r_multiple(self.profit[closed], self._risked[closed] * self.lots[closed])
                label = label_from_r(self._past.data.market, r)
            if label == label and known < (times[-1], 1):
                yield *known, closed, label

    @cached_property
    def _risked(self) -> list[float]:
        per_lot: list[float] = (self._past.brackets.distance * self._lot_value).tolist()
        return per_lot

    @cached_property
    def _barriers(self) -> list[list[float]]:
        past = self._past
        if past.data.market.label.kind != "triple_barrier":
            return []
        return [c.tolist() for c in barrier_labels(past.plans, past.prices, past.entry_bar)]

    def _swap(self, row: int, nights: int) -> float:
        return cents(nights * (float(self._nightly[row]) * (self.lots[row] * self._lot_value)))

    def _swap_by(self, row: int, bar: int) -> float:
        opened, now = self._past.prices.time[[self._entry_bar[row], bar]].tolist()
        return self._swap(row, swap_nights(opened, now, self._terms.spec.triple_swap_day))

    def _margin_of(self, row: int) -> float:
        value = self.lots[row] * float(self.price[row]) * self._lot_value
        return cents(value / self._rules.leverage)

    def _closing(self, row: int, bar: int) -> tuple[int, float]:
        """Return a position's side, and the price at which it would close as `bar` opens."""
        side, opens = int(self._past.plans.side[row]), self._past.prices.opens
        return side, float((opens.bid if side > 0 else opens.ask)[bar])

    def _floating(self, row: int, bar: int) -> float:
        side, price = self._closing(row, bar)
        gain = side * (price - float(self.price[row])) * self.lots[row] * self._lot_value
        return cents(gain) - self._swap_by(row, bar)

    def _stop_out(self, bar: int, at_open: bool) -> None:
        """Follow the price from a bar's open to the extreme that hurts the larger side."""
        bars, sides, held = self._past.prices.bars, self._past.plans.side, []
        is_long = sum(sides[row] * self.lots[row] for row in self._held) > 0
        bid, ask = (bars.low, bars.ask_low) if is_long else (bars.high, bars.ask_high)
        for row in self._held:
            side, first = self._closing(row, bar)
            move = 0.0 if at_open else (bid if side > 0 else ask)[bar] - first
            value = side * self.lots[row] * self._lot_value
            floating = (first - self.price[row]) * value - self._swap_by(row, bar)
            to_stop = (self._past.brackets.stop[row] - first) / move if move * side < 0 else np.inf
            held.append(
                (HeldPosition(floating, move * value, self._margin_of(row), to_stop), first, move)
            )
        level, exits = self._rules.stop_out_percent, self.exits
        for number, share in stop_outs([each[0] for each in held], self._balance, level):
            row, (_, first, move) = self._held[number], held[number]
            exits.bar[row], exits.price[row], exits.at_open[row] = (
                bar,
                first + share * move,
                at_open,
            )
            exits.is_closed[row] = exits.stopped[row] = self.stopped_out[row] = True
            exits.undecided[row] = False
            ending = self._endings(slice(row, row + 1))
            (self._gone_at[row],), (self._move[row],), (self._nights[row],), _ = ending

    @cached_property
    def taken(self) -> Indices:
        """The rows that were traded. Ask once the run is over."""
        return np.flatnonzero(self._money[0])

    @cached_property
    def _money(self) -> Floats:
        return np.array([self.lots, self.profit, self._fee])

    def outcomes(self) -> Outcomes:
        """Return a row for each of `taken`."""
        rows, prices = self.taken, self._past.prices
        exits, brackets = self.exits[rows], self._past.brackets[rows]
        lots, profit, _ = self._money[:, rows]
        r = r_multiple(profit, brackets.distance * lots * self._lot_value)
        closed_at = exits.price - exits.stopped * brackets.side * self._past.plans.slippage[rows]
        missed = r_multiple(brackets.side * (brackets.target - closed_at), brackets.distance)
        return Outcomes.of(
            entry_time=prices.time[self._past.entry_bar[rows]],
            exit_time=prices.time[exits.bar],
            held_until=held_until(prices, exits),
            r=np.where(exits.is_closed, r, np.nan),
            entry_price=self.price[rows],
            exit_price=closed_at,
            exit_reason=np.array(["target", "stop", "stop_out"])[
                exits.stopped * 1 + self.stopped_out[rows]
            ],
            r_if_target=np.where(exits.undecided & exits.is_closed, r + missed, np.nan),
        )

    def equity(self) -> Floats:
        """Return the equity at each bar's open, once that bar's order is filled."""
        rows, prices, count = self.taken, self._past.prices, self._last + 1
        side, (lots, profit, fee) = self._past.plans.side[rows], self._money[:, rows]
        first, gone = self._past.entry_bar[rows], np.array(self._gone_at, np.intp)[rows]
        booked = np.bincount(np.append(first, gone), np.append(-fee, profit + fee), count + 1)
        # One row for each position at each open that it is held through.
        spans = gone - first
        at = np.arange(spans.sum()) + (gone - spans.cumsum()).repeat(spans)
        closing = np.where((side < 0).repeat(spans), prices.opens.ask[at], prices.opens.bid[at])
        value = lots * self._lot_value
        floating = (closing - self.price[rows].repeat(spans)) * (side * value).repeat(spans)
        if (nightly := self._nightly[rows] * value).any():
            opened, triple = prices.time[first].repeat(spans), self._terms.spec.triple_swap_day
            floating -= (
                swap_nights(opened, prices.time[at], triple) * nightly.repeat(spans)
            ).round(2)
        equity: Floats = BALANCE + booked[:-1].cumsum() + np.bincount(at, floating.round(2), count)
        return equity.round(2)
