"""When the limits halted a run or refused its trades, or would have if it ignored them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bot.evaluation.statistics import max_drawdown_percent
from bot.learning.gate import Skip
from bot.market.columns import Indices
from bot.research.backtest.account import BacktestAccount
from bot.research.backtest.ledger import Halt

_SLACK = 1.1  # on a planned loss, for slippage and swap
_NEAR = 0.99  # of a limit
_FEW_DAYS = 10


class LimitEffects(NamedTuple):
    halts: list[Halt]
    first_refusals: dict[str, int]  # the time of each limit's first, before any drawdown halt
    all_refused: bool


def limit_effects(
    run: BacktestAccount, wanted: Sequence[Sequence[bool]] | None = None
) -> LimitEffects:
    bound = run if run.ledger else _under_limits(run, wanted)
    if bound is None:
        return LimitEffects([], {}, all_refused=False)
    stopped = bound.halts[-1].time if _has_stopped(bound) else np.inf
    skips, firsts = [market.skips for market in bound.markets], dict[str, int]()
    for now, market, row in run.timeline.signals:
        if now < stopped and (skip := skips[market].get(row)) and _is_of_a_limit(skip):
            firsts.setdefault(skip.reason, now)
    has_none = not bound.entry_equity and all(
        row in own for own, market in zip(skips, run.markets, strict=True) for row in market.taken
    )
    return LimitEffects(bound.halts, firsts, all_refused=bool(firsts) and has_none)


def _is_of_a_limit(skip: Skip) -> bool:
    return skip.reason.endswith("_limit")


def _under_limits(
    free: BacktestAccount, wanted: Sequence[Sequence[bool]] | None
) -> BacktestAccount | None:
    """Trade the same signals again under the limits, up to a drawdown halt.

    The two runs are the same until a limit has its say. So up to then, only the days on which one
    comes near are repeated. If there is no such day, this gives None.
    """
    if not len(free.trades) or not len(in_doubt := _days_in_doubt(free)):
        return None
    timeline, days, curve = free.timeline, free.days, free.curve
    account = BacktestAccount(timeline, timeline.rules.limits)
    entered = (free.trades.entry_time + free.trades.entry_delay).searchsorted(days.time)
    peaks = np.maximum(
        np.maximum.accumulate(np.append(0.0, np.maximum.reduceat(curve.equity, days.row)[:-1])),
        np.maximum.accumulate([0.0, *free.entry_equity])[entered],
    )
    ends = np.append(curve.time[days.row[1:] - 1], curve.time[-1])
    is_isolated = _are_isolated(free, len(in_doubt))
    for first, last in _spells(free, entered, in_doubt):
        since, until = days.time.item(first), ends.item(last)
        account.start_over(since, days.start_balance.item(first), peaks.item(first))
        has_refused = _trade(account, timeline.offers(wanted, since, until))
        account.advance(until)
        if (has_refused or account.halts) and not is_isolated:
            _trade(account, timeline.offers(wanted, since=until + 1))
            if not _has_stopped(account):
                account.finish()
            break
    return account


def _are_isolated(free: BacktestAccount, days: int) -> bool:
    """Say whether the days in doubt are too few to change what follows them.

    Even if the limits cost two trades on each, the drawdown must stay clear of its limit.
    """
    if days > _FEW_DAYS:
        return False
    limit, curve = free.timeline.rules.limits.drawdown_percent, free.curve
    largest = 100 * _SLACK * float((free.trades.planned_loss / free.entry_equity).max())
    deepest = max_drawdown_percent(curve.equity, curve.worst)
    return limit is None or deepest + (1 + 2 * days) * largest < limit


def _trade(account: BacktestAccount, offers: Iterable[tuple[int, int, int]]) -> bool:
    """Say whether a limit refused any."""
    has_refused = False
    for now, number, row in offers:
        if _has_stopped(account):
            break
        account.advance(now)
        if not account.trade(market := account.markets[number], row):
            has_refused |= _is_of_a_limit(market.skips[row])
    return has_refused


def _has_stopped(account: BacktestAccount) -> bool:
    return bool(account.halts) and account.halts[-1].reason == "drawdown_limit"


def _spells(free: BacktestAccount, entered: Indices, in_doubt: Indices) -> list[tuple[int, int]]:
    """Give the first and last day of each spell to repeat. It begins with nothing open."""
    held_until = np.where(free.trades.is_closed, free.trades.held_until, np.inf)
    last_exit = np.maximum.accumulate(np.append(-np.inf, held_until))[entered]
    flat = np.flatnonzero(last_exit < free.days.time)
    # The day after is included, as a poll sees the loss of a day's last bar only then.
    firsts = flat[flat.searchsorted(in_doubt, "right") - 1]
    lasts = (in_doubt + 1).clip(max=len(free.days) - 1)
    spells: list[tuple[int, int]] = []
    for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
        spells.append((spells.pop()[0] if spells and first <= spells[-1][1] else first, last))
    return spells


def _days_in_doubt(free: BacktestAccount) -> Indices:
    """Find the days on which a limit may have had a say, and a few more."""
    limits, curve, days, trades = free.timeline.rules.limits, free.curve, free.days, free.trades
    entered, planned = trades.entry_time + trades.entry_delay, trades.planned_loss
    held_until = np.where(trades.is_closed, trades.held_until, np.inf)
    by_exit = held_until.argsort(kind="stable")
    gone = held_until[by_exit].searchsorted(entered)
    at_risk = _SLACK * (planned.cumsum() - np.append(0.0, planned[by_exit].cumsum())[gone])
    row, equity = curve.time.searchsorted(entered, "right") - 1, np.array(free.entry_equity)
    capital = np.minimum(equity, np.minimum(curve.balance[row - 1], curve.balance[row]))
    capital = np.where(gone == np.arange(len(trades)), equity, capital)

    day = days.row.searchsorted(row, "right") - 1
    low, high = days.worst.copy(), np.maximum.reduceat(curve.equity, days.row)
    np.minimum.at(low, day, capital - at_risk)
    np.maximum.at(high, day, equity)
    start = np.maximum(np.maximum(days.start, days.start_balance), curve.equity[days.row])
    np.maximum.at(start, day, equity * (row == days.row[day]))
    in_doubt = np.zeros(len(days), np.bool_)
    peak = np.maximum.accumulate(np.maximum(high, start))
    for limit, mark in ((limits.daily_loss_percent, start), (limits.drawdown_percent, peak)):
        if limit:
            in_doubt |= 100 * (mark - low) >= _NEAR * limit * mark
    if limits.open_risk_percent:
        in_doubt[day[100 * at_risk >= limits.open_risk_percent * capital]] = True
    return np.flatnonzero(in_doubt)
