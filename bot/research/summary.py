"""What a run came to, as `--json` gives it: the same for a backtest, a demo and a trained model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bot.config.market import Market
from bot.evaluation.forecasts import score_forecasts
from bot.evaluation.statistics import max_drawdown_percent, trade_statistics
from bot.fills.outcomes import Outcomes
from bot.learning.metrics import score_model
from bot.learning.online_filter import OnlineFilter
from bot.market.bars import Bars, Floats
from bot.market.timeframes import iso
from bot.research.backtest.halts import LimitEffects
from bot.research.backtest.timeline import AccountRules


def market_summary(market: Market, bars: Bars) -> dict[str, Any]:
    return {
        "symbol": market.symbol,
        "timeframe": market.timeframe,
        "from": iso(bars["time"][0]),
        "to": iso(bars["time"][-1]),
        "bars": len(bars),
    }


def count_reasons(reasons: Iterable[str]) -> dict[str, int]:
    return dict(Counter(reasons).most_common())


def account_summary(trades: Outcomes, equity: Floats, worst: Floats) -> dict[str, Any]:
    """`equity` is at each bar's open, and `worst` at its worst price."""
    exits = count_reasons(trades.exit_reason[trades.is_closed].tolist())
    final = round(equity.item(-1), 2)
    return vars(trade_statistics(trades)) | {
        "stop_outs": exits.get("stop_out", 0),
        "exits": exits,
        "max_drawdown_percent": max_drawdown_percent(equity, worst),
        "return_percent": 100 * (final / equity.item(0) - 1),
        "final_equity": final,
    }


def rules_summary(rules: AccountRules) -> dict[str, Any]:
    return {
        "balance": rules.balance,
        "limits": {"enforced": rules.enforces_limits, **rules.limits.model_dump()},
    }


def halts_summary(effects: LimitEffects) -> dict[str, Any]:
    """A halt for drawdown is the last."""
    listed = [{"time": iso(time), "reason": reason} for time, reason in effects.halts]
    final = (halt["time"] for halt in listed if halt["reason"] == "drawdown_limit")
    return {
        "halts": listed,
        "stopped_at": next(final, None),
        "first_refusals": {reason: iso(time) for reason, time in effects.first_refusals.items()},
        "all_refused": effects.all_refused,
    }


def model_summary(
    market: Market, sieve: OnlineFilter, probabilities: ArrayLike, labels: ArrayLike
) -> dict[str, Any]:
    """Score the probabilities that were given before these labels were known."""
    return asdict(score_model(probabilities, np.asarray(labels) > 0)) | {
        "kind": market.model.kind,
        "weights": dict(zip(market.feature_names, sieve.learner.weights, strict=True)),
        "resets": sieve.resets,
        "forecasts": forecast_summary(market, np.column_stack([probabilities, labels])),
    }


def forecast_summary(market: Market, scored: ArrayLike) -> dict[str, Any] | None:
    """Score a model of R on rows of probability and label. Any other model has None."""
    is_of_r = market.label_kind == "r_multiple"
    return asdict(score_forecasts(scored, market.base_rate)) if is_of_r else None
