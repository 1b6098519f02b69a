"""The article's checks on each fold. They describe; a fold is too short to decide anything."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from bot.evaluation.statistics import trade_statistics
from bot.fills.outcomes import Outcomes
from bot.market.timeframes import iso
from bot.research.walkforward.protocol import Fold

CHECKS = {
    "trades": "at most 80% of trades cut",
    "win_rate": "win rate higher",
    "profit_factor": "profit factor no lower",
    "drawdown": "drawdown at most 10% deeper",
    "adjacent": "all four, in two folds in a row",
}
_MOST_CUT = 0.8
_DEEPER = 1.1


def fold_rows(
    folds: Sequence[Fold],
    offsets: Sequence[float],
    judged: Outcomes,
    filtered: Outcomes,
    unfiltered: Outcomes,
) -> list[dict[str, Any]]:
    """Split the signals judged, and the trades of the two runs, by the fold of their entry."""
    rows = [
        _row(fold, offset, *(_within(each, fold) for each in (judged, filtered, unfiltered)))
        for fold, offset in zip(folds, offsets, strict=True)
    ]
    passed = [False, *(all(row["checks"].values()) for row in rows), False]
    for at, row in enumerate(rows, 1):
        row["checks"]["adjacent"] = passed[at] and (passed[at - 1] or passed[at + 1])
    return rows


def across_folds(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Count the folds that pass each check, and give each figure's spread where it exists."""
    figures = {"cut": [row["cut"] for row in rows]} | {
        f"{run}_{key}": [row[run][key] for row in rows]
        for key in ("win_rate", "profit_factor", "total_r", "drawdown_r")
        for run in ("filtered", "unfiltered")
    }
    return {
        "passed": {check: sum(row["checks"][check] for row in rows) for check in CHECKS},
        "spread": {name: _quartiles(values) for name, values in figures.items()},
    }


def _within(outcomes: Outcomes, fold: Fold) -> Outcomes:
    return outcomes[slice(*outcomes.entry_time.searchsorted([fold.forward, fold.end]))]


def _row(
    fold: Fold, offset: float, judged: Outcomes, kept: Outcomes, every: Outcomes
) -> dict[str, Any]:
    ours, theirs = (asdict(trade_statistics(run)) for run in (kept, every))
    cut = 1 - len(kept) / len(every) if every else None
    traded = bool(kept and every)

    def factor(run: dict[str, Any]) -> float:
        return float("inf") if run["profit_factor"] is None else float(run["profit_factor"])

    return {
        **{block: iso(time)[:10] for block, time in fold._asdict().items()},
        "signals": len(judged),
        "threshold_offset": offset,
        "cut": cut,
        "filtered": ours,
        "unfiltered": theirs,
        "checks": {
            "trades": cut is not None and cut <= _MOST_CUT + 1e-9,
            "win_rate": traded and ours["win_rate"] > theirs["win_rate"],
            "profit_factor": traded and factor(ours) >= factor(theirs),
            "drawdown": traded and ours["drawdown_r"] <= _DEEPER * theirs["drawdown_r"],
        },
    }


def _quartiles(values: Sequence[float | None]) -> dict[str, float] | None:
    if not (known := [value for value in values if value is not None]):
        return None
    found = np.quantile(known, [0, 0.25, 0.5, 0.75, 1]).tolist()
    return dict(zip(("least", "lower", "median", "upper", "most"), found, strict=True))
