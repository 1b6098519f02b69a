"""Each signal in the journal, with what its position and its shadow trade came to."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache, partial
from math import nan
from typing import NamedTuple

import numpy as np

from bot.decision.exit_rules import exit_rules
from bot.decision.guards import REPEATABLE_GUARDS, market_refusals, proposals_on_bars
from bot.evaluation.forecasts import threshold_in_r
from bot.fills.bracket import place_brackets
from bot.fills.exits import find_exits
from bot.fills.outcomes import Outcomes, outcomes_of
from bot.fills.prices import Prices
from bot.fills.spreads import SpreadTerms, is_raw_spread
from bot.fills.trades import enter
from bot.journal.records import (
    HISTORY,
    LabelRecord,
    OrderRecord,
    OrderState,
    ProgramPosition,
    SignalRecord,
    StopMove,
    as_plans,
)
from bot.market.bars import Floats
from bot.market.columns import Bools
from bot.market.symbols import SymbolSpec
from bot.ops.readable import reason_text
from bot.report.copies import ruled_out, shadow_copies
from bot.report.explorer import NO_MOVES, ShownMoves, moves_on_bars
from bot.report.fates import Fate, fate_of_untraded
from bot.report.snapshot import ModelJournal
from bot.strategy.columns import Table

_COPY_ENDING = [
    "exit_time",
    "held_until",
    "exit_price",
    "exit_reason",
    "r",
    "is_undecided",
    "r_if_lucky",
    "overshoot_r",
]


@dataclass(frozen=True)
class SignalRow:
    index: int  # into each column of the results
    signal: SignalRecord
    label: LabelRecord | None
    order: OrderRecord | None  # the last attempt
    moves: list[StopMove]
    score: float  # the probability that it was given, or from a model of R the R expected
    threshold: float  # in the same unit; NaN for a model of R whose gate is off
    program: ProgramPosition | None = None  # the Expert Advisor's, if its entry was the signal

    @property
    def fate(self) -> Fate:
        if self.order and self.order.position_id is not None:
            return Fate.TAKEN
        return fate_of_untraded(self.signal.reason)

    @property
    def ending(self) -> str:
        """How its position stands, or why it has none."""
        if self.order is None:
            return self.signal.reason.replace("_", " ")
        if self.order.is_unsettled:
            return "order unsettled"
        if self.order.state is OrderState.FAILED:
            return "order failed"
        return reason_text(self.order.exit_reason or "open")


class SignalResults(NamedTuple):
    """Each has a row for every signal, oldest first. A result that is not known is NaN."""

    rows: list[SignalRow]
    real: Outcomes
    shadow: Outcomes
    is_forbidden: Bools  # by a guard of the market, so that the gate had no say
    is_lopsided: Bools  # a trade at a level that would count as forbidden, had the gate refused it
    stop: Floats  # these three are the shadow trade's
    target: Floats
    moves: ShownMoves = NO_MOVES

    @property
    def comparable(self) -> Outcomes:
        """The shadow trades of signals that have ended, or the position where bars are gone."""
        r = np.where(self.shadow.is_closed, self.shadow.r, self.real.r)
        return replace(self.shadow, r=np.where(self.real.exit_time > 0, r, nan))


def signal_results(model: ModelJournal) -> SignalResults:
    rows = _rows(model)
    seconds = model.market.timeframe.seconds
    began = [row.program.time if row.program else row.signal.bar_time + seconds for row in rows]
    ended = [(r.order and r.order.exit_time) or (r.label.exit_time if r.label else 0) for r in rows]
    times = {"entry_time": began, "exit_time": ended, "held_until": ended}
    real = Outcomes.of(
        **times,
        r=np.array([row.order and row.order.r for row in rows], float),
        entry_price=np.array([row.order and row.order.filled_price for row in rows], float),
    )
    shadow = Outcomes.of(**times, r=nan, exit_reason=np.full(len(rows), "", object))
    is_forbidden = np.array([signal.reason in REPEATABLE_GUARDS for signal in model.signals], bool)
    is_lopsided, (stop, target) = np.zeros_like(is_forbidden), np.full((2, len(rows)), nan)
    results = SignalResults(rows, real, shadow, is_forbidden, is_lopsided, stop, target)
    if model.market.follows_expert:
        _copy_on_bars(model, results)
    else:
        results = results._replace(moves=_follow_on_bars(model, results))
    for row in rows:
        is_copied = row.program and not np.isnan(shadow.r[row.index])  # as the passed ones are
        if row.label and row.label.source == "shadow" and not is_copied:
            shadow.r[row.index] = row.label.r
    return results


def _rows(model: ModelJournal) -> list[SignalRow]:
    labels = {label.signal: label for label in model.labels}
    orders = {order.signal: order for order in model.orders}
    held = {position.signal: position for position in model.program_positions}
    moves, base_rate = defaultdict(list), model.market.base_rate
    for move in model.stop_moves:
        moves[move.signal].append(move)

    def opinion(signal: SignalRecord) -> tuple[float, float]:
        if signal.expected_r is None:
            return signal.probability, signal.threshold
        least = threshold_in_r(signal.threshold, base_rate)
        return signal.expected_r, nan if least is None else least

    return [
        SignalRow(
            index, s, labels.get(s.id), orders.get(s.id), moves[s.id], *opinion(s), held.get(s.id)
        )
        for index, s in enumerate(model.signals)
    ]


def _prices(model: ModelJournal, digits: int, spread_points: float | None) -> Prices:
    is_raw = any(is_raw_spread(*s.plan.seen) for s in model.signals if s.plan.seen)
    seconds = model.market.timeframe.seconds
    return Prices(model.bars, SpreadTerms(10.0**-digits, seconds, spread_points, is_raw=is_raw))


def _copy_on_bars(model: ModelJournal, results: SignalResults) -> None:
    """Fill in the shadow copies of a program's entries, and ask the guards about each."""
    rows, shadow = results.rows, results.shadow
    shadow.entry_price[:] = [row.program.price if row.program else nan for row in rows]
    brackets = place_brackets(as_plans(row.signal.plan for row in rows), shadow.entry_price)
    results.stop[:], results.target[:] = brackets.stop, brackets.target
    if not len(model.bars):
        return
    first, end = model.bars["time"][0], model.bars["time"][-1] + model.market.timeframe.seconds
    markets, by_start = {start.number: start.market for start in model.starts}, defaultdict(list)
    prices_at = cache(partial(_prices, model))
    for row in rows:
        if row.program and first <= row.program.time < end:
            by_start[row.label.start if row.label else model.starts[-1].number].append(row)
    for start, group in by_start.items():
        market, plan = markets[start], group[-1].signal.plan
        entries = [(row.signal, row.program) for row in group if row.program]
        prices = prices_at(plan.digits, market.costs.spread_points)
        found = shadow_copies(prices, entries)
        closed = np.array([row.index for row in group])[found.is_closed]
        for name in _COPY_ENDING:
            getattr(shadow, name)[closed] = getattr(found, name)[found.is_closed]
        spec = model.spec or SymbolSpec(market.symbol, plan.digits, plan.tick_size, 1.0)
        for refused in ruled_out(market.risk, spec, prices, entries):
            results.is_forbidden[group[refused].index] |= group[refused].order is None


