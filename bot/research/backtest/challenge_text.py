"""The chance of passing a challenge, in words and tables."""

from bot.ops.readable import counted
from bot.research.backtest.challenge import LEAST_DAYS, LEAST_TRADES
from bot.research.backtest.text import RUNS
from bot.research.walkforward.text import Grid, Result, shown


def challenge_remarks(summary: Result) -> list[str]:
    """The first sentence gives the rules, and the others the answer."""
    if not (rules := summary.get("challenge")):
        return []
    daily = f"{loss:g}% in a day or " if (loss := rules["daily_loss_percent"]) else ""
    days = f"within {counted(rules['days'], 'day')}" if rules["days"] else "with no time limit"
    said = [
        f"The challenge is to gain {rules['target_percent']:g}% {days}, and never lose "
        f"{daily}{rules['total_loss_percent']:g}% in all.",
        *(_answer(name, summary[name]["challenge"]) for name in RUNS),
    ]
    if not challenge_tables(summary):
        return said
    said += [
        '"No edge" is what luck alone passes: the same days, with their average moved to zero.',
        "If you chose the settings or the markets on these bars, the chances are too high.",
    ]
    if len({market["risk_percent"] for market in summary["markets"]}) > 1:
        said.append("The risk named is your largest risk.percent. The others are scaled with it.")
    if not summary["limits"]["enforced"]:
        said.append("Your own limits are left out of these chances. --limits puts them in.")
    return said


def _answer(name: str, found: Result) -> str:
    start, trades = f"At {found['risk_percent']:g}% risk the {name} run", found["trades"]
    if found["pass_rate"] is None:
        return f"{start} has {counted(trades, 'trade')} to go by. A chance needs {LEAST_TRADES}."
    said = (
        f"{start} passes {_chance(found['pass_rate'])} of attempts, "
        f"against {_chance(found['no_edge_pass_rate'])} with no edge."
    )
    if not found["has_enough_history"]:
        return (
            f"{said} Its history has under {LEAST_DAYS} days with every market trading. That is "
            "too short to show an edge, so these chances assume none."
        )
    low, high = map(_chance, found["pass_rate_interval"])
    if low == high:
        return said
    return (
        f"{said} Its history ({counted(trades, 'trade')}, {found['from']} to {found['to']}) is "
        f"partly luck, so the true chance may well be as low as {low} or as high as {high}."
    )


def challenge_tables(summary: Result) -> dict[str, Grid]:
    """Give one for each run that has a chance at some size."""
    return {
        name: _rows(name, sizes, summary)
        for name in RUNS
        for sizes in [summary[name]["challenge"]["sizes"]]
        if any(each["pass_rate"] is not None for each in sizes)
    }


def _rows(name: str, sizes: list[Result], summary: Result) -> Grid:
    has_limits, has_deadline = summary["limits"]["enforced"], summary["challenge"]["days"]
    rates = {
        "passes": "pass_rate",
        "passes with no edge": "no_edge_pass_rate",
        "breaks the daily loss": "daily_loss_rate",
        "breaks the total loss": "total_loss_rate",
        "runs out of time" if has_deadline else "still going after ten years": "out_of_time_rate",
        **({"halts at your drawdown limit": "halted_rate"} if has_limits else {}),
    }
    return [
        [f"{name.capitalize()}, at risk.percent", *(f"{each['risk_percent']:g}" for each in sizes)],
        *([label, *(_chance(each[key]) for each in sizes)] for label, key in rates.items()),
        ["days to pass, typically", *(shown(each["median_days"], ",") for each in sizes)],
        ["trades in the history", *(shown(each["trades"], ",") for each in sizes)],
    ]


def _chance(rate: float | None) -> str:
    """Never promise a pass, or rule a failure out, by rounding.

    >>> [_chance(rate) for rate in (0, 0.001, 0.5, 0.999, 1, None)]
    ['0%', '<1%', '50%', '>99%', '>99%', '-']
    """
    if rate is None:
        return "-"
    return ">99%" if rate > 0.99 else "<1%" if 0 < rate < 0.01 else f"{rate:.0%}"
