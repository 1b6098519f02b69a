"""The signals of a walk-forward study, an audit or a backtest, for the explorer."""

from collections.abc import Mapping
from math import nan
from typing import Any

import numpy as np

from bot.config.market import Market
from bot.evaluation.statistics import within_limit
from bot.fills.outcomes import Outcomes
from bot.learning.gate import Skip
from bot.market.bars import Floats
from bot.market.columns import Indices
from bot.report.explorer import (
    NO_MOVES,
    ShownMarket,
    ShownSignals,
    moves_on_bars,
    trade_columns,
)
from bot.report.fates import Fate, fate_of_untraded
from bot.research.audit.run import Audit
from bot.research.backtest.run import MarketRun
from bot.research.drivers import Explained, ExplainingFilter, explained
from bot.research.judged_trades import has_trade
from bot.research.market_data import PastSignals
from bot.research.replay import Opinions
from bot.research.walkforward.protocol import walk
from bot.research.walkforward.run import Job, cases_of

_BARS_AROUND = 200  # an audited history, as the file may reach years beyond it
_AT_THE_LIMIT = Skip("max_positions", "the limit on open positions was reached")
_NO_RESULT = ("the bars give it no result", "")


def shown_run(run: MarketRun) -> ShownMarket:
    """Show one market of a backtest that was made to be `explained`."""
    assert isinstance(run.sieve, ExplainingFilter)
    past, skips, trades = run.past, run.skips(), run.account.trades()
    rows = range(count := len(past.signals))
    fates = [fate_of_untraded(skips[row].reason) if row in skips else Fate.TAKEN for row in rows]
    score, threshold = _scores(run.market, run.opinions, past.examples.break_even)
    columns = {
        "fate": np.array(fates, str),
        "score": score,
        "threshold": threshold,
        "lots": _spread(trades.lots, trades.row, count),
        "profit": _spread(trades.profit, trades.row, count),
    }
    return _on_bars(run.market.name, past, run.outcomes(), skips, run.sieve.effects, columns)


def shown_study(name: str, job: Job) -> ShownMarket:
    """Score the study's signals once more, this time noting what drove each score."""
    past, market, folds = PastSignals(job.data), job.data.market, job.folds
    cases, count = cases_of(past), len(past.signals)
    (forward,) = walk(market, cases, folds, job.protocol.fresh, explained)
    opinions, rows = forward.opinions, np.flatnonzero(has_trade(past))[forward.rows]
    assert isinstance(opinions, Explained)
    judged, is_kept = rows[forward.is_judged], opinions.kept[forward.is_judged]
    is_taken = within_limit(forward.judged(cases)[0], is_kept, job.data.most_open)

    fates = np.full(count, Fate.UNJUDGED, object)
    fates[rows[opinions.warming_up]] = Fate.COLD
    fates[past.outcomes.entry_time < folds[0].forward] = Fate.TRAINING
    fates[judged] = np.select([is_taken, is_kept], [Fate.TAKEN, Fate.SKIPPED], Fate.REFUSED)
    unjudged = np.flatnonzero(fates == Fate.UNJUDGED).tolist()
    skips = {row: past.refusals.get(row, _NO_RESULT) for row in unjudged}
    skips |= dict.fromkeys(judged[is_kept & ~is_taken].tolist(), _AT_THE_LIMIT)
    scores = _scores(market, opinions, cases.examples.break_even[forward.rows])
    score, threshold, effects = (_spread(c, rows, count) for c in (*scores, opinions.effects))
    columns = {"fate": fates.astype(str), "score": score, "threshold": threshold}
    return _on_bars(name, past, past.outcomes, skips, effects, columns)


def shown_audit(name: str, audit: Audit) -> ShownMarket:
    """Show the copies of another program's trades. Those that the filter keeps count as taken."""
    market, cases, copied, file = audit.market, audit.cases, audit.copied, audit.file
    (opinions,) = explained(market, cases.examples)
    assert isinstance(opinions, Explained)
    score, threshold = _scores(market, opinions, cases.examples.break_even)
    plans = copied.plans
    own_stop = cases.outcomes.entry_price - plans.side * (plans.slippage + plans.to_stop)
    shown = ShownSignals.of(
        bar_time=copied.signals.bar_time,
        side=copied.signals.side,
        fate=np.select(
            [opinions.warming_up, ~cases.allowed, opinions.kept],
            [Fate.COLD, Fate.UNJUDGED, Fate.TAKEN],
            Fate.REFUSED,
        ),
        score=score,
        threshold=threshold,
        stop=np.where(np.isnan(plans.stop_level), own_stop, plans.stop_level),
        target=plans.target_level,
        program_r=np.where(copied.was_open, nan, audit.evidence.alone.r),
        worst_r=audit.worst_r,
        **trade_columns(cases.outcomes),
    )
    times = np.append(copied.signals.bar_time, cases.outcomes.exit_time)
    first, last = file.bars["time"].searchsorted([times.min(), times.max()])
    bars = file.bars[max(first - _BARS_AROUND, 0) : last + _BARS_AROUND]
    return ShownMarket(name, market, bars, file.spec.digits, shown, opinions.effects)


def _scores(market: Market, opinions: Opinions, break_even: Floats) -> tuple[Floats, Floats]:
    """Return each score and its threshold, both as probabilities or both in R."""
    threshold = np.where(opinions.threshold == 0, nan, opinions.threshold)
    if market.label_kind != "r_multiple":
        return opinions.probability, threshold
    in_r = map(market.payoff.expected_r, threshold.tolist(), break_even.tolist())
    return opinions.expected_r, np.fromiter(in_r, float)


def _spread(values: Floats, rows: Indices, count: int) -> Floats:
    """Put `values` at `rows` of a longer column, which is otherwise unknown."""
    column = np.full((count, *values.shape[1:]), nan)
    column[rows] = values
    return column


def _on_bars(
    name: str,
    past: PastSignals,
    outcomes: Outcomes,
    skips: Mapping[int, tuple[str, str]],
    effects: Floats,
    columns: dict[str, Any],
) -> ShownMarket:
    market, trades, moves = past.data.market, past.trades, NO_MOVES
    if market.manages_trades:
        moves = moves_on_bars(past.prices, past.plans, trades, past.rules, past.exits)
        # A position may have been closed before its shadow, by a limit or a stop-out.
        moves = moves[
            ~outcomes.is_closed[moves.row] | (moves.time <= outcomes.exit_time[moves.row])
        ]
    no_skip = ("", "")
    why, detail = (
        np.array([skips.get(row, no_skip) for row in range(len(outcomes))], str).reshape(-1, 2).T
    )
    signals = ShownSignals.of(
        bar_time=past.signals.bar_time,
        side=past.signals.side,
        why=why,
        detail=detail,
        stop=trades.stop,
        target=trades.target,
        **trade_columns(outcomes, trades.is_void),
        **columns,
    )
    digits = past.data.terms.spec.digits
    return ShownMarket(name, market, past.data.bars, digits, signals, effects, moves)
