"""The page of a backtest."""

from calendar import month_abbr
from collections import defaultdict
from typing import Any

import numpy as np

from bot.evaluation.equity import drawdowns
from bot.report.charts import BLUE, GREY, Chart, Line, Moment, dates
from bot.report.explorer import explorer
from bot.report.page import render
from bot.report.shown_research import shown_run
from bot.research.backtest import text
from bot.research.backtest.challenge_text import challenge_remarks, challenge_tables
from bot.research.backtest.limits_text import limit_remarks
from bot.research.backtest.run import Backtest


def backtest_page(run: Backtest, summary: dict[str, Any]) -> str:
    """`run` was made to be `explained`, and `summary` is what `--json` gives for it."""
    return render(
        "backtest.html",
        summary=summary,
        text=text,
        notices=text.caveats(summary) + limit_remarks(summary) + text.top_notes(summary),
        challenge=challenge_remarks(summary),
        chances=challenge_tables(summary) if "challenge" in summary else {},
        equity=_equity(run, summary),
        explorer=explorer([*map(shown_run, run.markets)]),
        month_names=month_abbr[1:],
        years={name: _by_year(summary[name]["splits"]["month"]) for name in text.RUNS},
    )


def _equity(run: Backtest, summary: dict[str, Any]) -> Chart:
    lines, falls, halts = [], [], []
    stops = "stopped" if summary["limits"]["enforced"] else "would have stopped"
    for name, account, ink in (
        ("unfiltered", run.unfiltered, GREY),
        ("filtered", run.filtered, BLUE),
    ):
        curve, times = account.curve, dates(account.curve.time)
        lines.append(Line(name, times, curve.equity, ink))
        falls.append(Line(name, times, -drawdowns(curve), ink))
        if when := summary[name]["stopped_at"]:
            seconds = int(np.datetime64(when, "s").astype(np.int64))
            halts.append(Moment(f"the drawdown limit {stops} the {name} run", seconds, ink))
    return Chart(
        "Equity and drawdown",
        lines,
        y_label="equity",
        moments=halts,
        falls=falls,
        falls_label="drawdown, %",
    )


def _by_year(months: dict[str, Any]) -> dict[str, list[float | None]]:
    """Lay the months' returns out in twelves."""
    years = defaultdict[str, list[float | None]](lambda: [None] * 12)
    for month, figures in months.items():
        years[month[:4]][int(month[5:]) - 1] = figures["return_percent"]
    return years
