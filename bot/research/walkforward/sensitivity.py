"""What else the judged trades show. All of it is hindsight, and none of it moves the verdict."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from bot.learning import metrics
from bot.research.verdict import ScoredTrade, score, within_limit
from bot.research.walkforward.protocol import raised

_OFFSETS = (-0.1, -0.05, -0.025, 0.0, 0.025, 0.05, 0.1, 0.15)
# A multiple of the spread, and slippage in R on each entry and on each losing exit.
_STRESSES = ((1, 0), (1.5, 0), (2, 0), (3, 0), (1, 0.01), (1, 0.025), (1, 0.05), (2, 0.025))
_EDGES = tuple(step / 20 for step in range(21))


def traded(trades: Sequence[ScoredTrade], most_open: int | None) -> list[ScoredTrade]:
    return within_limit([trade for trade in trades if trade.kept], most_open)


def threshold_sweep(trades: Sequence[ScoredTrade], most_open: int | None) -> list[dict[str, Any]]:
    return [
        {"offset": offset, **asdict(score(traded(raised(trades, offset), most_open)))}
        for offset in _OFFSETS
    ]


def cost_stress(trades: Sequence[ScoredTrade], most_open: int | None) -> list[dict[str, Any]]:
    """Charge the same trades more. No decision and no exit changes."""
    taken, rows = traded(trades, most_open), []
    for times, slip in _STRESSES:
        results = [t.r - (times - 1) * t.spread_r - slip * (1 + (t.r < 0)) for t in taken]
        rows.append(
            {"spread_times": times, "slippage_r": slip, **asdict(metrics.score_trades(results))}
        )
    return rows


def model_scores(trades: Sequence[ScoredTrade]) -> dict[str, Any]:
    return asdict(metrics.score_model([t.probability for t in trades], [t.won for t in trades]))


def reliability(trades: Sequence[ScoredTrade]) -> list[dict[str, Any]]:
    bins = metrics.reliability([t.probability for t in trades], [t.won for t in trades], _EDGES)
    return [asdict(found) for found in bins]
