"""What a backtest came to, as `--json` gives it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from bot.evaluation.equity import equity_figures, monthly_returns
from bot.evaluation.statistics import trade_statistics
from bot.evaluation.trades import money_figures, splits
from bot.fills.outcomes import Outcomes
from bot.market.timeframes import DAY, iso
from bot.research.backtest.account import BacktestAccount
from bot.research.backtest.challenge import challenge_summary
from bot.research.backtest.halts import limit_effects
from bot.research.backtest.run import Backtest, MarketRun
from bot.research.summary import (
    account_summary,
    count_reasons,
    halts_summary,
    market_summary,
    model_summary,
    rules_summary,
)

_MONTH = 365.25 / 12 * DAY


def backtest_summary(
    run: Backtest, notes: Sequence[str] = (), market_notes: Sequence[list[str]] = ()
) -> dict[str, Any]:
    """`notes` are about the whole account. A single market's own are added to them."""
    reasons = [[skip.reason for skip in own.skips().values()] for own in run.markets]
    refused = [_refused(own) for own in run.markets]
    said = market_notes or [[] for _ in run.markets]
    markets = [*map(_market, run.markets, reasons, refused, said)]
    for name, account in (("filtered", run.filtered), ("unfiltered", run.unfiltered)):
        for number, market in enumerate(markets):
            market[name] = asdict(trade_statistics(account.trades[account.trades.market == number]))
    single = markets[0] if len(markets) == 1 else {}
    kept = [own.opinions.kept.tolist() for own in run.markets]
    skips = (skip.reason for own in run.unfiltered.markets for skip in own.skips.values())
    summary: dict[str, Any] = single | {
        "from": min(market["from"] for market in markets),
        "to": max(market["to"] for market in markets),
        "bars": sum(market["bars"] for market in markets),
        "signals": sum(market["signals"] for market in markets),
        "skipped": count_reasons(reason for own in reasons for reason in own),
        "refused": asdict(trade_statistics(Outcomes.joined(refused))),
        "notes": [*single.get("notes", ()), *notes],
        **rules_summary(run.rules),
        "filtered": _account(run.filtered, kept),
        "unfiltered": _account(run.unfiltered, None) | {"skipped": count_reasons(skips)},
        "markets": markets,
    }
    if rules := run.rules.challenge:
        summary["challenge"] = rules.model_dump()
        for name, wanted in (("filtered", kept), ("unfiltered", None)):
            ready_at = max(_ready_at(own, is_filtered=bool(wanted)) for own in run.markets)
            summary[name]["challenge"] = challenge_summary(run.timeline, rules, wanted, ready_at)
    return summary


def account_figures(account: BacktestAccount) -> dict[str, Any]:
    trades, curve = account.trades, account.curve
    figures = account_summary(trades, curve.equity, curve.worst)
    return (
        figures
        | vars(equity_figures(curve, account.days, account.daily))
        | vars(money_figures(trades))
    )


def _ready_at(run: MarketRun, is_filtered: bool) -> int:
    """Return when a market's indicators had warmed up, and its filter too if it ever did."""
    times, is_ready = run.past.prices.time, ~run.opinions.warming_up
    if is_filtered and is_ready.any():
        return times.item(run.past.signals.bar[is_ready.argmax()])
    return int(times.take(run.market.strategy.warm_up, mode="clip"))


def _learning_until(run: MarketRun) -> str | None:
    """Give the last bar if the filter never warmed up, and None if it had no need to."""
    if not (is_cold := run.opinions.warming_up).any():
        return None
    return iso(run.past.prices.time[-1] if is_cold.all() else _ready_at(run, is_filtered=True))


def _refused(run: MarketRun) -> Outcomes:
    shadows, opinions = run.past.outcomes, run.opinions
    return shadows[shadows.is_labelled & ~opinions.kept & ~opinions.warming_up]


def _market(
    run: MarketRun, reasons: list[str], refused: Outcomes, notes: list[str]
) -> dict[str, Any]:
    given = run.opinions.probability[run.lessons.row]
    return market_summary(run.market, run.past.data.bars) | {
        "signals": len(run.past.signals),
        "risk_percent": run.market.risk.percent,
        "learning_until": _learning_until(run),
        "skipped": count_reasons(reasons),
        "refused": asdict(trade_statistics(refused)),
        "model": model_summary(run.market, run.sieve, given, run.lessons.label),
        "notes": notes,
    }


def _account(account: BacktestAccount, wanted: list[list[bool]] | None) -> dict[str, Any]:
    trades, markets = account.trades, account.markets
    closed = (own.taken[own.positions.exits.is_closed[own.taken]] for own in markets)
    overshoot = np.concatenate(
        [own.past.outcomes.overshoot_r[rows] for own, rows in zip(markets, closed, strict=True)]
    )
    months = monthly_returns(account.daily)
    groups = splits(trades, [own.market.name for own in markets], [*months])
    for month, gained in months.items():
        groups["month"][month]["return_percent"] = gained
    end = account.curve.time.item(-1)
    last_held = np.where(trades.is_closed, trades.held_until, end).max(
        initial=account.curve.time[0]
    )
    return account_figures(account) | {
        "still_open": int((~trades.is_closed).sum()),
        "overshoot_r": float(overshoot.mean()) if len(overshoot) else None,
        "idle_months": max(int((end - last_held) / _MONTH), 0),
        **halts_summary(limit_effects(account, wanted)),
        "splits": groups,
    }
