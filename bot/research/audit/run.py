"""Another program's trades as cases for the walk-forward study.

They have no known stop, so R is taken from the ATR at entry, and break-even from earlier results.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bot.config.market import Market
from bot.decision.labels import label_from_result
from bot.errors import InputError
from bot.files import BarFile
from bot.files.deals import Trade
from bot.fills.shadow import Plan
from bot.fills.spreads import SpreadTerms, spreads
from bot.market.bars import Floats
from bot.market.symbols import Side
from bot.market.timeframes import HOUR
from bot.research.audit.clock_check import bar_of, check_fills
from bot.research.cases import Case
from bot.research.walkforward.protocol import Protocol
from bot.research.walkforward.run import Study, study
from bot.strategy.signals import Signal

FEWEST_LESSONS = 30  # closed trades, before their win rate and sizes mean anything
_VALUE_TRADES = 20


class Lined(NamedTuple):
    """A closed trade on the bars' clock. `bar` is the one in which it was entered."""

    trade: Trade
    signal: Signal
    bar: int
    entry_time: int
    exit_time: int
    known_time: int


def audit(
    market: Market, trades: Sequence[Trade], file: BarFile, shift: float = 0.0, tried: int = 1
) -> Study:
    """Judge the filter on one symbol's trades, in order of entry, moved by `shift` hours."""
    if market.label.kind == "triple_barrier":
        raise InputError(
            "label.kind: triple_barrier does not learn from a trade's own result. "
            "For an audit, set profit, cost_adjusted or r_multiple."
        )
    if file.unknown_point and market.costs.spread_points:
        raise InputError(file.unknown_point)
    fills = [deal for trade in trades for deal in (trade.entry, trade.exit) if deal]
    # A close-by is booked at a position's entry price, not at the market's.
    fit = check_fills([deal for deal in fills if deal.reason != "opposite"], file, shift)
    lined = _line_up(market, trades, file, round(shift * HOUR), fit.doubt)
    market, cases = audit_cases(market, lined, file)
    judged = [case.entry_time for case in cases if case.allowed]
    month = np.datetime64(int(judged[0]), "s").astype("M8[M]").astype("M8[s]").astype(np.int64)
    folds = Protocol(train=0, validate=0).folds(int(month), int(judged[-1]))
    found = study(market, cases, folds, tried=tried)
    if guessed := sum(each.trade.guessed for each in lined):
        # An entry given an older position's exit is credited with a move that its features saw.
        found.result["verdict"] = "not_ready"
        found.result["reasons"].append(
            f"The exits of {guessed:,} trades are guessed, which can look like an edge. Give a "
            "history with position ids, or the word 'terminal'."
        )
    earlier = sum(each.signal.bar_time < file.bars["time"][each.bar - 1] for each in lined)
    found.result["history"] = _account(trades, lined, cases, found) | {
        "fills_that_fit": fit.share,
        "clock_doubt_hours": fit.doubt / HOUR,
        "scored_earlier": int(earlier),
    }
    return found


def _line_up(
    market: Market, trades: Sequence[Trade], file: BarFile, shift: int, doubt: int
) -> list[Lined]:
    """Describe each trade by the last bar that had closed even `doubt` seconds before its entry."""
    entries = np.array([trade.entry.time for trade in trades]) + shift
    sides = np.array([trade.entry.side for trade in trades])
    opens, seconds = file.bars["time"], file.timeframe.seconds
    closes = np.minimum(opens[:-1] + seconds, opens[1:])
    bars, signals = bar_of(file.bars, seconds, entries), {}
    closed = np.where(bars > 0, closes.searchsorted(entries - doubt, "right") - 1, -1)
    for side in Side:
        at = np.unique(closed[(sides == side) & (closed >= 0)])
        signals[side] = market.strategy.signals_at(file.bars[:-1], at, np.full(len(at), side))
    rows = zip(trades, bars.tolist(), closed.tolist(), entries.tolist(), strict=True)
    return [
        Lined(trade, signal, bar, entry, trade.exit.time + shift, trade.settled + shift)
        for trade, bar, last, entry in rows
        if trade.exit and (signal := signals[trade.entry.side].get(last))
    ]


