"""The page of an audit: the program, its hidden risk, its copies, and what to do."""

from collections.abc import Sequence
from typing import Any

from bot.evaluation.bounds import JudgedTrades
from bot.report import hidden_risk
from bot.report.charts import BLUE, GREY, ORANGE, Chart, equity_in_r, running_total
from bot.report.explorer import explorer
from bot.report.page import render
from bot.report.shown_research import shown_audit
from bot.report.walkforward import study_charts
from bot.research.audit import text as words
from bot.research.audit.risk import AccountRisk
from bot.research.audit.run import Audit
from bot.research.walkforward import text
from bot.research.walkforward.answers import notes
from bot.research.walkforward.fold_checks import CHECKS


def audit_page(summary: dict[str, Any], audits: Sequence[Audit], risk: AccountRisk) -> str:
    """`summary` is what `--json` gives. `risk` is that of the one market, or of them all."""
    whole, risks = summary.get("basket", summary["markets"][0]), [each.risk for each in audits]
    shown = [shown_audit(each.market.name, each) for each in audits if len(each.copied.rows)]
    markets = [(a.study.result, a.risk, study_charts(a.study, with_equity=False)) for a in audits]
    return render(
        "audit.html",
        summary=summary,
        whole=whole,
        risk=risk,
        tiles=hidden_risk.risk_tiles(risk.figures, risks),
        equity_chart=hidden_risk.equity_chart,
        worst_moments=hidden_risk.worst_moments_chart(risks),
        copies=_copies_chart(whole, audits),
        notes=notes(summary["markets"]),
        explorer=explorer(shown) if shown else None,
        markets=markets,
        checks=CHECKS.values(),
        text=text,
        words=words,
    )


def _copies_chart(whole: dict[str, Any], audits: Sequence[Audit]) -> Chart | None:
    """Draw the rows of `comparison`: the trades that the filter judged, or else all of them."""
    is_judged = bool(whole["signals"])
    pairs = [(a, a.evidence.is_judged if is_judged else a.copied.has_result) for a in audits]
    runs = {
        "the program alone": ([each.evidence.alone[rows] for each, rows in pairs], ORANGE),
        "every trade copied": ([each.copied.outcomes[rows] for each, rows in pairs], GREY),
    }
    if is_judged:
        runs["the filtered copy"] = [each.study.filtered for each in audits], BLUE
    program = JudgedTrades.joined(runs["the program alone"][0])
    if not len(program):
        return None
    first, last = int(program.entry_time.min()), int(program.exit_time.max())
    totals = [
        running_total(label, JudgedTrades.joined(trades), first, last, colour)
        for label, (trades, colour) in runs.items()
    ]
    return equity_in_r("The same trades, added up as they closed", totals)
