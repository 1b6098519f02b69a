"""Would it pass? The days that a backtest's signals give, at several sizes of risk."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

from bot.config.settings import ChallengeSettings
from bot.evaluation.challenge import Chances, chances, day_results
from bot.market.timeframes import iso
from bot.research.backtest.account import BacktestAccount
from bot.research.backtest.timeline import Timeline

LEAST_TRADES = 30  # to give any chances
LEAST_DAYS = 60  # to show an edge
_SMALL_RISK = 0.5  # percent


def challenge_summary(
    timeline: Timeline,
    rules: ChallengeSettings,
    wanted: Sequence[Sequence[bool]] | None,
    ready_at: int,
) -> dict[str, Any]:
    """Give the chances at `risk.percent`, with `sizes` around it.

    `wanted` are the signals to trade, and `ready_at` is when the last market could start.
    """
    percent = max(past.data.market.risk.percent for past in timeline.pasts)
    scales = (0.5, 1, 2, 4) if percent <= _SMALL_RISK else (0.25, 0.5, 1, 2)
    sizes = {
        scale: _at_size(_trade_afresh(timeline, wanted, scale), rules, ready_at, percent * scale)
        for scale in scales
        if percent * scale <= 100
    }
    return sizes[1] | {"sizes": [*sizes.values()]}


def _trade_afresh(
    timeline: Timeline, wanted: Sequence[Sequence[bool]] | None, risk_scale: float
) -> BacktestAccount:
    """Trade each day on the starting balance, so that lots and margin are those of an attempt.

    No drawdown cuts the history short.
    """
    rules, resets, day_ends = timeline.rules, timeline.resets.tolist(), 0
    limits = rules.limits.model_copy(update={"drawdown_percent": None})
    account = BacktestAccount(timeline, limits if rules.enforces_limits else None, risk_scale)
    for now, market, row in timeline.offers(wanted):
        account.advance(now)
        if now >= day_ends:
            account.pay_in(rules.balance - account.balance)
            day_ends = resets[bisect_right(resets, now)]
        account.trade(account.markets[market], row)
    account.finish()
    return account


def _at_size(
    account: BacktestAccount, rules: ChallengeSettings, ready_at: int, percent: float
) -> dict[str, Any]:
    own, trades = account.timeline.rules, account.trades
    days = day_results(account.curve, account.days, own.balance)
    until = min(past.prices.time[-1] for past in account.timeline.pasts)
    shared = days[(days.time >= ready_at) & (days.time <= until)]
    days = shared if len(shared) >= LEAST_DAYS else days
    first, last = days.time[0], days.time[-1]
    count = int(
        (trades.is_closed & (trades.exit_time >= first) & (trades.entry_time <= last)).sum()
    )
    is_enough = count >= LEAST_TRADES and len(shared) >= LEAST_DAYS
    # The bot halts once one more trade could reach its limit.
    limit = own.limits.drawdown_percent if own.enforces_limits else None
    found = dict.fromkeys(field.name for field in fields(Chances))
    if count >= LEAST_TRADES:
        found = asdict(chances(days, rules, limit and max(limit - percent, 0.0), is_enough))
    history = {"from": iso(first)[:10], "to": iso(last)[:10], "trades": count}
    return {"risk_percent": percent, **found, **history, "has_enough_history": is_enough}
