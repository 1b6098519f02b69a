"""The results of `walkforward`, as the command prints them."""

from collections.abc import Iterator

from bot.research.walkforward import answers
from bot.research.walkforward.recommendation import passed_runs
from bot.research.walkforward.text import Grid, Result, tables


def study_text(method: str, summary: Result) -> str:
    """Lead with the answers, give the details, and end with the recommendation."""
    return "\n\n".join(filter(None, _paragraphs(method, summary)))


def _paragraphs(method: str, summary: Result) -> Iterator[str]:
    results = summary["markets"]
    for subject, verdict, lines in answers.answers(answers.leading(summary)):
        yield "\n  ".join([f"{subject}: {verdict}", *lines])
    yield answers.tried_text(summary)
    yield "\n".join([method, *(f"Note: {note}" for note in answers.notes(results))])
    if len(results) == 1:
        yield from table_texts(tables(results[0]))
        yield f"The verdict applies to these settings:\n{results[0]['settings'].rstrip()}"
    else:
        yield from table_texts(answers.overviews(summary))
        yield answers.OVERVIEW_MEANING
        if choices := answers.choice_tables(summary):
            yield from table_texts(choices)
            yield answers.CHOICE_MEANING
        for result in filter(passed_runs, results):
            yield f"{result['name']} passed with these settings:\n{result['settings'].rstrip()}"
        yield "Each market's reasons, tables and settings are in --out FILE and --json."
    yield f"Recommendation: {summary['recommendation']}"


def table_texts(grids: dict[str, Grid]) -> Iterator[str]:
    for title, grid in grids.items():
        first, *widths = (max(map(len, column)) for column in zip(*grid, strict=True))
        rows = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in grid)
        yield "\n  ".join([title, *map("  ".join, rows)])
