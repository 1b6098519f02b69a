"""Judge seven common strategies on bar files, and print the tables of docs/measurements.md.

python benchmarks/real_markets.py data/*_H1_*.csv
"""

import sys
from collections import Counter
from pathlib import Path

import tradesieve
from bot.research.walkforward.answers import range_text
from bot.research.walkforward.text import headline, p_text, shown

EXAMPLES = Path(__file__).parents[1] / "examples"
STRATEGIES = ("cross", "channel", "bands", "dip", "stretch", "morning", "big_bar")


def markdown(header, rows):
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def size_and_mean(*runs):
    trades = sum(run["trades"] for run in runs)
    mean = sum(run["total_r"] for run in runs) / trades if trades else None
    return [f"{trades:,}", shown(mean, "+.3f")]


def strategy_table(baskets):
    rows = [
        [name, *size_and_mean(found), range_text(found), found["verdict"]]
        for name, found in zip(STRATEGIES, (each["strategy"] for each in baskets), strict=True)
    ]
    rows.append(["All seven", *size_and_mean(*(each["strategy"] for each in baskets)), "", ""])
    return markdown(["Strategy", "Trades", "Mean R", "True average", "Verdict"], rows)


def filter_table(baskets):
    def row(name, some):
        kept, signals = (sum(each[key] for each in some) for key in ("kept", "signals"))
        return [
            name,
            f"{kept:,} of {signals:,}",
            size_and_mean(*(each["unfiltered"] for each in some))[1],
            *size_and_mean(*(each["filtered"] for each in some)),
        ]

    rows = [
        [
            *row(name, [each]),
            "{:+.3f} to {:+.3f}".format(*each["mean_r_interval"])
            if each["mean_r_interval"]
            else "",
            p_text(each["p_value"]),
            headline(each).lower(),
        ]
        for name, each in zip(STRATEGIES, baskets, strict=True)
    ]
    header = ["Strategy", "Signals kept", "Unfiltered R", "Filtered trades", "Filtered R"]
    rows.append([*row("All seven", baskets), "", "", ""])
    return markdown([*header, "95% interval", "p", "Verdict"], rows)


def choice_table(choice):
    rows = [
        [run, Path(found["in_hindsight"]["name"]).stem]
        + [f"{found[way]['total_r']:+,.1f}" for way in ("in_hindsight", "on_the_past")]
        for run, found in choice.items()
        if found
    ]
    return markdown(["Run", "Best in hindsight", "Its total R", "The best so far, total R"], rows)


def single_markets(markets):
    verdicts = Counter(each["strategy"]["verdict"] for each in markets)
    ready = [each["name"] for each in markets if each["verdict"] == "ready"]
    return (
        f"Of the {len(markets)} pairs of a strategy and one file, {verdicts['profitable']} were "
        f"profitable, {verdicts['losing']} losing and {verdicts['unproven']} unproven. The filter "
        f"was ready on {len(ready)}{': ' if ready else ''}{', '.join(ready)}."
    ).replace(f"{EXAMPLES}/", "")


def study(files, **options):
    settings = [EXAMPLES / f"{name}.yaml" for name in STRATEGIES]
    summary = tradesieve.walkforward(files, settings=settings, progress=True, **options).summary
    tables = [strategy_table(summary["baskets"]), filter_table(summary["baskets"])]
    parts = [*tables, choice_table(summary["choice"]), single_markets(summary["markets"])]
    return "\n\n".join(parts)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(f"Give two or more bar files.\n{__doc__}")
    print(study(sys.argv[1:]))