def _follow_on_bars(model: ModelJournal, results: SignalResults) -> ShownMoves:
    """Fill in the shadow trades whose bars are still kept, and return the moves of their stops.

    It asks the guards about each, as the service asks only about a signal that passes the gate.
    """
    prices_at = cache(partial(_prices, model))
    by_terms, has_next_bar = defaultdict(list), set(model.bars["time"][:-1].tolist())
    for row in results.rows:
        # What a function said during pre-training is not stored.
        is_known = row.signal.reason != HISTORY or not model.market.strategy.functions
        if is_known and row.signal.bar_time in has_next_bar:
            start = row.label.start if row.label else model.starts[-1].number
            by_terms[start, row.signal.plan.digits, row.signal.plan.tick_size].append(row)
    markets, moves = {start.number: start.market for start in model.starts}, [NO_MOVES]
    for (start, digits, tick_size), rows in by_terms.items():
        market, at = markets[start], [row.index for row in rows]
        prices = prices_at(digits, market.costs.spread_points)
        plans = as_plans(row.signal.plan for row in rows)
        entry_bar = prices.time.searchsorted([row.signal.bar_time for row in rows], "right")
        rules = exit_rules(market, _strategy_table(model), prices, tick_size)
        trades, shadow = enter(prices, plans, entry_bar), results.shadow
        exits = find_exits(prices, plans, trades, rules)
        found = outcomes_of(prices, plans, trades, exits, rules)
        moved = moves_on_bars(prices, plans, trades, rules, exits)
        moves.append(replace(moved, row=np.array(at)[moved.row]))
        results.stop[at] = np.where(trades.is_void, nan, trades.stop)
        results.target[at] = trades.target
        shadow.exit_price[at] = np.where(found.is_closed, found.exit_price, nan)
        shadow.exit_time[at] = np.where(found.is_closed, found.exit_time, shadow.exit_time[at])
        shadow.exit_reason[at] = np.where(found.is_closed, found.exit_reason, "")
        shadow.entry_time[at], shadow.entry_delay[at] = found.entry_time, found.entry_delay
        shadow.held_until[at] = np.where(found.is_closed, found.held_until, shadow.held_until[at])
        shadow.r[at], shadow.r_if_lucky[at] = found.r, found.r_if_lucky
        shadow.is_undecided[at] = found.is_undecided
        shadow.widening_r[at] = found.widening_r * found.is_closed
        shadow.overshoot_r[at] = np.where(found.is_closed, found.overshoot_r, 0.0)
        shadow.entry_price[at] = trades.entry  # as quoted, so that all slippage shows against it
        spec = model.spec or SymbolSpec(market.symbol, digits, tick_size, contract_size=1.0)
        atr = np.array([row.signal.atr for row in rows])
        for refused in market_refusals(proposals_on_bars(market.risk, spec, prices, trades, atr)):
            row = rows[refused]
            results.is_forbidden[row.index] |= row.order is None
            results.is_lopsided[row.index] = bool(row.order) and row.signal.plan.level is not None
    return ShownMoves.joined(moves)


def _strategy_table(model: ModelJournal) -> Table:
    """Lay what the service noted of the strategy beside the bars, as a report runs no function."""
    said = [model.strategy_values.get(time, {}) for time in model.bars["time"].tolist()]
    names = {name for values in said for name in values}
    return {name: np.array([values.get(name, nan) for values in said]) for name in names}
