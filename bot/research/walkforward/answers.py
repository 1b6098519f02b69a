"""The answers that a run leads with, in words and tables, for the terminal and the page."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bot.research.walkforward.recommendation import best, by_settings, passed_runs
from bot.research.walkforward.text import Grid, Result, findings, headline, p_text, shown

_MEANINGS = {
    "profitable": "The profit is too large to be luck.",
    "losing": "The loss is too large to be bad luck.",
    "unproven": "So it could be a winner or a loser.",
}


class Answer(NamedTuple):
    subject: str
    verdict: str
    lines: list[str]


def answers(result: Result) -> list[Answer]:
    """Say whether the strategy is any good, then whether the filter helps."""
    strategy, name = result["strategy"], result["name"]
    period = f"It was judged from {result['from'][:10]} to {result['to'][:10]}."
    return [
        Answer(f"The strategy on {name}", strategy["verdict"].upper(), _strategy_lines(strategy)),
        Answer(f"The filter on {name}", headline(result), [*findings(result), period]),
    ]


def _strategy_lines(strategy: Result) -> list[str]:
    if not strategy["trades"]:
        return ["It made no trades."]
    lines = [
        f"With no filter, {strategy['trades']:,} trades made {strategy['mean_r']:+.3f} R each "
        f"after costs, or {strategy['total_r']:+,.1f} R in all."
    ]
    if strategy["trades"] == 1:
        lines = [f"With no filter, its one trade made {strategy['total_r']:+.3f} R after costs."]
    if strategy["still_open"]:
        lines[0] += f" That counts {strategy['still_open']:,} still open, at the last price."
    if strategy["mean_r_interval"]:
        between = f"in the range {range_text(strategy)}"
        meaning = "" if strategy["reasons"] else f" {_MEANINGS[strategy['verdict']]}"
        lines.append(f"Allowing for luck, the true average lies {between} R.{meaning}")
    return [*lines, *strategy["reasons"]]


def range_text(strategy: Result) -> str:
    interval = strategy["mean_r_interval"]
    return "{:+.3f} to {:+.3f}".format(*interval) if interval else "-"


def leading(summary: Result) -> Result:
    """Return the result to show in full: the basket or the one market, with its best settings."""
    return best(by_settings(summary))


def tried_text(summary: Result) -> str:
    """Say what the verdicts allow for, if more than one thing was tried."""
    settings = len(by_settings(summary))
    lines = []
    if settings > 1:
        among = "those that passed a test" if passed_runs(leading(summary)) else "them"
        lines.append(f"You tried {settings:,} settings. Of {among}, these made the most.")
    if leading(summary)["tried"] > 1:
        lines.append(
            "The more you try, the likelier a lucky result, so each verdict is stricter than it "
            "would be alone."
        )
    return " ".join(lines)


def overviews(summary: Result) -> dict[str, Grid]:
    """Return a table for each kind of result that there are several of."""
    markets, baskets = summary["markets"], summary.get("baskets", [])
    kinds = {
        "Each choice of settings, on all markets together": baskets,
        "Each market alone" if baskets else "Each choice of settings": markets,
    }
    return {title: _overview(results) for title, results in kinds.items() if len(results) > 1}


def _overview(results: Sequence[Result]) -> Grid:
    header = [
        "",
        "strategy",
        "trades",
        "mean R",
        "true average",
        "filter",
        "p",
        "its trades",
        "mean R",
    ]
    return [header] + [
        [
            result["name"].split(" markets together, with ")[-1],
            result["strategy"]["verdict"],
            *_size_and_mean(result["strategy"]),
            range_text(result["strategy"]),
            headline(result).lower(),
            "-" if result["lift"] is None else p_text(result["p_value"]),
            *_size_and_mean(result["filtered"]),
        ]
        for result in results
    ]


def _size_and_mean(trades: Result) -> list[str]:
    return [f"{trades['trades']:,}", shown(trades["mean_r"], "+.3f")]


def choice_tables(summary: Result) -> dict[str, Grid]:
    """Set what the settings chosen on the past earned beside what the best in hindsight made."""
    runs = {"unfiltered": "no filter", "filtered": "the filter"}
    tables = {}
    for run, found in summary.get("choice", {}).items():
        if found:
            rows = {
                f"The best in hindsight ({found['in_hindsight']['name']})": found["in_hindsight"],
                "The best so far, chosen anew as time went on": found["on_the_past"],
            }
            tables[f"What picking the best settings would have earned, with {runs[run]}"] = [
                ["", "trades", "mean R", "total R"],
                *([n, *_size_and_mean(x), f"{x['total_r']:+,.1f}"] for n, x in rows.items()),
            ]
    return tables


CHOICE_MEANING = (
    "Nobody can trade with hindsight. The second row is what you would have earned by always "
    "using the settings that were ahead at the time. It can be luck too."
)
OVERVIEW_MEANING = (
    "The true average is the range in which the mean R lies, allowing for luck. p is the chance "
    "that luck would choose as well as the filter did."
)


def notes(results: Sequence[Result]) -> list[str]:
    """Give each note once, after the names of its files unless it holds for them all."""
    files = defaultdict[str, dict[str, None]](dict)
    for result in results:
        for note in result["notes"]:
            files[note][_label(result)] = None
    every = len(set(map(_label, results)))
    return [
        note if len(names) == every else f"{', '.join(names)}: {note}"
        for note, names in files.items()
    ]


def _label(result: Result) -> str:
    return str(result["symbol"]) if result["file"] == "DataFrame" else Path(result["file"]).stem
