"""Charts of what a model has made and learned."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from bot.learning.health import WINDOW
from bot.learning.metrics import Bin, reliability, rolling_separation
from bot.report.charts import (
    BLUE,
    GREEN,
    GREY,
    WIDE,
    Chart,
    Line,
    finish,
    line_chart,
    new_axes,
    reliability_chart,
)
from bot.report.model_history import Life
from bot.report.signals import Case, Fate
from bot.report.snapshot import Record
from bot.report.timeline import Stretch, dates, shade

FEWEST_SCORED = 20  # labels behind any point of separation or reliability


def running_total(results: Sequence[tuple[int | None, float | None]]) -> list[tuple[int, float]]:
    """Add up results in the order they ended, leaving out those that have not.

    >>> running_total([(9, 2.0), (None, None), (5, -1.0)])
    [(5, -1.0), (9, 1.0)]
    """
    ended = sorted((time, r) for time, r in results if time is not None and r is not None)
    return list(zip((t for t, _ in ended), accumulate(r for _, r in ended), strict=True))


def equity_chart(judged: Sequence[Case], last_bar: int) -> Chart:
    lines = []
    for label, colour, results in (
        ("every signal, as shadow trades", GREY, [(c.ended, c.like_r) for c in judged]),
        ("the bot's trades", GREEN, [(c.ended, c.real_r) for c in judged]),
    ):
        points = [(judged[0].signal.bar_time, 0.0), *running_total(results)]
        times, totals = zip(*points, (max(last_bar, points[-1][0]), points[-1][1]), strict=True)
        lines.append(Line(label, dates(times), totals, colour, "steps"))
    title = "Equity in R: filtered, and taking every signal"
    return line_chart(title, lines, y_label="total R", levels=[0], size=(WIDE[0], 2.8))


def learning_charts(
    record: Record, life: Life, cases: Sequence[Case], spans: Sequence[Stretch]
) -> list[Chart]:
    scores = {signal.id: signal.probability for signal in record.signals}
    given = [scores[label.signal] for label in record.labels]
    won = [label.label > 0 for label in record.labels]
    times = dates(np.maximum.accumulate([label.exit_time for label in record.labels]))
    unit = "R" if record.market.label.kind == "r_multiple" else "log-odds"
    with new_axes() as axes:
        axes.plot(times, life.weights, label=record.market.feature_names, linewidth=1.1)
        axes.set_ylabel(f"effect on {unit}")
        shade(axes, spans, keyed=False)
        charts = [finish("Weights over time", axes)]
    if len(won) <= FEWEST_SCORED:
        return charts
    with new_axes() as axes:
        separation = rolling_separation(given, won, WINDOW)
        axes.plot(times[FEWEST_SCORED:], separation[FEWEST_SCORED:], color=BLUE, linewidth=1.1)
        axes.axhline(0, color=GREY, linewidth=0.8, linestyle=":")
        axes.set_ylabel("winners' probability less losers'")
        shade(axes, spans)
        charts.append(finish(f"Separation over the last {WINDOW} labels", axes))
    groups = {
        "while running": _bins([case for case in cases if case.fate is not Fate.HISTORY]),
        "pre-training": _bins([case for case in cases if case.fate is Fate.HISTORY]),
    }
    title = "Reliability: win rate by the probability given"
    return [*charts, reliability_chart(title, {name: b for name, b in groups.items() if b})]


def _bins(cases: Sequence[Case]) -> list[Bin]:
    """Group the labelled cases into up to eight bins of about the same count."""
    scored = [(case.signal.probability, case.label.label > 0) for case in cases if case.label]
    if len(scored) < FEWEST_SCORED:
        return []
    given, won = zip(*scored, strict=True)
    shares = np.linspace(0, 1, min(len(scored) // FEWEST_SCORED, 8) + 1)
    return reliability(given, won, sorted({0.0, *np.quantile(given, shares[1:-1]).tolist(), 1.0}))


def resets(record: Record) -> int:
    """Count the starts that threw away what the model had learned."""
    taught = {label.start for label in record.labels}
    return sum(
        not after.labels and bool(before.labels or before.number in taught)
        for before, after in pairwise(record.starts)
    )
