"""Another program's trades as cases for the walk-forward study.

They have no known stop, so R is taken from the ATR at entry, and break-even from earlier results.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bot.config.market import LabelSettings, Market
from bot.decision.labels import break_even_rates, label_from_r
from bot.errors import InputError
from bot.evaluation.bounds import JudgedTrades
from bot.files.bars import BarFile
from bot.files.deals.pairing import Trade
from bot.fills.outcomes import Outcomes, r_multiple
from bot.fills.plans import Plans
from bot.fills.spreads import SpreadTerms, spreads
from bot.market.bars import Floats
from bot.market.timeframes import HOUR
from bot.research.audit.clock_check import bar_of, check_fills
from bot.research.audit.program import closed_at_the_end, doubts
from bot.research.judged_trades import with_extremes
from bot.research.replay import Examples
from bot.research.signals_table import SignalsTable, signals_table
from bot.research.walkforward.protocol import Cases, Protocol, walk
from bot.research.walkforward.run import Study, study
from bot.research.walkforward.sensitivity import forecasts
from bot.strategy.signals import Signals

FEWEST_LESSONS = 30  # closed trades, before their win rate and sizes mean anything
_VALUE_TRADES = 20


class Audit(NamedTuple):
    study: Study
    signals: SignalsTable
    # The rest is for a page to show each trade.
    market: Market  # as its filter was set up
    cases: Cases
    trades: tuple[Signals, Floats, Floats]  # what described each, its net profit and its lots
    in_r: tuple[float, float]  # multiply an expected result by the first, and add the second


def audit(
    market: Market, trades: Sequence[Trade], file: BarFile, shift: float = 0.0, tried: int = 1
) -> Audit:
    """Judge the filter on one symbol's trades, in order of entry, moved by `shift` hours."""
    if market.label_kind == "triple_barrier":
        raise InputError(
            "label.kind: triple_barrier does not learn from a trade's own result. "
            "For an audit, set profit, cost_adjusted or r_multiple."
        )
    if file.unknown_point and market.costs.spread_points:
        raise InputError(file.unknown_point)
    fills = [deal for trade in trades for deal in (trade.entry, trade.exit) if deal]
    # A close-by is booked at a position's entry price, not at the market's.
    fit = check_fills([deal for deal in fills if deal.reason != "opposite"], file, shift)
    seconds, required_r = round(shift * HOUR), market.payoff.required_r
    closed, signals = _describe(market, trades, file, seconds, fit.doubt)
    whole, valued = _whole_history(market, trades, file, seconds, fit.doubt)
    outcomes = _judged_trades(market, closed, signals, file, seconds)
    market, cases, plans, unit = _cases(market, signals, outcomes)
    judged = outcomes.entry_time[cases.allowed]
    month = judged[0].astype("M8[s]").astype("M8[M]").astype("M8[s]").astype(np.int64)
    folds = Protocol(train=0, validate=0).folds(int(month), int(judged[-1]))
    forward, *_ = forwards = walk(market, cases, folds, fresh=False)
    found, opinions = study(market, cases, folds, forwards, whole, tried), forward.opinions
    found.result["strategy"] |= doubts(found.result["strategy"], valued)
    if guessed := sum(trade.guessed for trade in closed):
        # An entry given an older position's exit is credited with a move that its features saw.
        found.result["verdict"] = "not_ready"
        found.result["reasons"].append(
            f"The exits of {guessed:,} trades are guessed, which can look like an edge. Give a "
            "history with position ids, or the word 'terminal'."
        )
    if 0 < found.result["filtered"]["total_r"] <= (held := -whole.r[whole.is_open].sum()):
        found.result["verdict"] = "not_ready"
        found.result["reasons"].append(
            f"Positions still open have lost {held:,.1f} R, more than its closed trades made."
        )
    taken, money = forward.is_judged & opinions.kept, np.array([trade.net for trade in closed])
    entry_bar = bar_of(file.bars, file.timeframe.seconds, outcomes.entry_time)
    open_until = np.maximum.accumulate(outcomes.exit_time)
    every = [trade.net for trade in trades if trade.exit]
    found.result["history"] = {
        "trades": len(every),
        "net_profit": round(sum(every), 2),
        "still_open": len(trades) - len(every),
        "without_bars": len(every) - len(closed),
        "only_learned": len(closed) - len(found.unfiltered),
        "overlapping": int((open_until[:-1] > outcomes.entry_time[1:]).sum()),
        "judged_profit": round(float(money[forward.is_judged].sum()), 2),
        "kept_profit": round(float(money[taken].sum()), 2),
        "fills_that_fit": fit.share,
        "clock_doubt_hours": fit.doubt / HOUR,
        "scored_earlier": int((signals.bar < entry_bar - 1).sum()),
    }
    expected_r = opinions.expected_r * unit + required_r
    found.result["forecasts"] = forecasts(found.gated.outcomes, expected_r[forward.is_judged])
    if market.label_kind != "r_multiple":
        expected_r = plans.expected_gain(opinions.probability)
    table = signals_table(market, signals, cases.outcomes, opinions, expected_r, taken)
    lots = np.array([trade.lots for trade in closed])
    return Audit(found, table, market, cases, (signals, money, lots), (unit, required_r))


