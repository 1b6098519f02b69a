"""Results as the commands print them."""

from collections.abc import Iterator
from typing import Any

from bot.ops.readable import forecast_text, reason_text

_TELLING_OVERSHOOT_R = 0.02
_ROWS = (
    ("trades", "trades", ","),
    ("win rate", "win_rate", ".1%"),
    ("profit factor", "profit_factor", ".2f"),
    ("mean R", "mean_r", "+.3f"),
    ("total R", "total_r", "+.1f"),
    ("return, %", "return_percent", "+.1f"),
    ("deepest drawdown, %", "max_drawdown_percent", ".1f"),
    ("undecided by bars", "undecided_share", ".1%"),
)


def figure(value: float | None, pattern: str) -> str:
    """Format a number that the data may not have given.

    >>> figure(0.375, ".1%"), figure(None, ".1%")
    ('37.5%', '-')
    """
    return "-" if value is None else format(value, pattern)


def model_scores(model: dict[str, Any]) -> str:
    if model["forecasts"]:
        return f"it {forecast_text(model['forecasts'])}"
    ours, constant = (figure(model[key], ".4f") for key in ("log_loss", "base_rate_log_loss"))
    auc = figure(model["auc"], ".3f")
    return f"AUC {auc} (0.5 is chance), log-loss {ours} against {constant} for a constant"


def exit_counts(account: dict[str, Any]) -> str:
    return _counts({reason_text(reason): count for reason, count in account["exits"].items()})


def heading(result: dict[str, Any], where: str = "") -> list[str]:
    return [
        f"{result['symbol']} {result['timeframe']}{where}: {result['bars']:,} bars, "
        f"{result['from'][:10]} to {result['to'][:10]}, {result['signals']:,} signals",
        *(f"  {note}" for note in result["notes"]),
        "",
    ]


def backtest_text(result: dict[str, Any]) -> str:
    model, runs = result["model"], (result["filtered"], result["unfiltered"])
    lines = [
        *heading(result),
        f"{'After costs':20}{'filtered':>12}{'unfiltered':>12}",
        *(
            f"{name:20}" + "".join(f"{figure(run[key], pattern):>12}" for run in runs)
            for name, key, pattern in _ROWS
        ),
        *_remarks(runs),
        "",
        f"Exits     filtered: {exit_counts(result['filtered'])}",
        f"          unfiltered: {exit_counts(result['unfiltered'])}",
        f"Skipped   filtered: {_counts(result['skipped'])}",
        f"          unfiltered: {_counts(result['unfiltered']['skipped'])}",
        f"Model     {model['labels']:,} labels ({model['kind']}), each scored before it was known",
        f"          {model_scores(model)}",
        "",
        "One backtest cannot tell skill from luck; 'tradesieve walkforward' tests that.",
    ]
    return "\n".join(lines)


def _remarks(runs: tuple[dict[str, Any], ...]) -> Iterator[str]:
    if any(run["undecided_share"] for run in runs):
        yield "A trade is undecided if one bar reached two of its prices, such as stop and target,"
        yield "and does not show which came first. The worse result counts; --ticks can decide it."
    if (overshoot := max(run["overshoot_r"] or 0 for run in runs)) >= _TELLING_OVERSHOOT_R:
        yield f"These results are about {overshoot:.2f} R a trade too good. On bars a stop fills"
        yield "exactly, but real prices jump past it. Give --ticks, or set costs.slippage_points."
    if any(run["still_open"] for run in runs):
        counts = " and ".join(str(run["still_open"]) for run in runs)
        yield f"Trades still open at the end ({counts}) count in the return, but not in R."
    for name, run in zip(("filtered", "unfiltered"), runs, strict=True):
        if run["stop_outs"]:
            yield f"The broker closed {run['stop_outs']:,} {name} trades for want of margin."


def _counts(skipped: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in skipped.items()) or "none"
