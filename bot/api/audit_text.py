"""The result of `audit`, as the command prints it."""

from collections.abc import Iterator

from bot.api.study_text import table_texts
from bot.research.audit import text
from bot.research.audit.verdicts import Result
from bot.research.walkforward.answers import notes


def audit_text(summary: Result) -> str:
    """Lead with the program and its risk, and end with what to do."""
    return "\n\n".join(filter(None, _paragraphs(summary)))


def _paragraphs(summary: Result) -> Iterator[str]:
    markets = summary["markets"]
    whole = summary.get("basket", markets[0])
    program, *others = (
        "\n  ".join([f"{subject}: {verdict}", *lines])
        for subject, verdict, lines in text.answers(whole)
    )
    yield program
    yield "\n  ".join(["Hidden risk", *whole["hidden_risk"]])
    yield from others
    yield from table_texts(text.comparison(whole) | text.overview(markets))
    yield "\n".join(f"Note: {note}" for note in notes(markets))
    yield f"Recommendation: {summary['recommendation']}"
    for words, block in text.next_steps(summary):
        yield words
        yield block
