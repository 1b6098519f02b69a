"""Run the chosen experiments, and sum up what they found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bot.errors import InputError
from bot.research.evidence import further, published
from bot.research.evidence.figures import TOLERANCE, Experiment, FigureTable, Row, Runs
from bot.research.evidence.runs import LEARNERS, play, stack
from bot.research.parallel import parallel_map

EXPERIMENTS = {each.name: each for each in (*published.EXPERIMENTS, *further.EXPERIMENTS)}
CAVEAT = "All trades here are synthetic. They test the learners, and say nothing of any market."

_HEADLINES = {
    "auc": ("calibration", "AUC"),
    "brier": ("calibration", "Brier"),
    "log_loss": ("calibration", "log-loss"),
    "regret": ("regret", "regret"),
    "regret_no_edge": ("no_edge", "regret"),
}


@dataclass(frozen=True)
class ExperimentResult:
    experiment: Experiment
    seeds: int
    runs: Runs
    tables: list[FigureTable]

    @property
    def heading(self) -> str:
        return f"{self.experiment.title} ({self.seeds} seed{'s' * (self.seeds > 1)})"


Findings = dict[str, ExperimentResult]


def choose(only: Sequence[str]) -> list[Experiment]:
    """Return the named experiments, or all if none is named. Names may be joined by commas."""
    names = [name for given in only for name in given.replace(",", " ").split() or [given]]
    wanted = {name.lower().replace("-", "_"): name for name in names}
    for name, typed in wanted.items():
        if name not in EXPERIMENTS:
            raise InputError(
                f"--only: there is no experiment {typed!r}.\nChoose from {', '.join(EXPERIMENTS)}."
            )
    return [each for name, each in EXPERIMENTS.items() if name in wanted or not wanted]


def run_experiments(experiments: Sequence[Experiment], most_seeds: int | None = None) -> Findings:
    """Run each on seeds 0, 1, 2 and so on. A run that several need is made once."""
    seeds = {each.name: min(each.seeds, most_seeds or each.seeds) for each in experiments}
    needed = dict.fromkeys(
        (setup, seed)
        for each in experiments
        for setups in each.variants.values()
        for setup in setups
        for seed in range(seeds[each.name])
    )
    # Seed by seed, so that slow and quick runs alternate and progress is even.
    jobs = sorted(needed, key=lambda job: job[1])
    played = dict(zip(jobs, parallel_map(play, jobs, "Running experiments"), strict=True))
    findings = {}
    for each in experiments:
        count = seeds[each.name]
        runs = {
            variant: {s.learner: stack([played[s, seed] for seed in range(count)]) for s in setups}
            for variant, setups in each.variants.items()
        }
        findings[each.name] = ExperimentResult(each, count, runs, each.tabulate(runs))
    return findings


def gaps(findings: Findings) -> list[tuple[FigureTable, Row, float]]:
    """Return how far `sgd` is from each of the article's multi-seed figures."""
    return [
        (table, row, row.sgd.value - row.article)
        for finding in findings.values()
        for table in finding.tables
        for row in table.rows
        if table.compared and row.article is not None and row.sgd.value is not None
    ]


def agreement(findings: Findings) -> list[str]:
    """Say how well the article was reproduced: a count, then a line for each miss."""
    compared = gaps(findings)
    if not compared:
        return []
    misses = [
        f"{table.title}, {row.name}: {row.sgd.text(3)} against {row.article:.3f}"
        for table, row, gap in compared
        if abs(gap) > TOLERANCE
    ]
    count = f"{len(compared) - len(misses)} of the article's {len(compared)} multi-seed figures"
    return [f"sgd is within {TOLERANCE} of {count}{'. The rest:' if misses else '.'}", *misses]


def as_json(findings: Findings) -> dict[str, Any]:
    """Return every figure. A headline whose experiment was not run is None."""

    def figure(learner: str, experiment: str, name: str) -> float | None:
        rows = findings[experiment].tables[0].rows if experiment in findings else []
        return next((_rounded(getattr(r, learner).value) for r in rows if r.name == name), None)

    result: dict[str, Any] = {"synthetic": True}
    for learner in LEARNERS:
        separation = {
            str(at): figure(learner, "regret", f"separation at {at}") for at in further.CHECKPOINTS
        }
        scores = {key: figure(learner, *source) for key, source in _HEADLINES.items()}
        result[learner] = {"separation": separation, **scores}
    result["experiments"] = {
        name: {
            "seeds": finding.seeds,
            "tables": {t.title: {r.name: _row_json(r) for r in t.rows} for t in finding.tables},
        }
        for name, finding in findings.items()
    }
    return result


def _row_json(row: Row) -> dict[str, float | None]:
    figures = {"article": row.article}
    for learner in LEARNERS:
        figures[learner], figures[f"{learner}_error"] = getattr(row, learner)
    return {key: _rounded(value) for key, value in figures.items()}


def _rounded(value: float | None) -> float | None:
    """Drop the last digits, in which machines' arithmetic differs."""
    return None if value is None else round(float(value), 6) + 0.0
