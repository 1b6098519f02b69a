"""A backtest's result as the command prints it."""

from collections.abc import Iterable, Iterator
from textwrap import fill
from typing import Any

from bot.api.text import model_scores
from bot.ops.readable import reason_text
from bot.research.backtest import text as words
from bot.research.backtest.challenge_text import challenge_remarks, challenge_tables
from bot.research.backtest.limits_text import limit_remarks
from bot.research.walkforward.text import Grid

_WIDTH = 96


def exit_counts(account: dict[str, Any]) -> str:
    return _counts({reason_text(reason): count for reason, count in account["exits"].items()})


def wrapped(sentences: Iterable[str]) -> list[str]:
    return [fill(each, _WIDTH, break_on_hyphens=False) for each in sentences]


def backtest_text(result: dict[str, Any]) -> str:
    paragraphs = (
        [words.title(result), *(f"  {note}" for note in words.top_notes(result))],
        [*words.answer(result), *wrapped(words.caveats(result) + limit_remarks(result))],
        [*_beside(words.figure_rows(result)), *wrapped(words.remarks(result))],
        _beside(words.detail_rows(result)),
        _table(words.split_rows(result, "market" if len(result["markets"]) > 1 else "side")),
        [*_counts_and_models(result)],
        *_challenge(result),
        ["Assumed", *(f"  {note}" for note in said)] if (said := words.assumptions(result)) else [],
        ["One backtest cannot tell skill from luck; 'tradesieve walkforward' tests that."],
    )
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _counts_and_models(result: dict[str, Any]) -> Iterator[str]:
    yield f"Exits     filtered: {exit_counts(result['filtered'])}"
    yield f"          unfiltered: {exit_counts(result['unfiltered'])}"
    yield f"Skipped   filtered: {_counts(result['skipped'])}"
    yield f"          unfiltered: {_counts(result['unfiltered']['skipped'])}"
    if model := result.get("model"):
        labels = f"{model['labels']:,} labels ({model['kind']})"
        yield f"Model     {labels}, each scored before it was known"
        yield f"          {model_scores(model)}"
    else:
        for number, market in enumerate(result["markets"]):
            yield f"{'' if number else 'Markets':10}{words.title(market)}"


def _challenge(result: dict[str, Any]) -> Iterator[list[str]]:
    if sentences := challenge_remarks(result):
        yield ["Would it pass?", *wrapped(sentences)]
        yield from (_table(rows, least=5) for rows in challenge_tables(result).values())


def _beside(grid: Grid) -> list[str]:
    return [f"{name} {ours:>{31 - len(name)}} {plain:>11}" for name, ours, plain in grid]


def _table(grid: Grid, least: int = 0) -> list[str]:
    first, *widths = (max(least, *map(len, column)) for column in zip(*grid, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in grid]


def _counts(skipped: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in skipped.items()) or "none"
