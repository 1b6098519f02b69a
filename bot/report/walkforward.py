"""The page of a verdict on one or more markets."""

from collections.abc import Sequence

import numpy as np

from bot.report.charts import BLUE, GREY, Chart, Line, line_chart, running_total
from bot.report.page import render
from bot.research.walkforward import text
from bot.research.walkforward.fold_checks import CHECKS
from bot.research.walkforward.run import Study


def study_page(
    title: str, method: str, studies: Sequence[Study], unit: str = "a result over the amount risked"
) -> str:
    """Each study's result also has a `name`, `notes` and `settings`. `unit` says what R is."""
    return render(
        "walkforward.html",
        title=title,
        method=method,
        unit=unit,
        markets=[(study.result, _charts(study) if study.unfiltered else []) for study in studies],
        checks=CHECKS.values(),
        text=text,
    )


def _charts(study: Study) -> list[Chart]:
    runs = (("unfiltered", study.unfiltered, GREY), ("filtered", study.filtered, BLUE))
    first, last = study.result["from"], study.result["to"]
    totals = [running_total(name, trades, first, last, ink) for name, trades, ink in runs]
    folds = study.result["folds"]
    starts = np.array([fold["forward"] for fold in folds], "M8[D]")
    by_fold = [
        Line(name, starts, [fold[name]["total_r"] for fold in folds], ink, "points")
        for name, _, ink in runs
    ]
    return [
        line_chart("Forward trades, added up", totals, y_label="R after costs", levels=[0]),
        line_chart("Each fold's result", by_fold, y_label="R after costs", levels=[0]),
    ]
