"""What else the judged trades show. All of it is hindsight, and none of it moves the verdict."""

from dataclasses import asdict, replace
from typing import Any

from bot.evaluation.forecasts import forecast_bands
from bot.evaluation.statistics import trade_statistics, within_limit
from bot.fills.outcomes import Outcomes
from bot.learning import metrics
from bot.market.bars import Floats
from bot.market.columns import Bools
from bot.research.replay import Opinions
from bot.research.walkforward.protocol import raised

_OFFSETS = (-0.1, -0.05, -0.025, 0.0, 0.025, 0.05, 0.1, 0.15)
# A multiple of the spread, and slippage in R on each entry and on each losing exit.
_STRESSES = ((1, 0), (1.5, 0), (2, 0), (3, 0), (1, 0.01), (1, 0.025), (1, 0.05), (2, 0.025))
_EDGES = tuple(step / 20 for step in range(21))


def kept_statistics(judged: Outcomes, opinions: Opinions, most_open: int | None) -> dict[str, Any]:
    return asdict(trade_statistics(judged[within_limit(judged, opinions.kept, most_open)]))


def threshold_sweep(
    judged: Outcomes, opinions: Opinions, most_open: int | None
) -> list[dict[str, Any]]:
    return [
        {"offset": offset, **kept_statistics(judged, raised(opinions, offset), most_open)}
        for offset in _OFFSETS
    ]


def cost_stress(trades: Outcomes) -> list[dict[str, Any]]:
    """Charge the same trades more. No decision and no exit changes."""
    rows = []
    for times, slip in _STRESSES:
        r = trades.r - (times - 1) * trades.spread_r - slip * (1 + (trades.r < 0))
        found = trade_statistics(replace(trades, r=r))
        rows.append({"spread_times": times, "slippage_r": slip, **asdict(found)})
    return rows


def model_scores(judged: Outcomes, opinions: Opinions) -> dict[str, Any]:
    return asdict(metrics.score_model(*_labelled(judged, opinions)))


def scores(judged: Outcomes, opinions: Opinions, most_open: int | None) -> dict[str, Any]:
    return model_scores(judged, opinions) | kept_statistics(judged, opinions, most_open)


def reliability(judged: Outcomes, opinions: Opinions) -> list[dict[str, Any]]:
    return [*map(asdict, metrics.reliability(*_labelled(judged, opinions), _EDGES))]


def _labelled(judged: Outcomes, opinions: Opinions) -> tuple[Floats, Bools]:
    return opinions.probability[judged.is_labelled], judged.label[judged.is_labelled] > 0


def forecasts(judged: Outcomes, expected_r: Floats) -> list[dict[str, Any]]:
    """Set what a model of R expected beside what came. Any other model gives no rows."""
    return [*map(asdict, forecast_bands(expected_r, judged.r))]
