"""The account of a backtest. Its terms and its rounding are those of the simulated broker."""

from functools import cached_property
from math import isnan

import numpy as np

from bot.decision.guards import entry_refusal
from bot.decision.labels import barrier_labels, label_from_r
from bot.decision.sizing import loss_per_lot, size_order
from bot.fills.outcomes import Outcomes, r_multiple
from bot.fills.swap import swap_nights
from bot.learning.gate import Skip
from bot.market.bars import Floats, Times
from bot.market.columns import Indices
from bot.research.backtest.positions import Positions
from bot.research.backtest.stop_out import HeldPosition, stop_outs
from bot.research.market_data import PastSignals
from bot.research.replay import AT_CLOSE, Lesson

BALANCE = 10_000.0
SYMBOL_IN_USE = Skip("symbol_in_use", "a netting account holds one position per symbol")
_WHOLE = 1.5 * 2**52  # floats this large have no fractions, so adding it rounds


def cents(money: float) -> float:
    """Give what `round(money, 2)` gives, in a third of its time unless it is a near tie."""
    hundredths = money * 100.0
    whole = hundredths + _WHOLE - _WHOLE
    return whole / 100.0 if -0.499 < hundredths - whole < 0.499 else round(money, 2)


class BacktestAccount:
    """Steps from signal to signal, and knows each position by its signal's row.

    All that does not depend on the balance is worked out first, into lists with a place for each.
    """

    def __init__(self, past: PastSignals) -> None:
        self._past, self._terms, self._rules = past, past.data.terms, past.data.account
        self._risk, self._refusals = past.data.market.risk, past.refusals
        self._percent, self._market = self._risk.percent, past.data.market
        self.positions, plans, every = Positions(past), past.plans, slice(None)
        lot_value, distance = self._terms.lot_value, past.trades.distance
        gain, nights = self.positions.gain(every), self.positions.nights(every)
        margin = past.trades.entry * lot_value / self._rules.leverage
        self._entry_bar = [*past.entry_bar.tolist(), len(past.prices.time) - 1]
        self._end = past.prices.time.item(-1), 1  # of the last bar, only the open is known
        self._gone_at, self._distance = self.positions.gone_at(every).tolist(), distance
        self._gain, self._nights, self._margin = gain.tolist(), nights.tolist(), margin.tolist()
        self._loss = loss_per_lot(self._terms, distance, plans.slippage).tolist()
        # More than a lot can take from the equity that lies above the stop-out level.
        worst = np.maximum(distance, -gain) + np.abs(nights * self.positions.nightly)
        at_stake = loss_per_lot(self._terms, worst, plans.slippage)
        self._at_stake = (1.01 * (at_stake + margin * self._rules.stop_out_percent / 100)).tolist()

        self.lots, self.profit, self._fee = ([0.0] * len(plans) for _ in range(3))
        self.skips: dict[int, Skip] = {}
        self._balance, self._bar, self._held = BALANCE, 0, list[int]()

    def advance(self, row: int) -> list[int]:
        """Move on to a signal's entry, or with the row after the last to the end of the bars.

        Returns the positions closed on the way.
        """
        since, self._bar, spare = self._bar, self._entry_bar[row], self._balance
        if not self._held:
            return []
        for held in self._held:
            spare -= self.lots[held] * self._at_stake[held]
        if spare > 1.0:
            return self._settle(self._bar)
        closed = []
        for bar in range(since, self._bar):  # a stop-out is possible, so look at every bar
            closed += self._settle(bar)
            self._stop_out(bar, at_open=False)
            closed += self._settle(bar + 1)
            self._stop_out(bar + 1, at_open=True)
        return closed + self._settle(self._bar)

    def trade(self, row: int) -> bool:
        """Open a signal's position in the bar advanced to, or note in `skips` why not."""
        held, terms, risk = self._held, self._terms, self._risk
        refusal, capital = self._refusals.get(row), self._balance
        free_margin = capital
        if held:
            is_netting = self._rules.netting
            refusal = SYMBOL_IN_USE if is_netting else entry_refusal(refusal, len(held), risk)
        if held and not refusal:
            equity = capital + sum(self._floating(each, row) for each in held)
            capital, free_margin = min(capital, equity), equity - sum(map(self._margin_of, held))
        budget, loss = capital * self._percent / 100.0, self._loss[row]
        lots = refusal or size_order(terms.spec, budget, free_margin, loss, self._margin[row])
        if isinstance(lots, Skip):
            self.skips[row] = lots
            return False
        self.lots[row] = lots
        held.append(row)
        if terms.commission_per_lot:
            self._fee[row] = cents(terms.commission_per_lot / 2 * lots)  # and again on exit
            self._balance -= self._fee[row]
        return True

    def lessons_before(self, row: int) -> list[Lesson]:
        """Advance, and label the positions closed on the way from their own results."""
        past, lessons = self._past, []
        for closed in self.advance(row):
            bar = self.positions.exits.bar.item(closed)
            opens, after_open = past.prices.time.item(bar), AT_CLOSE
            if self._gone_at[closed] == bar or past.prices.is_refined.item(bar):
                after_open = self.positions.exits.held_until.item(closed) - opens
            known = opens, after_open
            if (settled := past.filled.settled_bar.item(closed)) > bar:
                known = past.prices.time.item(settled), AT_CLOSE
            risked = self._distance.item(closed) * self.lots[closed] * self._terms.lot_value
            r = r_multiple(self.profit[closed], risked)
            if self._barriers:
                label, decided = (column.item(closed) for column in self._barriers)
                known = max(known, (int(decided), AT_CLOSE))
            else:
                label = label_from_r(self._market, r)
            if not isnan(label) and known < self._end:
                lessons.append((*known, closed, label, r))
        return lessons

    @cached_property
    def taken(self) -> Indices:
        """The rows that were traded. This and what follows are for a run that is over."""
        return np.flatnonzero(self._money[0])

    def outcomes(self) -> Outcomes:
        """Return a row for each of `taken`."""
        lots, profit, _ = self._money[:, self.taken]
        return self.positions.outcomes(self.taken, lots, profit)

    def equity(self) -> Floats:
        """Return the equity at each bar's open, once that bar's order is filled."""
        rows, (lots, profit, fee) = self.taken, self._money[:, self.taken]
        equity = self.positions.floating(rows, lots)
        bars = np.append(self.positions.first_open(rows), self.positions.booked_at(rows))
        equity += np.bincount(bars, np.append(-fee, profit + fee), len(equity) + 1)[:-1].cumsum()
        equity += BALANCE
        return equity.round(2, out=equity)

    @cached_property
    def _money(self) -> Floats:
        return np.array([self.lots, self.profit, self._fee])

    @cached_property
    def _barriers(self) -> tuple[Floats, Times] | None:
        past = self._past
        if past.data.market.label_kind != "triple_barrier":
            return None
        return barrier_labels(past.plans, past.prices, past.entry_bar)

    def _settle(self, bar: int) -> list[int]:
        """Book the positions that are gone by the open of `bar`."""
        closed: list[int] = []
        held, self._held = self._held, []
        for row in held:
            if self._gone_at[row] > bar:
                self._held.append(row)
                continue
            fee, nights = self._fee[row], self._nights[row]
            profit = cents(self._gain[row] * self.lots[row] * self._terms.lot_value) - 2.0 * fee
            if nights:
                profit -= self._swap(row, nights)
            self.profit[row] = profit
            self._balance += profit + fee
            closed.append(row)
        return closed

    def _swap(self, row: int, nights: int) -> float:
        nightly = self.positions.nightly.item(row) * (self.lots[row] * self._terms.lot_value)
        return cents(nights * nightly)

    def _margin_of(self, row: int) -> float:
        value = self.lots[row] * self.positions.price.item(row) * self._terms.lot_value
        return cents(value / self._rules.leverage)

    def _at_open(self, row: int, bar: int) -> tuple[float, float, float]:
        """Return a position's closing price as `bar` opens, with its gain and its swap."""
        prices, side = self._past.prices, self._past.plans.side.item(row)
        price = (prices.opens.bid if side > 0 else prices.opens.ask).item(bar)
        gain = side * (price - self.positions.price.item(row)) * self.lots[row]
        opened, now = prices.time.item(self._entry_bar[row]), prices.time.item(bar)
        nights = swap_nights(opened, now, self._terms.spec.triple_swap_day)
        return price, gain * self._terms.lot_value, self._swap(row, nights)

    def _floating(self, row: int, entering: int) -> float:
        """Return what a position has made at the quote on which another is `entering`."""
        first, gain, swap = self._at_open(row, self._bar)
        if self._past.trades.entry_delay.item(entering):
            side = self._past.plans.side[[row]]
            moved = self._past.trades[[entering]].quotes.closing(side).item() - first
            gain += side.item() * moved * self.lots[row] * self._terms.lot_value
        return cents(gain) - swap

    def _stop_out(self, bar: int, at_open: bool) -> None:
        """Follow the price from a bar's open to the extreme that hurts the larger side."""
        bars, brackets, held, moves = self._past.prices.bars, self._past.trades, [], []
        exits = self.positions.exits
        lots = [brackets.side.item(row) * self.lots[row] for row in self._held]
        bid, ask = (bars.low, bars.ask_low) if sum(lots) > 0 else (bars.high, bars.ask_high)
        for row, signed_lots in zip(self._held, lots, strict=True):
            first, gain, swap = self._at_open(row, bar)
            move = 0.0 if at_open else (bid if signed_lots > 0 else ask).item(bar) - first
            change = move * signed_lots * self._terms.lot_value
            stop = (exits if exits.bar[row] == bar else brackets).stop.item(row)
            to_stop = (stop - first) / move if change < 0 else np.inf
            held.append(HeldPosition(gain - swap, change, self._margin_of(row), to_stop))
            moves.append((row, first, move))
        for number, share in stop_outs(held, self._balance, self._rules.stop_out_percent):
            (row, first, move), positions = moves[number], self.positions
            positions.stop_out(row, bar, first + share * move, at_open)
            one = slice(row, row + 1)
            self._gone_at[one] = positions.gone_at(one).tolist()
            self._gain[one] = positions.gain(one).tolist()
            self._nights[one] = positions.nights(one).tolist()
