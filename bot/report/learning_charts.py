"""Charts of what a model has learned."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from bot.learning.health import WINDOW
from bot.learning.metrics import Bin, reliability, rolling_separation
from bot.report.charts import BLUE, GREY, Chart, Line, Shade, dates, reliability_chart
from bot.report.fates import Fate
from bot.report.signals import SignalRow
from bot.report.snapshot import ModelJournal

FEWEST_SCORED = 20  # labels behind any point of separation or reliability


def learning_charts(
    model: ModelJournal, weights: ArrayLike, rows: Sequence[SignalRow], shades: Sequence[Shade]
) -> list[Chart]:
    given, won = model.scored
    times = dates(np.maximum.accumulate([label.exit_time for label in model.labels]))
    unit = "R" if model.learns_r else "log-odds"
    paths = zip(model.market.feature_names, np.transpose(weights), strict=True)
    lines = [Line(name, times, path) for name, path in paths]
    charts = [Chart("Weights over time", lines, y_label=f"effect on {unit}", shades=shades)]
    if len(won) <= FEWEST_SCORED:
        return charts
    groups = {
        "while running": [row for row in rows if row.fate is not Fate.HISTORY],
        "pre-training": [row for row in rows if row.fate is Fate.HISTORY],
    }
    if model.learns_r:
        return [*charts, *_made_against_expected(groups)]
    separation = rolling_separation(given, won, WINDOW)
    charts.append(
        Chart(
            f"Separation over the last {WINDOW} labels",
            [Line("separation", times[FEWEST_SCORED:], separation[FEWEST_SCORED:], BLUE)],
            y_label="winners' probability less losers'",
            levels=[0],
            shades=shades,
        )
    )
    bins = {name: _bins(group) for name, group in groups.items()}
    title = "Reliability: win rate by the probability given"
    return [*charts, reliability_chart(title, {name: b for name, b in bins.items() if b})]


def _made_against_expected(groups: Mapping[str, Sequence[SignalRow]]) -> list[Chart]:
    """Draw mean result against mean expected R, in up to eight bins of about the same count."""
    lines, reach = [], list[float]()
    for name, rows in groups.items():
        scored = np.array([(row.score, row.label.r) for row in rows if row.label])
        if count := min(len(scored) // FEWEST_SCORED, 8):
            bins = np.array_split(scored[scored[:, 0].argsort(kind="stable")], count)
            expected, made = np.transpose([each.mean(axis=0) for each in bins])
            lines.append(Line(name, expected, made, style="marked"))
            reach += [expected[0], expected[-1]]
    if not lines:
        return []
    ends = [min(reach), max(reach)]
    lines.insert(0, Line("as expected", ends, ends, GREY, "dashed"))
    return [Chart("What signals made, by the R expected", lines, "R expected", "mean R made")]


def _bins(rows: Sequence[SignalRow]) -> list[Bin]:
    """Group the labelled rows into up to eight bins of about the same count."""
    scored = [(row.signal.probability, row.label.label > 0) for row in rows if row.label]
    if len(scored) < FEWEST_SCORED:
        return []
    given, won = zip(*scored, strict=True)
    shares = np.linspace(0, 1, min(len(scored) // FEWEST_SCORED, 8) + 1)
    return reliability(given, won, sorted({0.0, *np.quantile(given, shares[1:-1]).tolist(), 1.0}))


def resets(model: ModelJournal) -> int:
    """Count the starts that threw away what the model had learned."""
    taught = {label.start for label in model.labels}
    return sum(
        not after.labels and bool(before.labels or before.number in taught)
        for before, after in pairwise(model.starts)
    )