def audit_cases(market: Market, lined: Sequence[Lined], file: BarFile) -> tuple[Market, list[Case]]:
    """Also return the market whose new model starts at the win rate of the first trades closed."""
    order = np.argsort([each.known_time for each in lined], kind="stable")
    known = np.array([each.known_time for each in lined])[order]
    before = known.searchsorted([each.entry_time for each in lined])
    lessons = max(market.gate.min_labels, FEWEST_LESSONS)
    if not (before >= lessons).any():
        raise InputError(
            f"Too few trades: {len(lined):,} are closed and have {market.strategy.warm_up:,} bars "
            f"before them, and the first {lessons:,} only teach the model.\nGive a longer history "
            f"with bars that cover it, or lower gate.min_labels (no less than {FEWEST_LESSONS} "
            "are used)."
        )
    distances = market.risk.stop_atr * np.array([each.signal.atr for each in lined])
    values = np.empty(len(lined))
    values[order] = _lot_values([lined[at].trade for at in order], file.lot_value)
    r = np.array([each.trade.net / each.trade.lots for each in lined]) / values / distances
    wins, losses = _running_mean(r[order]), _running_mean(-r[order])
    # A regressor expects a loss to be about -1, as it is with a stop.
    unit = losses[lessons] if market.label.kind == "r_multiple" else 1.0
    labels = np.array([label_from_result(market, result / unit).value for result in r.tolist()])
    terms = SpreadTerms(file.spec.point, file.timeframe.seconds, market.costs.spread_points)
    spread = spreads(file.bars, terms).open
    cases = [
        Case(
            each.signal,
            Plan(each.signal.side, losses[seen], wins[seen], file.spec.tick_size, file.spec.digits),
            each.entry_time,
            each.exit_time,
            each.known_time,
            r=float(r[at]),
            label=float(labels[at]),
            spread_r=float(spread[each.bar] / distances[at]),
            allowed=seen >= lessons,
        )
        for at, (each, seen) in enumerate(zip(lined, before.tolist(), strict=True))
    ]
    rate = (int((labels[order[:lessons]] > 0).sum()) + 1) / (lessons + 2)
    bracket = market.risk.model_copy(update={"stop_atr": rate, "target_atr": 1 - rate})
    return market.model_copy(update={"risk": bracket}), cases


def _running_mean(results: Floats) -> list[float]:
    """Return the mean of those above zero among the first 0, 1, 2..., with one 1 R to start."""
    above = np.append(1.0, np.maximum(results, 0.0))
    means: list[float] = (above.cumsum() / (above > 0).cumsum()).tolist()
    return means


def _lot_values(trades: Sequence[Trade], assumed: float) -> Floats:
    """Return what a lot made per unit of price, over each trade and those closed just before."""
    sizes = np.abs([(trade.gain, trade.move) for trade in trades]).T
    gains, moves = (np.convolve(size, np.ones(_VALUE_TRADES))[: len(trades)] for size in sizes)
    shown = (gains > 0) & (moves > 0)
    values: Floats = np.divide(gains, moves, out=np.full(len(trades), assumed), where=shown)
    return values


def _account(
    trades: Sequence[Trade], lined: Sequence[Lined], cases: Sequence[Case], found: Study
) -> dict[str, Any]:
    """Say where every trade went, and what the judged ones made at their own sizes."""
    money = dict[tuple[float, float, float], list[float]]()
    for each, case in zip(lined, cases, strict=True):
        money.setdefault((case.entry_time, case.exit_time, case.r), []).append(each.trade.net)

    def profit(run: Sequence[Any]) -> float:
        twins = (money[trade.entry_time, trade.exit_time, trade.r] for trade in run)
        return round(sum(sum(nets) / len(nets) for nets in twins), 2)

    closed = [trade for trade in trades if trade.exit]
    open_until = np.maximum.accumulate([each.exit_time for each in lined])
    return {
        "trades": len(closed),
        "net_profit": round(sum(trade.net for trade in closed), 2),
        "still_open": len(trades) - len(closed),
        "without_bars": len(closed) - len(lined),
        "only_learned": len(lined) - len(found.unfiltered),
        "overlapping": int((open_until[:-1] > [each.entry_time for each in lined[1:]]).sum()),
        "judged_profit": profit(found.unfiltered),
        "kept_profit": profit(found.filtered),
    }
