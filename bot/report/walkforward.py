"""The page of a verdict on one or more markets."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bot.evaluation.bounds import JudgedTrades
from bot.report.charts import BLUE, GREY, Chart, Line, equity_in_r, running_total
from bot.report.explorer import explorer
from bot.report.page import render
from bot.report.shown_research import shown_study
from bot.research.walkforward import answers, text
from bot.research.walkforward.fold_checks import CHECKS
from bot.research.walkforward.run import Job, Study

_RUNS = {"unfiltered": GREY, "filtered": BLUE}


def walkforward_page(summary: dict[str, Any], studies: Sequence[Study], jobs: Sequence[Job]) -> str:
    """`summary` is what `--json` gives. Only the settings that it leads with can be explored."""
    names = _leading_names(summary)
    shown = [
        shown_study(study.result["name"], job)
        for study, job in zip(studies, jobs, strict=True)
        if study.result["name"] in names
    ]
    leading = [study for study in studies if study.result["name"] in names]
    return render(
        "walkforward.html",
        summary=summary,
        equity=_equity(leading),
        explorer=explorer(shown),
        markets=[(study.result, study_charts(study, len(studies) > 1)) for study in studies],
        checks=CHECKS.values(),
        text=text,
        answers=answers,
        method=jobs[0].protocol.description,
    )


def _leading_names(summary: dict[str, Any]) -> list[str]:
    leading = answers.leading(summary)
    return [*leading.get("markets", [leading["name"]])]


def _equity(studies: Sequence[Study]) -> Chart:
    first, last = min(s.result["from"] for s in studies), max(s.result["to"] for s in studies)
    totals = [
        running_total(
            run, JudgedTrades.joined([getattr(s, run) for s in studies]), first, last, ink
        )
        for run, ink in _RUNS.items()
    ]
    of = " of all markets" if len(studies) > 1 else ""
    return equity_in_r(f"Forward trades{of}, added up", totals)


def study_charts(study: Study, with_equity: bool) -> list[Chart]:
    if not study.unfiltered:
        return []
    folds = study.result["folds"]
    starts = np.array([fold["forward"] for fold in folds], "M8[D]")
    lines = [
        Line(run, starts, [fold[run]["total_r"] for fold in folds], ink, "points")
        for run, ink in _RUNS.items()
    ]
    by_fold = Chart("Each fold's result", lines, y_label="R after costs", levels=[0])
    return [_equity([study]), by_fold] if with_equity else [by_fold]
