"""The audit of one market: the program's own results, its copies', and the filter's among those."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bot.config.market import Market
from bot.evaluation.bounds import JudgedTrades
from bot.files.bars import BarFile
from bot.files.deals.history_file import HistoryFile
from bot.files.deals.pairing import Trade
from bot.market.bars import Floats, Times
from bot.market.columns import Bools
from bot.market.timeframes import HOUR, iso
from bot.research.audit.clock_check import bar_of
from bot.research.audit.copied import Copied, copy_trades
from bot.research.audit.program import own_results
from bot.research.audit.risk import HiddenRisk, hidden_risk
from bot.research.audit.verdicts import Evidence, verdicts
from bot.research.signals_table import SignalsTable, signals_table
from bot.research.walkforward.protocol import Cases, Fold, Protocol, walk
from bot.research.walkforward.run import Study, study


class Audit(NamedTuple):
    study: Study  # its trades are the copies
    signals: SignalsTable
    market: Market
    file: BarFile
    cases: Cases  # a row for each copy, as in the columns of `copied`
    copied: Copied
    evidence: Evidence
    risk: HiddenRisk
    worst_r: Floats  # the furthest that each copy's original was behind, in the copy's R


def audit(
    market: Market,
    trades: Sequence[Trade],
    file: BarFile,
    history: HistoryFile,
    shift: float = 0.0,
    tried: int = 1,
) -> Audit:
    """Judge one symbol's trades, in order of entry, moved by `shift` hours.

    `market` follows an Expert Advisor, and `history` is the whole file that the trades are from.
    """
    copied = copy_trades(market, trades, file, history, shift)
    risk = hidden_risk(trades, file, history, shift, market)
    own, seconds = [copied.trades[row] for row in copied.rows], round(shift * HOUR)
    yardstick, to_stop = market.risk.stop_atr * copied.signals.atr, copied.plans.to_stop
    program = replace(own_results(own, file, seconds, yardstick), is_open=copied.was_open)
    alone = replace(program, r=program.r * yardstick / to_stop)

    outcomes = replace(copied.outcomes, r=np.where(copied.has_result, copied.outcomes.r, np.nan))
    cases = Cases(copied.examples, outcomes, allowed=copied.has_result)
    folds = _months(np.array([trade.entry.time for trade in own or trades]) + seconds)
    forward, *_ = forwards = walk(market, cases, folds, fresh=False)
    opinions, is_judged = forward.opinions, forward.is_judged
    folds = _months(outcomes.entry_time[is_judged]) if is_judged.any() else folds[-1:]
    forwards = [each._replace(offsets=(0.0,) * len(folds)) for each in forwards]
    copies = copied.outcomes[copied.outcomes.is_closed]
    found = study(market, cases, folds, forwards, copies, tried)

    evidence = Evidence(copied, program, alone, is_judged, risk.dependent, market)
    taken, money = is_judged & opinions.kept, np.array([trade.net for trade in own])
    figures = _history(trades, copied, program, file, seconds, is_judged, taken) | risk.figures
    found.result.update(
        verdicts(found.result, [evidence], tried), history=figures, hidden_risk=risk.lines
    )
    table = signals_table(market, copied.signals, outcomes, opinions, opinions.expected_r, taken)
    worst_r = risk.worst_r[copied.rows] * yardstick / to_stop
    more: dict[str, Floats] = {
        "program_r": alone.r,
        "program_profit": money.round(2),
        "worst_r": worst_r,
    }
    table |= {name: column[copied.has_result] for name, column in more.items()}
    return Audit(found, table, market, file, cases, copied, evidence, risk, worst_r)


def _months(entries: Times) -> list[Fold]:
    first = entries[0].astype("M8[s]").astype("M8[M]").astype("M8[s]").astype(np.int64)
    return Protocol(train=0, validate=0).folds(int(first), int(entries[-1]))


def _history(
    trades: Sequence[Trade],
    copied: Copied,
    program: JudgedTrades,
    file: BarFile,
    shift: int,
    is_judged: Bools,
    taken: Bools,
) -> dict[str, Any]:
    closed = [trade.net for trade in trades if trade.exit]
    money = np.array([copied.trades[row].net for row in copied.rows])
    is_covered = copied.has_result & ~copied.was_open
    is_too_tight = copied.is_too_tight & ~copied.was_open
    entries = np.array([trade.entry.time for trade in trades if trade.exit], np.int64) + shift
    on_bars = int((bar_of(file.bars, file.timeframe.seconds, entries) >= 0).sum())
    entry_bar = bar_of(file.bars, file.timeframe.seconds, program.entry_time)
    open_until = np.maximum.accumulate(program.exit_time)
    return {
        "first_trade": iso(trades[0].entry.time + shift),
        "last_trade": iso(max(trade.fills[-1].time for trade in trades) + shift),
        "trades": len(closed),
        "net_profit": round(sum(closed), 2),
        "still_open": len(trades) - len(closed),
        "without_bars": len(closed) - int((is_covered | is_too_tight).sum()),
        "in_warm_up": on_bars - int((~copied.was_open).sum()),
        "stop_within_spread": int(is_too_tight.sum()),
        "only_learned": int((is_covered & ~is_judged).sum()),
        "overlapping": int((open_until[:-1] > program.entry_time[1:]).sum()),
        "judged_profit": round(float(money[is_judged].sum()), 2),
        "kept_profit": round(float(money[taken].sum()), 2),
        "fills_that_fit": copied.fit.share,
        "clock_doubt_hours": copied.fit.doubt / HOUR,
        "scored_earlier": int((copied.signals.bar < entry_bar - 1).sum()),
    }