def _whole_history(
    market: Market, trades: Sequence[Trade], file: BarFile, shift: int, doubt: int
) -> tuple[JudgedTrades, list[Trade]]:
    """Return the trades that the bars cover, then all of them, with the open ones valued."""
    by_exit = sorted(trades, key=lambda trade: (trade.exit is not None, trade.settled))
    valued = closed_at_the_end(trades, float(_lot_values(by_exit, file.lot_value)[-1]))
    covered, signals = _describe(market, valued, file, shift, doubt)
    still_open = {trade.entry for trade in trades if not trade.exit}
    is_open = np.array([trade.entry in still_open for trade in covered])
    return replace(_judged_trades(market, covered, signals, file, shift), is_open=is_open), valued


def _judged_trades(
    market: Market, trades: Sequence[Trade], signals: Signals, file: BarFile, shift: int
) -> JudgedTrades:
    # A position that was added to swung as all its lots, but its R is that of the first order.
    growth = np.array([max(trade.most_held / trade.lots, 1.0) for trade in trades])
    outcomes = _outcomes(market, trades, signals, file, shift)
    found = with_extremes(
        outcomes, file.bars, signals.side, market.risk.stop_atr * signals.atr / growth
    )
    return replace(found, cost_r=_spread_r(market, signals, file))


def _describe(
    market: Market, trades: Sequence[Trade], file: BarFile, shift: int, doubt: int
) -> tuple[list[Trade], Signals]:
    """Describe each closed trade by the last bar that had closed `doubt` seconds before its entry.

    Trades that the bars cannot describe are left out.
    """
    trades = [trade for trade in trades if trade.exit]
    entries = np.array([trade.entry.time for trade in trades], np.int64) + shift
    opens, seconds = file.bars["time"], file.timeframe.seconds
    closes = np.minimum(opens[:-1] + seconds, opens[1:])
    last = closes.searchsorted(entries - doubt, "right") - 1
    rows = np.flatnonzero((bar_of(file.bars, seconds, entries) > 0) & (last >= 0))
    sides = [trades[row].entry.side for row in rows]
    signals = market.strategy.describe(file.bars[:-1], last[rows], sides)
    return [trades[row] for row in rows[np.isin(last[rows], signals.bar)]], signals


def _outcomes(
    market: Market, trades: Sequence[Trade], signals: Signals, file: BarFile, shift: int
) -> Outcomes:
    exits = [trade.exit for trade in trades if trade.exit]
    entry_time, exit_time, known_time = shift + np.array(
        [
            [t.entry.time for t in trades],
            [deal.time for deal in exits],
            [t.settled for t in trades],
        ],
        np.int64,
    )
    order, lot_values = known_time.argsort(kind="stable"), np.empty(len(trades))
    lot_values[order] = _lot_values([trades[row] for row in order], file.lot_value)
    net_move = np.array([trade.net / trade.lots for trade in trades]) / lot_values
    risked, seconds = market.risk.stop_atr * signals.atr, file.timeframe.seconds
    spread = spreads(file.bars, SpreadTerms(file.spec.point, seconds, market.costs.spread_points))
    return Outcomes.of(
        entry_time=entry_time,
        exit_time=exit_time,
        held_until=exit_time,
        r=r_multiple(net_move, risked),
        entry_price=[trade.entry.price for trade in trades],
        exit_price=[deal.price for deal in exits],
        exit_reason=[deal.reason or "unknown" for deal in exits],
        spread_r=spread.open[bar_of(file.bars, seconds, entry_time)] / risked,
        known_time=known_time,
    )


