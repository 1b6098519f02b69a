"""The page of a verdict on one or more markets."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bot.evaluation.bounds import JudgedTrades
from bot.report.charts import BLUE, GREY, Chart, Line, equity_in_r, running_total
from bot.report.explorer import ShownMarket, explorer
from bot.report.page import render
from bot.report.shown_research import shown_audit, shown_study
from bot.research.audit import text as audit_text
from bot.research.audit.risk import AccountRisk
from bot.research.audit.run import Audit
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
    method, unit = jobs[0].protocol.description, "a result over the amount risked"
    return _page(summary, studies, shown, is_audit=False, method=method, unit=unit)


def audit_page(summary: dict[str, Any], audits: Sequence[Audit], risk: AccountRisk) -> str:
    """`risk` is that of the one market, or of them all together."""
    shown = [shown_audit(each.market.name, each) for each in audits]
    studies, unit = (
        [each.study for each in audits],
        "a copy's result over the amount that it risked",
    )
    return _page(
        summary,
        studies,
        shown,
        is_audit=True,
        method=audit_text.METHOD,
        unit=unit,
        audit_text=audit_text,
        risk=risk,
    )


def _leading_names(summary: dict[str, Any]) -> list[str]:
    leading = answers.leading(summary)
    return [*leading.get("markets", [leading["name"]])]


def _page(
    summary: dict[str, Any], studies: Sequence[Study], shown: Sequence[ShownMarket], **words: Any
) -> str:
    leading = [study for study in studies if study.result["name"] in _leading_names(summary)]
    return render(
        "walkforward.html",
        summary=summary,
        equity=_equity(leading),
        explorer=explorer(shown),
        markets=[(study.result, _charts(study, len(studies) > 1)) for study in studies],
        checks=CHECKS.values(),
        text=text,
        answers=answers,
        **words,
    )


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


def _charts(study: Study, with_equity: bool) -> list[Chart]:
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
