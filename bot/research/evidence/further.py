"""The experiments that the article does not report."""

from dataclasses import replace

from bot.learning.health import alarms
from bot.learning.metrics import auc, brier, calibration_error
from bot.research.evidence.figures import (
    ONLINE,
    Estimate,
    FigureTable,
    Runs,
    both,
    experiment,
    mean,
    pooled,
    regret,
    row,
    separation_at,
)
from bot.research.evidence.runs import BASE_RATE, SNAPSHOT_EVERY, Run, Setup
from bot.research.evidence.world import SHIFT, SMALL_EDGE_TRADES, TRADES

CHECKPOINTS = (100, 800, 900, 1000, 1200, 1600)
EDGES = (0.0, 0.05, 0.1, 0.2)

_NO_EDGE = {"no edge": both(edge=False)}
_FROZEN = {"frozen": both(policy="frozen")}
_BAYES_ALONE = {"online": [Setup("bayes")], "no edge": [Setup("bayes", edge=False)]}
_REGRESSORS = {"online": both(learns_r=True), "no edge": both(learns_r=True, edge=False)}
_SMALL = Setup("bayes", trades=SMALL_EDGE_TRADES)
_SMALL_EDGES = {
    f"{kind} {edge}": [replace(_SMALL, small_edge=edge, learns_r=kind == "r")]
    for kind in ("bracket", "r")
    for edge in EDGES
}
_ONLY_TAUGHT = 100
_INVERTED_AFTER = 400
_DECAYING = Setup("sgd", sgd_options=(("decay", 0.001), ("decay_floor", 0.01)))


def _snapshot(run: Run, field: str, trade: int) -> Estimate:
    return mean(getattr(run, field)[:, trade // SNAPSHOT_EVERY - 1])


@experiment("regret", "Regret", seeds=200)
def _regret(runs: Runs) -> list[FigureTable]:
    """Regret is the log-loss above that of the true probability, over all 1,600 trades."""
    rows = [row(f"separation at {at}", runs["online"], separation_at, at) for at in CHECKPOINTS]
    rows.append(row("regret", runs["online"], regret, digits=4))
    return [FigureTable("Through the regime shift", rows)]


@experiment("no_edge", "A world with no edge", seeds=200, variants=_NO_EDGE)
def _no_edge(runs: Runs) -> list[FigureTable]:
    """36% of trades win, whatever their features."""

    def confident(run: Run) -> Estimate:
        return mean((run.probabilities >= 0.55).mean(axis=1))

    rows = [
        row("separation at 1600", runs["no edge"], separation_at, TRADES),
        row("share scored 0.55 or more", runs["no edge"], confident),
        row("regret", runs["no edge"], regret, digits=4),
    ]
    return [FigureTable("With no edge", rows)]


@experiment("decay", "Learning-rate decay", seeds=200, variants={"off": both(), "on": [_DECAYING]})
def _decay(runs: Runs) -> list[FigureTable]:
    """The rate shrinks by 0.001 a trade, down to 0.01. Wander is a weight's standard deviation."""

    def wander(run: Run) -> Estimate:
        settled = run.weights[:, 600 // SNAPSHOT_EVERY : SHIFT // SNAPSHOT_EVERY]
        return mean(settled.std(axis=1).mean(axis=1))

    tables = []
    for name, rate in (("off", None), ("on", 0.018)):
        run = runs[name]
        rows = [
            row("learning rate at 1000", run, _snapshot, "learning_rate", 1000, article=rate),
            row("weight wander, 600 to 800", run, wander),
            *(row(f"separation at {at}", run, separation_at, at) for at in CHECKPOINTS[1:4]),
            row("regret", run, regret, digits=4),
        ]
        tables.append(FigureTable(f"Decay {name}", rows, compared=False))
    return tables


@experiment("beliefs", "What bayes believes", seeds=200, variants=_BAYES_ALONE)
def _beliefs(runs: Runs) -> list[FigureTable]:
    """The market changes after trade 800. Recent means within the last 100 labels."""
    return [
        FigureTable(
            title,
            [
                *(row(f"trade {at}", runs["online"], _snapshot, field, at) for at in moments),
                row("no edge, trade 1600", runs["no edge"], _snapshot, field, TRADES),
            ],
        )
        for title, field, moments in (
            ("Probability of an edge", "edge_probability", (10, 50, 100, 800, 1600)),
            ("Probability of a recent change", "change_probability", (800, 820, 850, 880, 1000)),
        )
    ]


@experiment("alarm", "The health alarm", seeds=200, variants=ONLINE | _NO_EDGE | _FROZEN)
def _alarm(runs: Runs) -> list[FigureTable]:
    """A frozen model meets the regime shift. An inverted one answers 1 - p after trade 400."""

    def raised(run: Run, by: int) -> Estimate:
        return mean(alarms(run.probabilities[:, :by], run.won[:, :by]).any(axis=1).astype(float))

    def inverted(run: Run, within: int) -> Estimate:
        given = run.probabilities.copy()
        given[:, _INVERTED_AFTER:] = 1 - given[:, _INVERTED_AFTER:]
        return raised(run._replace(probabilities=given), _INVERTED_AFTER + within)

    false = [
        row("no edge", runs["no edge"], raised, TRADES),
        row("learning through the shift", runs["online"], raised, TRADES),
    ]
    true = [
        *(row(f"frozen, within {n}", runs["frozen"], raised, SHIFT + n) for n in (200, 400, 800)),
        *(row(f"inverted, within {n}", runs["online"], inverted, n) for n in (100, 200)),
    ]
    return [
        FigureTable("Share of runs with an alarm in 1,600 labels", false),
        FigureTable("Share of broken models caught, by labels since", true),
    ]


@experiment("r_multiple", "Learning R", seeds=20, variants=_REGRESSORS)
def _r_multiple(runs: Runs) -> list[FigureTable]:
    """The regressors see the same trades, with a win worth 1.67 R and a loss -1 R."""
    rows = [
        row("AUC", runs["online"], pooled, auc),
        row("Brier", runs["online"], pooled, brier),
        row("calibration error", runs["online"], pooled, calibration_error),
        row("separation at 900", runs["online"], separation_at, 900),
        row("regret", runs["online"], regret, digits=4),
        row("regret, no edge", runs["no edge"], regret, digits=4),
    ]
    return [FigureTable("Implied probability", rows)]


@experiment("small_edge", "Edges as small as real ones", seeds=200, variants=_SMALL_EDGES)
def _small_edge(runs: Runs) -> list[FigureTable]:
    """Each of 2,000 signals has a known cost, of 0.04 R on average. The edge is how much the
    expected R varies with six features, which come in any units. A figure is the total R to expect
    from the signals kept, after the first 100. No learner can beat one that knows the truth.
    """

    def earned(run: Run, scores: str | None) -> Estimate:
        kept = getattr(run, scores) >= BASE_RATE if scores else True
        return mean(((run.chances / BASE_RATE - 1) * kept)[:, _ONLY_TAUGHT:].sum(axis=1))

    return [
        FigureTable(
            title,
            [row(f"edge {e:g}", runs[f"{kind} {e}"], earned, scores, digits=1) for e in EDGES],
        )
        for title, kind, scores in (
            ("Total R, filtered", "bracket", "probabilities"),
            ("Total R, filtered by a learner of R", "r", "probabilities"),
            ("Total R, every signal", "r", None),
            ("Total R, the truth known", "r", "chances"),
        )
    ]


EXPERIMENTS = (_regret, _no_edge, _small_edge, _decay, _beliefs, _alarm, _r_multiple)
