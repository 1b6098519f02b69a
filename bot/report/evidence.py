"""The page of the synthetic experiments."""

import numpy as np

from bot.learning.metrics import reliability
from bot.market.bars import Floats
from bot.report.charts import COLOURS, GREEN, RED, Chart, Line, Moment, reliability_chart
from bot.report.page import render
from bot.research.evidence.figures import Runs, scored, separations
from bot.research.evidence.published import ARTICLE, CURVES
from bot.research.evidence.runs import LEARNERS, SNAPSHOT_EVERY
from bot.research.evidence.study import CAVEAT, Findings, agreement
from bot.research.evidence.world import DEVIATIONS, SHIFT, WEIGHTS
from bot.strategy.features import NAMES


def evidence_page(findings: Findings) -> str:
    charts = {name: draw(findings[name].runs) for name, draw in _CHARTS.items() if name in findings}
    return render(
        "evidence.html",
        article=ARTICLE,
        caveat=CAVEAT,
        agreement=agreement(findings),
        findings=findings,
        charts=charts,
    )


def _mean_line(label: str, by_seed: Floats, colour: str | None = None, every: int = 1) -> Line:
    means = np.ma.masked_invalid(by_seed).mean(axis=0).filled(np.nan)
    return Line(label, every * np.arange(1, len(means) + 1), means, colour)


def _curve(runs: Runs) -> list[Chart]:
    probabilities, weights = [], []
    for learner, run in runs["online"].items():
        lines = [
            _mean_line(name, CURVES[f"mean probability of {name}"](run)[:, :SHIFT], colour)
            for name, colour in (("winners", GREEN), ("losers", RED))
        ]
        title = f"{learner}: probability given to winners and to losers"
        probabilities.append(Chart(title, lines, "trade", "probability", y_range=(0.25, 0.75)))

        path, lines = run.weights[:1, : SHIFT // SNAPSHOT_EVERY], []
        if learner == "bayes":  # whose weights are for one deviation, not one unit
            path = path / DEVIATIONS
        for index, (name, true, colour) in enumerate(zip(NAMES, WEIGHTS, COLOURS, strict=True)):
            lines.append(_mean_line(name, path[..., index], colour, SNAPSHOT_EVERY))
            lines.append(Line("", [0, SHIFT], [true, true], colour, "dashed"))
        title = f"{learner}: one run's weights, and the true ones (dashed)"
        weights.append(Chart(title, lines, "trade", "weight", y_range=(-1, 1.6)))
    return probabilities + weights


def _reliability(runs: Runs) -> list[Chart]:
    bins = {learner: reliability(*scored(run)) for learner, run in runs["online"].items()}
    return [reliability_chart("Win rate by the probability given", bins)]


def _regime(runs: Runs) -> list[Chart]:
    return [
        Chart(
            f"{learner}: separation through the shift",
            [_mean_line(policy, separations(run[learner])) for policy, run in runs.items()],
            "trade",
            "separation",
            levels=[0],
            moments=[Moment("the shift", SHIFT)],
            y_range=(-0.15, 0.3),
        )
        for learner in LEARNERS
    ]


def _beliefs(runs: Runs) -> list[Chart]:
    names = {"online": "an edge that shifts", "no edge": "no edge"}
    return [
        Chart(
            title,
            [
                _mean_line(names[world], getattr(run["bayes"], field), every=SNAPSHOT_EVERY)
                for world, run in runs.items()
            ],
            "trade",
            "probability",
            moments=[Moment("the shift", SHIFT)],
        )
        for title, field in (
            ("Belief in an edge", "edge_probability"),
            ("Belief in a recent change", "change_probability"),
        )
    ]


_CHARTS = {"curve": _curve, "reliability": _reliability, "regime": _regime, "beliefs": _beliefs}
