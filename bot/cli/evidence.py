"""`tradesieve evidence`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.options import Json
from bot.errors import InputError

if TYPE_CHECKING:
    from bot.research.evidence.study import Findings

_NAMES = (
    "curve, spread, ablation, calibration, reliability, regime, sweeps, thresholds, regret, "
    "no_edge, small_edge, decay, beliefs, alarm, r_multiple"
)


def evidence(
    seeds: Annotated[
        int | None, typer.Option(metavar="N", help="Use at most N seeds in each experiment.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help=f"Run only this; may be repeated. One of {_NAMES}."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write an HTML page with the plots.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Test both learners on synthetic trades, beside the published figures."""
    from bot.report.page import check_destination, write_page
    from bot.research.evidence import study

    if seeds is not None and seeds < 1:
        raise InputError(f"--seeds is {seeds}; give 1 or more, or leave it out for a full run.")
    experiments = study.choose(only or [])
    if out:
        check_destination(out)
    findings = study.run_experiments(experiments, seeds)
    if as_json:
        typer.echo(json.dumps(study.as_json(findings), allow_nan=False))
    else:
        _show(findings)
    if out:
        from bot.report.evidence import evidence_page

        write_page(out, evidence_page(findings))
        typer.echo(f"Wrote {out}", err=True)


def _show(findings: "Findings") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from bot.research.evidence.published import ARTICLE
    from bot.research.evidence.study import CAVEAT, agreement

    console = Console(markup=False, highlight=False)
    console.print(f'The article is "{ARTICLE}". ± is one standard error over seeds.\n')
    for finding in findings.values():
        console.print(finding.heading, style="bold")
        console.print(finding.experiment.about + "\n")
        for table in finding.tables:
            (_, *names), *lines = table.grid()
            shown = Table(box=box.SIMPLE_HEAD, show_edge=False)
            shown.add_column(table.title)
            for name in names:
                shown.add_column(name, justify="right", no_wrap=True)
            for line in lines:
                shown.add_row(*line)
            console.print(shown, "")
    if verdict := agreement(findings):
        console.print("\n  ".join(verdict))
    console.print(CAVEAT)
