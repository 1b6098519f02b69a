"""A backtest's summary in words and tables, the same for the terminal and the page."""

from collections.abc import Iterable, Iterator
from typing import Any

from bot.ops.readable import counted, reason_text
from bot.research.walkforward.text import Grid, Result, shown

RUNS = ("filtered", "unfiltered")
LIMIT_SETTINGS = {  # by the reason that each gives for a skip
    "open_risk_limit": "open_risk_percent",
    "daily_loss_limit": "daily_loss_percent",
    "drawdown_limit": "drawdown_percent",
}
_TELLING_OVERSHOOT_R = 0.02
_TELLING_SHARE = 0.05  # of a run's trades, that were too large for the account
_TOO_LARGE = {
    "below_minimum_lot": "the smallest lot would risk more than risk.percent",
    "not_enough_margin": "there was not enough margin",
}
_GATE = {
    "below_threshold": "the filter refused every signal",
    "warming_up": "the filter was still learning when the bars ended",
}
_FIGURES = (
    ("trades", "trades", ","),
    ("win rate", "win_rate", ".1%"),
    ("profit factor, in R", "profit_factor", ".2f"),
    ("mean R", "mean_r", "+z.3f"),
    ("total R", "total_r", "+z.1f"),
    ("return, %", "return_percent", "+z.1f"),
    ("return a year, %", "annual_return_percent", "+z.1f"),
    ("Sharpe ratio", "sharpe", "z.2f"),
    ("Sortino ratio", "sortino", "z.2f"),
    ("deepest drawdown, %", "max_drawdown_percent", ".1f"),
    ("longest drawdown, days", "longest_drawdown_days", ","),
    ("worst day, %", "worst_day_percent", "z.1f"),
    ("undecided by bars", "undecided_share", ".1%"),
)
_DETAILS = (
    ("net profit", "net_profit", "+z,.0f"),
    ("profit factor, in money", "money_profit_factor", ".2f"),
    ("mean win", "mean_win", "+z,.2f"),
    ("mean loss", "mean_loss", "+z,.2f"),
    ("largest win", "largest_win", "+z,.2f"),
    ("largest loss", "largest_loss", "+z,.2f"),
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
    whole = f"{len(summary.get('markets', ()))} markets on one account"
    name = f"{summary['symbol']} {summary['timeframe']}" if "symbol" in summary else whole
    return (
        f"{name}{where}: {summary['bars']:,} bars, {summary['from'][:10]} to {summary['to'][:10]}, "
        f"{summary['signals']:,} signals"
    )


def top_notes(summary: Result) -> list[str]:
    """Give what must be read with the answer. That includes a cost that was left out."""
    return [*summary["notes"], *filter(_is_of_missing_cost, _market_notes(summary))]


def assumptions(summary: Result) -> list[str]:
    return [note for note in _market_notes(summary) if not _is_of_missing_cost(note)]


def _is_of_missing_cost(note: str) -> bool:
    return "is charged: set 'costs'" in note


def _market_notes(summary: Result) -> list[str]:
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
    def sentence(start: str, name: str) -> str:
        run, balance = summary[name], f"{summary['balance']:,.0f}"
        if not _has_traded(run):
            return f"{start}, nothing was traded: {_why_no_trades(skipped(summary, name))}."
        if run["ruined_on"]:
            return (
                f"{start}, the account lost all its {balance} on {run['ruined_on']}, and ended at "
                f"{run['final_equity']:z,.0f}."
            )
        return (
            f"{start}, {balance} became {run['final_equity']:,.0f} "
            f"({run['return_percent']:+z.1f}%) in {counted(run['trades'], 'trade')}, with a "
            f"deepest drawdown of {run['max_drawdown_percent']:.1f}%."
        )

    return [*map(sentence, ("With the filter", "Without it"), RUNS)]


def skipped(summary: Result, name: str) -> dict[str, int]:
    """Count a run's signals that were not traded, with the commonest reason first."""
    return dict((summary if name == "filtered" else summary[name])["skipped"])


def _has_traded(run: Result) -> bool:
    return bool(run["trades"] + run["still_open"])


def _why_no_trades(reasons: dict[str, int]) -> str:
    """The account has the last word on a signal, so its reasons tell the most."""
    limits = {reason: f"limits.{key} left no room" for reason, key in LIMIT_SETTINGS.items()}
    others = {r: f"signals were skipped as {r}" for r in reasons if r not in _GATE}
    for words in (_TOO_LARGE | limits, others):
        if reason := next((each for each in reasons if each in words), None):
            return words[reason]
    return next((words for r, words in _GATE.items() if r in reasons), "there were no signals")


def caveats(summary: Result) -> list[str]:
    """Say why the answer may cover less than it seems to."""
    said = [*_learning(summary)] if _has_traded(summary["filtered"]) else []
    for reason, why in _TOO_LARGE.items():
        counts = [
            f"{counted(count, 'signal')} in the {name} run"
            for name in RUNS
            for run, count in [(summary[name], skipped(summary, name).get(reason, 0))]
            if _has_traded(run) and not run["ruined_on"]
            if count > _TELLING_SHARE * (count + run["trades"])
        ]
        if counts:
            said.append(f"The account could not trade {' and '.join(counts)}, because {why}.")
    return said


def _learning(summary: Result) -> Iterator[str]:
    ends = [market["learning_until"] for market in summary["markets"]]
    if not (days := sorted(end[:10] for end in ends if end)):
        return
    if len(days) < len(ends):
        when = f" in some markets until {days[-1]}"
    else:
        when = f", and traded nothing, until {days[0]}"
        when += f" (in some markets until {days[-1]})" * (days[0] != days[-1])
    yield f"The filter was still learning{when}. Compare the runs by mean R, not by totals."


def figure_rows(summary: Result) -> Grid:
    return [["After costs", *RUNS], *_side_by_side([summary[name] for name in RUNS], _FIGURES)]


def detail_rows(summary: Result) -> Grid:
    """Of the costs, only those that were charged are listed."""
    runs = [summary[name] for name in RUNS]
    costs = [run["costs"] for run in runs]
    charged = [name for name in costs[0] if name != "total" and any(own[name] for own in costs)]
    paid = [(f"paid in {name}", name, "z,.0f") for name in charged]
    paid += [("all costs", "total", "z,.0f")] * (len(charged) != 1)
    return [["Closed trades", *RUNS], *_side_by_side(runs, _DETAILS), *_side_by_side(costs, paid)]


def split_rows(summary: Result, by: str) -> Grid:
    """`by` is one of a run's `splits`."""
    groups = [summary[name]["splits"][by] for name in RUNS]
    last = (
        ("return, %", "return_percent", "+z.1f")
        if by == "month"
        else ("profit", "profit", "+z,.0f")
    )
    columns = (("trades", "trades", ","), ("mean R", "mean_r", "+z.3f"), last)
    header = [f"{name} {c[0]}" if c is columns[0] else c[0] for name in RUNS for c in columns]
    labels = [*groups[0]] if by in ("side", "market") else sorted({*groups[0], *groups[1]})
    rows = [[_CORNERS[by], *header]]
    for label in labels:
        name = {"hour": f"{label}:00", "exit_reason": reason_text(label)}.get(by, label)
        own = (group.get(label, {"trades": 0}) for group in groups)
        rows.append([name, *(shown(each.get(key), f) for each in own for _, key, f in columns)])
    return rows


def skipped_rows(summary: Result) -> Grid:
    counts = [skipped(summary, name) for name in RUNS]
    rows = ([why, *(f"{own.get(why, 0):,}" for own in counts)] for why in counts[0] | counts[1])
    return [["Reason", *RUNS], *rows]


def remarks(summary: Result) -> list[str]:
    return [*_remarks([summary[name] for name in RUNS], summary["limits"]["enforced"])]


def _remarks(runs: list[Result], has_limits: bool) -> Iterator[str]:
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
        counts = ", ".join(
            f"{run['still_open']} {name}" for name, run in zip(RUNS, runs, strict=True)
        )
        yield f"Trades still open at the end ({counts}) count in the return, but not in R."
    for name, run in zip(RUNS, runs, strict=True):
        if run["stop_outs"]:
            closed = counted(run["stop_outs"], f"{name} trade")
            yield f"The broker closed {closed} because margin ran out."
        has_ended = run["ruined_on"] or (has_limits and run["stopped_at"])
        if has_ended and run["idle_months"] and run["final_equity"] > 0:  # ratios end at 0
            yield (
                f"The {name} run's return a year and its ratios include "
                f"{counted(run['idle_months'], 'month')} at the end with no trading."
            )


def _side_by_side(runs: list[dict[str, Any]], rows: Iterable[tuple[str, str, str]]) -> Grid:
    return [[name, *(shown(run[key], pattern) for run in runs)] for name, key, pattern in rows]
