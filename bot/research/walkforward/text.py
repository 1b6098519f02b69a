"""A study's result in words and tables, the same for the terminal and the page."""

from collections.abc import Sequence
from typing import Any

from bot.research.walkforward.fold_checks import CHECKS

Grid = list[list[str]]
Result = dict[str, Any]

_TRADES = {
    "trades": ("trades", ","),
    "win rate": ("win_rate", ".1%"),
    "profit factor": ("profit_factor", ".2f"),
    "mean R": ("mean_r", "+.3f"),
    "total R": ("total_r", "+.1f"),
}
_FIGURES = {
    "win_rate": ("win rate", ".0%"),
    "profit_factor": ("profit factor", ".2f"),
    "total_r": ("total R", "+.1f"),
    "drawdown_r": ("drawdown, R", ".1f"),
}


def shown(value: float | None, pattern: str) -> str:
    return "-" if value is None else format(value, pattern)


def p_text(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def headline(result: Result) -> str:
    return str(result["verdict"]).replace("_", " ").upper()


def findings(result: Result) -> list[str]:
    """Say why the verdict is what it is, then give the figures it rests on."""
    lines = list(result["reasons"]) or ["Its choices beat luck, and its trades paid."]
    if result["lift"] is not None:
        low, high = result["lift_interval"]
        tried = f" for all that was tried ({p_text(result['p_value_alone'])} alone)"
        lines.append(
            f"It kept {result['kept']:,} of {result['signals']:,} signals; they did "
            f"{abs(result['lift']):.3f} R {'worse' if result['lift'] < 0 else 'better'} than the "
            f"average signal (95% interval: {low:+.3f} to {high:+.3f}), "
            f"p {p_text(result['p_value'])}{tried if result['tried'] > 1 else ''}."
        )
    if result["lift"] is not None and result["mean_r_interval"]:
        low, high = result["mean_r_interval"]
        doubt = " A true loss is not ruled out." if low <= 0 < result["filtered"]["mean_r"] else ""
        lines.append(
            f"A filtered trade made {result['filtered']['mean_r']:+.3f} R after costs "
            f"(95% interval: {low:+.3f} to {high:+.3f}).{doubt}"
        )
    if result["undecided_share"]:
        lines.append(undecided_text(result["undecided_share"]))
    return lines


def undecided_text(share: float) -> str:
    return (
        f"The bars could not decide {share:.1%} of the trades, as one bar reached two of their "
        "prices, such as stop and target. The worse result counts; --ticks can decide them."
    )


def tables(result: Result) -> dict[str, Grid]:
    count, across = len(result["folds"]), result["across_folds"]
    return {
        "Forward trades, after costs": _trades(
            "", [(run, result[run]) for run in ("filtered", "unfiltered")]
        ),
        "Checks on each fold": [["", "folds passed"]]
        + [[text, f"{across['passed'][check]} of {count}"] for check, text in CHECKS.items()],
        "Spread across folds": _spread(across["spread"]),
        "Threshold sweep": _trades(
            "threshold",
            [(_offset(row["offset"]), row) for row in result["threshold_sweep"]],
        ),
        "Cost stress": _trades("costs", [(_stress(row), row) for row in result["cost_stress"]]),
        **(_forecast_tables if result["forecasts"] else _probability_tables)(result),
    }


def _forecast_tables(result: Result) -> dict[str, Grid]:
    """For a model of R, whose probability is no chance of a win."""
    return {
        "Feature ablation": _trades(
            "without", [(row["without"] or "nothing", row) for row in result["ablation"]]
        ),
        "Forecasts": [["expected R", "signals", "mean expected", "mean made"]]
        + [
            [
                _band(row),
                f"{row['count']:,}",
                f"{row['expected_r']:+z.3f}",
                f"{row['mean_r']:+z.3f}",
            ]
            for row in result["forecasts"]
        ],
    }


def _band(row: Result) -> str:
    low, high = (shown(row[end], "+.2f") for end in ("low", "high"))
    if row["low"] is None:
        return f"under {high}"
    return f"{low} or more" if row["high"] is None else f"{low} to {high}"


def _probability_tables(result: Result) -> dict[str, Grid]:
    return {
        "Feature ablation": [["without", "AUC", "log-loss", "trades", "mean R", "total R"]]
        + [
            [row["without"] or "nothing", shown(row["auc"], ".3f"), shown(row["log_loss"], ".4f")]
            + [shown(row[key], pattern) for key, pattern in _picked("trades", "mean R", "total R")]
            for row in result["ablation"]
        ],
        "Reliability": [["probability", "signals", "mean given", "won"]]
        + [
            [
                f"{row['low']:.2f} to {row['high']:.2f}",
                f"{row['count']:,}",
                f"{row['predicted']:.1%}",
                f"{row['won']:.1%}",
            ]
            for row in result["reliability"]
        ],
    }


def fold_table(result: Result) -> Grid:
    """Each figure is filtered / unfiltered."""
    figures = {"trades": ("trades", ","), **_FIGURES}
    grid = [["forward from", "threshold", "cut", *(n for n, _ in figures.values()), "checks"]]
    for row in result["folds"]:
        pairs = [
            " / ".join(shown(row[run][key], pattern) for run in ("filtered", "unfiltered"))
            for key, (_, pattern) in figures.items()
        ]
        start = [row["forward"], _offset(row["threshold_offset"]), shown(row["cut"], ".0%")]
        grid.append([*start, *pairs, " ".join("✓" if x else "·" for x in row["checks"].values())])
    return grid


def _picked(*names: str) -> list[tuple[str, str]]:
    return [_TRADES[name] for name in names]


def _trades(corner: str, rows: Sequence[tuple[str, Result]]) -> Grid:
    return [[corner, *_TRADES]] + [
        [name, *(shown(row[key], pattern) for key, pattern in _TRADES.values())]
        for name, row in rows
    ]


def _spread(spread: Result) -> Grid:
    lines = [("trades cut", spread["cut"], ".0%")] + [
        (f"{name}, {run}", spread[f"{run}_{key}"], pattern)
        for key, (name, pattern) in _FIGURES.items()
        for run in ("filtered", "unfiltered")
    ]
    return [["", "least", "25%", "median", "75%", "most"]] + [
        [name, *(format(value, pattern) for value in found.values())]
        for name, found, pattern in lines
        if found
    ]


def _offset(offset: float) -> str:
    return f"{offset:+.3f}" if offset else "as set"


def _stress(row: Result) -> str:
    parts = [f"spread x{row['spread_times']:g}"] if row["spread_times"] != 1 else []
    parts += [f"slippage {row['slippage_r']:g} R"] if row["slippage_r"] else []
    return ", ".join(parts) or "as set"
