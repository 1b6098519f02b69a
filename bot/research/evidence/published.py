"""The experiments that the article reports, with its figures."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from bot.learning.health import WINDOW
from bot.learning.metrics import auc, brier, log_loss, reliability, rolling_mean
from bot.market.bars import Floats
from bot.market.columns import Bools
from bot.research.evidence.figures import (
    Estimate,
    FigureTable,
    Runs,
    Statistic,
    bootstrap,
    both,
    experiment,
    mean,
    pooled,
    row,
    separation_at,
    separations,
)
from bot.research.evidence.runs import POLICIES, Run, Setup
from bot.research.evidence.world import SHIFT

ARTICLE = "Online Machine Learning for Trade Signal Filtering in MQL5 (Part 1)"

_CURVE_TRADES = (10, 25, 50, 100, 200, 400, 800)
_CURVE = {
    "mean probability of winners": (0.578, 0.603, 0.594, 0.609, 0.538, 0.696, 0.579),
    "mean probability of losers": (0.674, 0.636, 0.560, 0.506, 0.397, 0.480, 0.342),
    "separation": (-0.096, -0.033, 0.034, 0.104, 0.141, 0.215, 0.237),
    "precision at 0.55": (0.833, 0.700, 0.719, 0.754, 0.600, 0.734, 0.730),
}
# The article gives 0.212 to 0.222 for the four minor features together; 0.217 is its middle.
_ABLATION = {
    "all six": ((), 0.222),
    "without ema_distance": (("ema_distance",), 0.074),
    "without macd": (("macd",), 0.153),
    **{
        f"without {name}": ((name,), 0.217) for name in ("rsi", "atr_ratio", "body", "volume_ratio")
    },
    "trend only": (("rsi", "atr_ratio", "volume_ratio"), 0.221),
    "context only": (("ema_distance", "body", "macd"), -0.004),
}
_WITHOUT = {
    name: both(trades=SHIFT, hidden=hidden) if hidden else both()
    for name, (hidden, _) in _ABLATION.items()
}
BIN_EDGES = (0.3, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.8)
BIN_WON = (0.355, 0.434, 0.479, 0.510, 0.560, 0.626, 0.682, 0.739)
BIN_PREDICTED = (0.351, 0.425, 0.475, 0.525, 0.576, 0.625, 0.675, 0.749)
_BIN_SHARES = tuple(count / 12_020 for count in (1579, 760, 778, 723, 775, 735, 696, 1214))
_REGIME_TRADES = (600, 800, 900, 1000, 1200, 1600)
_REGIME = {
    "online": (0.224, 0.224, 0.025, 0.134, 0.184, 0.206),
    "frozen": (0.220, 0.218, -0.074, -0.072, -0.068, -0.067),
    "periodic": (0.242, 0.242, -0.063, -0.062, 0.162, 0.210),
    "rolling": (0.242, 0.238, -0.011, 0.127, 0.196, 0.217),
}
_BY_POLICY = {policy: both(policy=policy) for policy in POLICIES}
_SWEEPS = {
    "learning_rate": {0.01: 0.170, 0.1: 0.243, 0.3: 0.242},
    "l2": {0.0: 0.237, 0.01: 0.223, 0.05: 0.183},
}
_SWEPT = {"defaults": both()} | {
    f"{option} {value:g}": [Setup("sgd", SHIFT, sgd_options=((option, value),))]
    for option, values in _SWEEPS.items()
    for value in values
}
_TRADE_RATES = {0.5: 0.461, 0.55: 0.401, 0.6: 0.336, 0.65: 0.275}
_PRECISIONS = {0.5: 0.690, 0.55: 0.718, 0.6: 0.748, 0.65: 0.775}


# Table 1's measures, after every trade of every seed.
CURVES: dict[str, Callable[[Run], Floats]] = {
    "mean probability of winners": lambda run: rolling_mean(run.probabilities, run.won, WINDOW),
    "mean probability of losers": lambda run: rolling_mean(run.probabilities, ~run.won, WINDOW),
    "separation": separations,
    "precision at 0.55": lambda run: rolling_mean(run.won, run.probabilities >= 0.55, WINDOW),
}


@experiment("curve", "Learning curve", seeds=200)
def _curve(runs: Runs) -> list[FigureTable]:
    """Each figure is over the last 100 trades. The article shows one run; ours is a mean. Noise in
    the results makes the best weights smaller than the true ones.
    """

    def measure(run: Run, name: str, trade: int) -> Estimate:
        return mean(CURVES[name](run)[:, trade - 1])

    return [
        FigureTable(
            f"Table 1: {name}",
            [
                row(f"trade {trade}", runs["online"], measure, name, trade, article=figure)
                for trade, figure in zip(_CURVE_TRADES, figures, strict=True)
            ],
            compared=False,
        )
        for name, figures in _CURVE.items()
    ]


@experiment("spread", "Spread over seeds", seeds=200)
def _spread(runs: Runs) -> list[FigureTable]:
    """How much one run can differ from another."""

    def measure(run: Run, statistic: Statistic) -> Estimate:
        return bootstrap(statistic, separations(run)[:, SHIFT - 1])

    statistics = {
        "standard deviation": (np.std, 0.051),
        "2.5th percentile": (partial(np.percentile, q=2.5), 0.141),
        "97.5th percentile": (partial(np.percentile, q=97.5), 0.334),
        "share above zero": (lambda values: np.mean(values > 0), 1.0),
    }
    rows = [row("mean", runs["online"], separation_at, SHIFT, article=0.233)]
    for name, (statistic, figure) in statistics.items():
        rows.append(row(name, runs["online"], measure, statistic, article=figure))
    return [FigureTable("Table 1b: separation at trade 800", rows)]


@experiment("ablation", "Feature ablation", seeds=50, variants=_WITHOUT)
def _ablation(runs: Runs) -> list[FigureTable]:
    """A feature left out still sways the result, but the learner sees zero. The article gives 0.212
    to 0.222 for the four minor features, shown here as 0.217.
    """
    rows = [
        row(name, runs[name], separation_at, SHIFT, article=figure)
        for name, (_, figure) in _ABLATION.items()
    ]
    return [FigureTable("Table 2: separation at trade 800", rows)]


@experiment("calibration", "Scores", seeds=20)
def _calibration(runs: Runs) -> list[FigureTable]:
    """A higher AUC is better; a lower Brier score or log-loss is better."""
    scores = {"AUC": (auc, 0.771), "Brier": (brier, 0.194), "log-loss": (log_loss, 0.570)}
    rows = [
        row(name, runs["online"], pooled, score, article=figure)
        for name, (score, figure) in scores.items()
    ]
    return [FigureTable("Table 3: trades 200 to 800", rows)]


def _of_bin(edges: tuple[float, float], field: str, given: Floats, won: Bools) -> float | None:
    found = reliability(given, won, edges)
    if field == "share":
        return sum(each.count for each in found) / len(won)
    return getattr(found[0], field) if found else None


@experiment("reliability", "Reliability", seeds=20)
def _reliability(runs: Runs) -> list[FigureTable]:
    """Trades 200 to 800, grouped by the probability they were given."""
    tables = []
    for title, field, figures in (
        ("win rate", "won", BIN_WON),
        ("mean probability", "predicted", BIN_PREDICTED),
        ("share of trades", "share", _BIN_SHARES),
    ):
        rows = []
        for (low, high), figure in zip(pairwise(BIN_EDGES), figures, strict=True):
            name, statistic = f"{low:.2f} to {high:.2f}", partial(_of_bin, (low, high), field)
            rows.append(row(name, runs["online"], pooled, statistic, article=figure))
        tables.append(FigureTable(f"Table 4: {title}", rows))
    return tables


@experiment("regime", "Regime shift", seeds=30, variants=_BY_POLICY)
def _regime(runs: Runs) -> list[FigureTable]:
    """Two weights change sign after trade 800. Frozen stops learning at trade 400. Periodic
    retrains on everything every 200 trades; rolling on the last 400, every 50.
    """
    return [
        FigureTable(
            f"Table 5: separation, {policy}",
            [
                row(f"trade {trade}", runs[policy], separation_at, trade, article=figure)
                for trade, figure in zip(_REGIME_TRADES, figures, strict=True)
            ],
        )
        for policy, figures in _REGIME.items()
    ]


@experiment("sweeps", "Learning rate and L2", seeds=20, variants=_SWEPT)
def _sweeps(runs: Runs) -> list[FigureTable]:
    """The defaults are 0.05 and 0.0005. bayes has neither setting."""
    rows = [row("defaults", runs["defaults"], separation_at, SHIFT, article=0.237)]
    for option, figures in _SWEEPS.items():
        for value, figure in figures.items():
            name = f"{option} {value:g}"
            rows.append(row(name, runs[name], separation_at, SHIFT, article=figure))
    return [FigureTable("Table 6: separation at trade 800", rows)]


def _trade_rate(threshold: float, given: Floats, won: Bools) -> float:
    return float((given >= threshold).mean())


def _precision(threshold: float, given: Floats, won: Bools) -> float | None:
    taken = won[given >= threshold]
    return float(taken.mean()) if len(taken) else None


@experiment("thresholds", "Thresholds", seeds=20)
def _thresholds(runs: Runs) -> list[FigureTable]:
    """Of trades 200 to 800: the share that passes, and the share of those that wins."""
    return [
        FigureTable(
            f"Table 7: {title}",
            [
                row(f"threshold {at:.2f}", runs["online"], pooled, partial(of, at), article=figure)
                for at, figure in figures.items()
            ],
        )
        for title, of, figures in (
            ("trade rate", _trade_rate, _TRADE_RATES),
            ("precision", _precision, _PRECISIONS),
        )
    ]


EXPERIMENTS = (
    _curve,
    _spread,
    _ablation,
    _calibration,
    _reliability,
    _regime,
    _sweeps,
    _thresholds,
)
