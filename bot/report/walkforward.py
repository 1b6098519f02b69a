"""The page of a verdict on one or more markets."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bot.fills.outcomes import Outcomes
from bot.report.charts import BLUE, GREY, WIDE, Chart, Line, line_chart, running_total
from bot.report.page import render
from bot.research.walkforward import answers, text
from bot.research.walkforward.fold_checks import CHECKS
from bot.research.walkforward.run import Study


def study_page(
    title: str,
    method: str,
    summary: dict[str, Any],
    studies: Sequence[Study],
    unit: str = "a result over the amount risked",
) -> str:
    """`summary` is what `--json` gives for these studies. `unit` says what R is."""
    return render(
        "walkforward.html",
        title=title,
        method=method,
        unit=unit,
        summary=summary,
        basket_chart=_basket_chart(summary["basket"], studies) if "basket" in summary else None,
        markets=[(study.result, _charts(study) if study.unfiltered else []) for study in studies],
        checks=CHECKS.values(),
        text=text,
        answers=answers,
    )


def _basket_chart(basket: dict[str, Any], studies: Sequence[Study]) -> Chart:
    own = [study for study in studies if study.result["name"] in basket["markets"]]
    runs = (
        ("unfiltered", Outcomes.joined([study.unfiltered for study in own]), GREY),
        ("filtered", Outcomes.joined([study.filtered for study in own]), BLUE),
    )
    totals = [
        running_total(n, trades, basket["from"], basket["to"], ink) for n, trades, ink in runs
    ]
    title = "Forward trades of all markets, added up"
    return line_chart(title, totals, y_label="R after costs", levels=[0], size=WIDE)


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