def _cases(
    market: Market, signals: Signals, outcomes: JudgedTrades
) -> tuple[Market, Cases, Plans, float]:
    """Label the trades, and plan each to win and lose what those closed before it did, in R.

    Also returns the market whose new model starts at the win rate of the first trades closed, and
    the R that counts as 1 to a learner of R.
    """
    order = outcomes.known_time.argsort(kind="stable")
    before = outcomes.known_time[order].searchsorted(outcomes.entry_time)
    lessons = max(market.gate.min_labels, FEWEST_LESSONS)
    if not (before >= lessons).any():
        raise InputError(
            f"Too few trades: {len(order):,} are closed and have {market.strategy.warm_up:,} bars "
            f"before them, and the first {lessons:,} only teach the model.\nGive a longer history "
            f"with bars that cover it, or lower gate.min_labels (no less than {FEWEST_LESSONS} "
            "are used)."
        )
    wins, losses = _running_mean(outcomes.r[order]), _running_mean(-outcomes.r[order])
    # A regressor expects a loss to be about -1, as it is with a stop.
    unit = float(losses[lessons])
    in_units = outcomes.r / unit if market.label_kind == "r_multiple" else outcomes.r
    outcomes = replace(outcomes, label=label_from_r(market, in_units))
    rate = (int((outcomes.label[order[:lessons]] > 0).sum()) + 1) / (lessons + 2)
    bracket = market.risk.model_copy(update={"stop_atr": rate, "target_atr": 1 - rate})
    market = market.model_copy(update={"risk": bracket})
    plans = Plans.of(
        side=signals.side, to_stop=losses[before], to_target=wins[before], tick_size=0.0, digits=0
    )
    required_r = market.payoff.required_r
    examples = Examples.of(
        features=signals.features,
        break_even=break_even_rates(market, plans),
        entry_time=outcomes.entry_time,
        label=outcomes.label,
        known_time=outcomes.known_time,
        r=(outcomes.r - required_r) / unit,
        cost_r=(outcomes.cost_r + required_r) / unit,
        side=signals.side,
    )
    if market.model.kind == "bayes":  # these trades are no fixed bracket, whatever the label
        market = market.changed(label=LabelSettings(kind="r_multiple"))
    return market, Cases(examples, outcomes, allowed=before >= lessons), plans, unit


def _spread_r(market: Market, signals: Signals, file: BarFile) -> Floats:
    """Return the spread of each signal's bar, in R: the one cost that is known before a trade."""
    terms = SpreadTerms(file.spec.point, file.timeframe.seconds, market.costs.spread_points)
    return spreads(file.bars, terms).low[signals.bar] / (market.risk.stop_atr * signals.atr)


def _running_mean(results: Floats) -> Floats:
    """Return the mean of those above zero among the first 0, 1, 2..., with one 1 R to start."""
    above = np.append(1.0, np.maximum(results, 0.0))
    means: Floats = above.cumsum() / (above > 0).cumsum()
    return means


def _lot_values(trades: Sequence[Trade], assumed: float) -> Floats:
    """Return what a lot made per unit of price, over each trade and those closed just before."""
    sizes = np.abs([(0.0, 0.0), *((trade.gain, trade.move) for trade in trades)]).T
    gains, moves = (np.convolve(size, np.ones(_VALUE_TRADES))[1 : len(size)] for size in sizes)
    shown = (gains > 0) & (moves > 0)
    values: Floats = np.divide(gains, moves, out=np.full(len(trades), assumed), where=shown)
    return values
