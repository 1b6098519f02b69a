"""A backtest's summary in words and tables, the same for the terminal and the page."""

from collections.abc import Iterable, Iterator
from typing import Any

from bot.evaluation.challenge import LONGEST_DAYS
from bot.ops.readable import reason_text
from bot.research.backtest.challenge import LEAST_DAYS, LEAST_TRADES
from bot.research.walkforward.text import Grid, Result, shown

RUNS = ("filtered", "unfiltered")
_TELLING_OVERSHOOT_R = 0.02
_FIGURES = (
    ("trades", "trades", ","),
    ("win rate", "win_rate", ".1%"),
    ("profit factor", "profit_factor", ".2f"),
    ("mean R", "mean_r", "+.3f"),
    ("total R", "total_r", "+.1f"),
    ("return, %", "return_percent", "+.1f"),
    ("return a year, %", "annual_return_percent", "+.1f"),
    ("Sharpe ratio", "sharpe", ".2f"),
    ("Sortino ratio", "sortino", ".2f"),
    ("deepest drawdown, %", "max_drawdown_percent", ".1f"),
    ("longest drawdown, days", "longest_drawdown_days", ","),
    ("worst day, %", "worst_day_percent", ".1f"),
    ("undecided by bars", "undecided_share", ".1%"),
)
_DETAILS = (
    ("net profit", "net_profit", "+,.0f"),
    ("mean win", "mean_win", "+,.2f"),
    ("mean loss", "mean_loss", "+,.2f"),
    ("largest win", "largest_win", "+,.2f"),
    ("largest loss", "largest_loss", "+,.2f"),
    ("most wins in a row", "longest_winning_streak", ","),
    ("most losses in a row", "longest_losing_streak", ","),
    ("mean hours held", "mean_hours_held", ",.1f"),
    ("most hours held", "longest_hours_held", ",.0f"),
)
_CORNERS = {
    "month": "Month",
    "side": "Side",
    "market": "Market",
    "hour": "Hour of entry",
    "exit_reason": "Exit",
}


def title(summary: Result, where: str = "") -> str:
    """Describe one market, or all of a summary's."""
    many = f"{len(summary.get('markets', ()))} markets on one account"
    name = f"{summary['symbol']} {summary['timeframe']}" if "symbol" in summary else many
    return (
        f"{name}{where}: {summary['bars']:,} bars, {summary['from'][:10]} to {summary['to'][:10]}, "
        f"{summary['signals']:,} signals"
    )


def notes(summary: Result) -> list[str]:
    return [*summary["notes"], *market_notes(summary)]


def market_notes(summary: Result) -> list[str]:
    """Give once what was assumed of several markets, and say of which if it is not all."""
    markets, said = summary["markets"], dict[str, list[str]]()
    for market in markets if len(markets) > 1 else ():
        for note in market["notes"]:
            said.setdefault(note, []).append(f"{market['symbol']} {market['timeframe']}")
    return [
        note if len(names) == len(markets) else f"{', '.join(names)}: {note}"
        for note, names in said.items()
    ]


def answer(summary: Result) -> list[str]:
    def sentence(start: str, run: Result) -> str:
        if not run["trades"] + run["still_open"]:
            return f"{start}, nothing was traded."
        return (
            f"{start}, {summary['balance']:,.0f} became {run['final_equity']:,.0f} "
            f"({run['return_percent']:+.1f}%) in {_many(run['trades'], 'trade')}, with a deepest "
            f"drawdown of {run['max_drawdown_percent']:.1f}%."
        )

    starts = ("With the filter", "Without it")
    return [sentence(start, summary[name]) for start, name in zip(starts, RUNS, strict=True)]


def figure_rows(summary: Result) -> Grid:
    return [["After costs", *RUNS], *_side_by_side([summary[name] for name in RUNS], _FIGURES)]


def detail_rows(summary: Result) -> Grid:
    """Of the costs, only those that were charged are listed."""
    runs = [summary[name] for name in RUNS]
    costs = [run["costs"] for run in runs]
    charged = [name for name in costs[0] if name != "total" and any(own[name] for own in costs)]
    paid = [(f"paid in {name}", name, ",.0f") for name in charged]
    paid += [("all costs", "total", ",.0f")] * (len(charged) != 1)
    return [["Closed trades", *RUNS], *_side_by_side(runs, _DETAILS), *_side_by_side(costs, paid)]


def split_rows(summary: Result, by: str) -> Grid:
    """`by` is one of a run's `splits`."""
    groups = [summary[name]["splits"][by] for name in RUNS]
    last = (
        ("return, %", "return_percent", "+.1f") if by == "month" else ("profit", "profit", "+,.0f")
    )
    columns = (("trades", "trades", ","), ("mean R", "mean_r", "+.3f"), last)
    header = [f"{name} {c[0]}" if c is columns[0] else c[0] for name in RUNS for c in columns]
    labels = [*groups[0]] if by in ("side", "market") else sorted({*groups[0], *groups[1]})
    rows = [[_CORNERS[by], *header]]
    for label in labels:
        name = {"hour": f"{label}:00", "exit_reason": reason_text(label)}.get(by, label)
        own = (group.get(label, {"trades": 0}) for group in groups)
        rows.append([name, *(shown(each.get(key), f) for each in own for _, key, f in columns)])
    return rows


def remarks(summary: Result) -> list[str]:
    return [*_remarks([summary[name] for name in RUNS])]


