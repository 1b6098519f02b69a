"""One market's part of a backtest's account. Its rounding is that of the simulated broker."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from math import isnan

import numpy as np

from bot.decision.labels import barrier_labels, label_from_r
from bot.decision.sizing import loss_per_lot
from bot.evaluation.trades import AccountTrades
from bot.fills.exit_rules import Ending
from bot.fills.outcomes import r_multiple
from bot.fills.stops import StopMoves, all_stop_moves, stop_moves
from bot.fills.swap import swap_nights
from bot.learning.gate import Skip
from bot.market.bars import Floats, Times
from bot.market.columns import Indices
from bot.market.symbols import Quotes
from bot.research.backtest.positions import BEFORE_THE_POLL, Positions
from bot.research.backtest.stop_out import HeldPosition
from bot.research.market_data import PastSignals
from bot.research.replay import AT_CLOSE, Lesson

_WHOLE = 1.5 * 2**52  # floats this large have no fractions, so adding it rounds


def cents(money: float) -> float:
    """Give what `round(money, 2)` gives, in a third of its time unless it is a near tie."""
    hundredths = money * 100.0
    whole = hundredths + _WHOLE - _WHOLE
    return whole / 100.0 if -0.499 < hundredths - whole < 0.499 else round(money, 2)


class MarketAccount:
    """Knows each position by its signal's row.

    All that does not depend on the balance is worked out first, into lists with a place for each.
    `loss`, `margin` and `at_stake` are for one lot.
    """

    def __init__(self, past: PastSignals, risk_scale: float = 1.0) -> None:
        self.past, self.positions, every = past, Positions(past), slice(None)
        self.market, terms, rules = past.data.market, past.data.terms, past.data.account
        self.spec, self.commission = terms.spec, terms.commission_per_lot
        self.percent, self.refusals = self.market.risk.percent * risk_scale, past.refusals
        self._lot_value, self._leverage = terms.lot_value, rules.leverage
        distance, slippage = past.trades.distance, past.plans.slippage
        gain, nights = self.positions.gain(every), self.positions.nights(every)
        margin = past.trades.entry * terms.lot_value / rules.leverage
        self._gain, self._nights, self.margin = gain.tolist(), nights.tolist(), margin.tolist()
        self.gone_at = self.positions.gone_at(every).tolist()
        self.loss: list[float] = loss_per_lot(terms, distance, slippage).tolist()
        # More than a lot can take from the equity that lies above the stop-out level.
        worst = np.maximum(distance, -gain) + np.abs(nights * self.positions.nightly)
        at_stake = loss_per_lot(terms, worst, slippage) + margin * rules.stop_out_percent / 100
        self.at_stake = (1.01 * at_stake).tolist()

        self.lots, self.profit, self.fee = ([0.0] * len(distance) for _ in range(3))
        self.skips: dict[int, Skip] = {}
        self._unlearned: list[int] = []
        # A memoryview gives plain numbers as quickly as a list, and costs nothing to make.
        self._times, self._side = past.prices.time.data, past.plans.side.data
        self._fill, self._distance = self.positions.price.data, distance.data

    def put_gaps_before_polls(self) -> None:
        """The broker fires a stop that had moved earlier, and the bot one that has yet to."""
        if self.market.manages_trades:
            exits, moves, standing = (
                self.positions.exits,
                self._stop_moves,
                self.past.trades.stop.copy(),
            )
            standing[moves.row] = moves.stop
            has_moved = np.isin(exits.ending, (Ending.TRAILING_STOP, Ending.BREAK_EVEN))
            is_gap = exits.is_closed & exits.at_open & has_moved & (standing == exits.stop)
            self.gone_at = (self.gone_at - BEFORE_THE_POLL * is_gap).tolist()

    def settle(self, row: int) -> float:
        """Book a position's end, and return what that adds to the balance."""
        fee, nights = self.fee[row], self._nights[row]
        profit = cents(self._gain[row] * self.lots[row] * self._lot_value) - 2.0 * fee
        if nights:
            profit -= self._swap(row, nights)
        self.profit[row] = profit
        self._unlearned.append(row)
        return profit + fee

    def end_early(self, row: int, moment: int, price: float, ending: Ending) -> None:
        """Close a position before its own exit comes."""
        positions, one = self.positions, slice(row, row + 1)
        positions.end_early(row, self.bar_at(moment), moment, price, ending)
        self._gain[one], self._nights[one] = (
            positions.gain(one).tolist(),
            positions.nights(one).tolist(),
        )

    def bar_at(self, now: int) -> int:
        return bisect_right(self._times, now) - 1

    def is_shut(self, bar: int, now: int) -> bool:
        """Say whether `bar` has ended, with the next still to come."""
        times = self._times
        return now >= times[bar] + self.past.prices.seconds and bar + 1 < len(times)

    def price(self, row: int, now: int, at_levels: bool = True) -> float:
        """Return the price at which a position would close. On bars it stays at the open."""
        prices, bar = self.past.prices, self.bar_at(now)
        quotes, at = prices.opens, bar
        if self.is_shut(bar, now):
            quotes = prices.closes
        elif at_levels and (level := self._level_entries.get(bar)) and level[0] <= now:
            quotes, at = self._entry_quotes, level[1]
        return (quotes.bid if self._side[row] > 0 else quotes.ask).item(at)

    def floating(self, row: int, now: int) -> float:
        return cents(self._gain_at(row, self.price(row, now))) - self._swap_by(row, now)

    def margin_of(self, row: int) -> float:
        return cents(self.lots[row] * self._fill[row] * self._lot_value / self._leverage)

    def loss_from_now(self, row: int, now: int) -> float:
        """Return what equity loses if a position ends at its stop as it stands, with its costs."""
        stop = self.past.trades.stop.item(row)
        if self.market.manages_trades:
            moves = self._stop_moves
            first, end = moves.row.searchsorted((row, row + 1))
            if made := moves.bar[first:end].searchsorted(self.bar_at(now), "right"):
                stop = moves.stop.item(first + made - 1)
        to_come = max(self._side[row] * (self.price(row, now) - stop), 0.0)
        nearer = self._distance[row] - to_come
        return self.lots[row] * (self.loss[row] - nearer * self._lot_value)

    def under_pressure(
        self, row: int, since: int, until: int, net_lots: float
    ) -> tuple[HeldPosition, float, float]:
        """Describe a position for `stop_outs`, with its price at `since` and that price's move.

        If its bar ends by `until`, it moves to the extreme that hurts the market's `net_lots`.
        """
        prices, exits, bar = self.past.prices, self.positions.exits, self.bar_at(since)
        bars, first, move = prices.bars, self.price(row, since, at_levels=False), 0.0
        if not self.is_shut(bar, since) and (self.is_shut(bar, until) or self.bar_at(until) > bar):
            bid, ask = (bars.low, bars.ask_low) if net_lots > 0 else (bars.high, bars.ask_high)
            move = (bid if self._side[row] > 0 else ask).item(bar) - first
        change = move * self.signed_lots(row) * self._lot_value
        stop = (exits if exits.bar[row] == bar else self.past.trades).stop.item(row)
        floating = self._gain_at(row, first) - self._swap_by(row, since)
        to_stop = (stop - first) / move if change < 0 else np.inf
        return HeldPosition(floating, change, self.margin_of(row), to_stop), first, move

    def signed_lots(self, row: int) -> float:
        return self._side[row] * self.lots[row]

    def new_lessons(self) -> list[Lesson]:
        """Label, from their own results, the positions that have closed since the last call."""
        past, exits, lessons = self.past, self.positions.exits, []
        rows, self._unlearned = self._unlearned, []
        for row in rows:
            if not exits.is_closed.item(row):  # its file has ended
                continue
            bar = exits.bar.item(row)
            opens, after_open = self._times[bar], AT_CLOSE
            if self.positions.makes_way.item(row) or past.prices.is_refined.item(bar):
                after_open = exits.held_until.item(row) - opens
            known = opens, after_open
            if (settled := past.filled.settled_bar.item(row)) > bar:
                known = self._times[settled], AT_CLOSE
            risked = self._distance[row] * self.lots[row] * self._lot_value
            r = r_multiple(self.profit[row], risked)
            if self._barriers:
                label, decided = (column.item(row) for column in self._barriers)
                known = max(known, (int(decided), AT_CLOSE))
            else:
                label = label_from_r(self.market, r)
            # Of the last bar, only the open is known.
            if not isnan(label) and known < (self._times[-1], 1):
                lessons.append((*known, row, label, r))
        return lessons

    @cached_property
    def taken(self) -> Indices:
        """The rows that were traded. This and what follows are for a run that is over."""
        return np.flatnonzero(self._lots)

    @cached_property
    def money(self) -> tuple[Floats, Floats, Floats]:
        """The lots, the profit and the commission on entry of each of `taken`."""
        rows = self.taken
        fees = np.array(self.fee)[rows] if self.commission else np.zeros(len(rows))
        return self._lots[rows], np.array(self.profit)[rows], fees

    def trades(self, market: int = 0) -> AccountTrades:
        """Return a row for each of `taken`."""
        return self.positions.trades(self.taken, *self.money, market)

    def stop_moves(self, rows: Indices) -> Iterator[tuple[int, Indices, Floats]]:
        """Yield each of `rows`, the bars at whose opens its stop moves, and where it moves to."""
        past = self.past
        if self.market.manages_trades:
            own = (
                past.plans[rows],
                past.trades[rows],
                past.rules,
                self.positions.booked_at(rows) - 1,
            )
            for place, bars, stops in stop_moves(past.prices, *own):
                yield rows.item(place), bars, stops

    @cached_property
    def _lots(self) -> Floats:
        return np.array(self.lots)

    @cached_property
    def _entry_quotes(self) -> Quotes:
        return self.past.trades.quotes

    @cached_property
    def _level_entries(self) -> dict[int, tuple[int, int]]:
        """By bar, the moment and the row of an entry that comes after the open."""
        trades = self.past.trades
        rows, moment = np.flatnonzero(trades.entry_delay), trades.entry_time + trades.entry_delay
        return {trades.entry_bar.item(row): (moment.item(row), row) for row in rows.tolist()}

    @cached_property
    def _stop_moves(self) -> StopMoves:
        past, last = self.past, self.positions.booked_at(slice(None)) - 1
        return all_stop_moves(past.prices, past.plans, past.trades, past.rules, last)

    @cached_property
    def _barriers(self) -> tuple[Floats, Times] | None:
        past = self.past
        if self.market.label_kind != "triple_barrier":
            return None
        return barrier_labels(past.plans, past.prices, past.entry_bar)

    def _gain_at(self, row: int, price: float) -> float:
        return self._side[row] * (price - self._fill[row]) * self.lots[row] * self._lot_value

    def _swap_by(self, row: int, now: int) -> float:
        if not self.positions.has_swap:
            return 0.0
        opened = self.past.trades.entry_time.item(row)
        return self._swap(row, swap_nights(opened, now, self.spec.triple_swap_day))

    def _swap(self, row: int, nights: int) -> float:
        nightly = self.positions.nightly.item(row) * (self.lots[row] * self._lot_value)
        return cents(nights * nightly)