def _remarks(runs: list[Result]) -> Iterator[str]:
    if any(run["undecided_share"] for run in runs):
        yield (
            "A trade is undecided if one bar reached two of its prices, such as stop and target, "
            "and does not show which came first. The worse result counts; --ticks can decide it."
        )
    if (overshoot := max(run["overshoot_r"] or 0 for run in runs)) >= _TELLING_OVERSHOOT_R:
        yield (
            f"These results are about {overshoot:.2f} R a trade too good. On bars a stop fills "
            "exactly, but real prices jump past it. Give --ticks, or set costs.slippage_points."
        )
    if any(run["still_open"] for run in runs):
        counts = " and ".join(str(run["still_open"]) for run in runs)
        yield f"Trades still open at the end ({counts}) count in the return, but not in R."
    for name, run in zip(RUNS, runs, strict=True):
        if run["stop_outs"]:
            closed = _many(run["stop_outs"], f"{name} trade")
            yield f"The broker closed {closed} for want of margin."
        if run["ruined_on"]:
            yield f"The {name} account lost all its money on {run['ruined_on']}."


def limit_remarks(summary: Result) -> list[str]:
    """Say what the limits did or would have done to each run. A demo has only the filtered."""
    limits, names = summary["limits"], [name for name in RUNS if name in summary]
    if not any(value for key, value in limits.items() if key.endswith("_percent")):
        return []
    is_enforced = limits["enforced"]
    found = [each for name in names for each in _halts(summary, name, is_enforced)]
    if is_enforced:
        return found or ["The limits were enforced, and never halted trading."]
    ignored = "These results ignore your limits"
    if not found:
        return [f"{ignored}, which would never have halted trading. --limits enforces them."]
    return [f"{ignored}. --limits enforces them.", *found]


def _halts(summary: Result, name: str, is_enforced: bool) -> Iterator[str]:
    run, limits = summary[name], summary["limits"]
    would = "" if is_enforced else "would have "
    which = f"the {name} run" if "unfiltered" in summary else "trading"
    if run["stopped_at"]:
        yield (
            f"The drawdown limit of {limits['drawdown_percent']:g}% {would}stopped {which} for "
            f"good on {run['stopped_at'][:10]}."
        )
    if days := [halt["time"][:10] for halt in run["halts"] if halt["reason"] == "daily_loss_limit"]:
        when = f"on {days[0]}" if len(days) == 1 else f"on {len(days):,} days, first on {days[0]}"
        limit = limits["daily_loss_percent"]
        yield f"The daily loss limit of {limit:g}% {would}halted {which} {when}."


def challenge_remarks(summary: Result) -> list[str]:
    """The first sentence gives the rules, and the others the answer."""
    if not (rules := summary.get("challenge")):
        return []
    daily = f"{loss:g}% in a day or " if (loss := rules["daily_loss_percent"]) else ""
    days = _many(rules["days"], "day") if rules["days"] else f"{LONGEST_DAYS // 365} years"
    said = [
        f"The challenge is to gain {rules['target_percent']:g}% within {days}, and never lose "
        f"{daily}{rules['total_loss_percent']:g}% in all."
    ]
    for name in RUNS:
        found = summary[name]["challenge"]
        low, high = map(_chance, found["pass_rate_interval"])
        said.append(
            f"At {found['risk_percent']:g}% risk the {name} run passes "
            f"{_chance(found['pass_rate'])} of attempts, "
            f"against {_chance(found['no_edge_pass_rate'])} with no edge."
        )
        history = f"{_many(found['trades'], 'trade')}, {found['from']} to {found['to']}"
        if not found["has_enough_history"]:
            said[-1] += (
                f" Its history ({history}) is given no credit for an edge: that takes "
                f"{LEAST_TRADES} trades and {LEAST_DAYS} days with every market trading."
            )
        elif low != high:
            said[-1] += f" Its history ({history}) is partly luck, so the true chance"
            said[-1] += f" may well be as low as {low} or as high as {high}."
    if not summary["limits"]["enforced"]:
        said.append("Your own limits are left out of these chances. --limits puts them in.")
    return said


def challenge_rows(summary: Result, name: str) -> Grid:
    sizes, has_limits = summary[name]["challenge"]["sizes"], summary["limits"]["enforced"]
    rates = {
        "passes": "pass_rate",
        "passes with no edge": "no_edge_pass_rate",
        "breaks the daily loss": "daily_loss_rate",
        "breaks the total loss": "total_loss_rate",
        "runs out of time": "out_of_time_rate",
        **({"halts at your drawdown limit": "halted_rate"} if has_limits else {}),
    }
    return [
        [f"{name.capitalize()}, at risk.percent", *(f"{each['risk_percent']:g}" for each in sizes)],
        *([label, *(_chance(each[key]) for each in sizes)] for label, key in rates.items()),
        ["days to pass, typically", *(shown(each["median_days"], ",") for each in sizes)],
        ["trades in the history", *(shown(each["trades"], ",") for each in sizes)],
    ]


def _chance(rate: float) -> str:
    """Never promise a pass, or rule a failure out, by rounding.

    >>> [_chance(rate) for rate in (0, 0.001, 0.5, 0.999, 1)]
    ['0%', '<1%', '50%', '>99%', '>99%']
    """
    return ">99%" if rate > 0.99 else "<1%" if 0 < rate < 0.01 else f"{rate:.0%}"


def _side_by_side(runs: list[dict[str, Any]], rows: Iterable[tuple[str, str, str]]) -> Grid:
    return [[name, *(shown(run[key], pattern) for run in runs)] for name, key, pattern in rows]


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
