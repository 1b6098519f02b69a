"""The result of one check."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from bot.errors import BotError


class Finding(NamedTuple):
    level: Literal["ok", "warn", "FAIL"]
    text: str
    fix: str = ""


REPORT = "Please report this, with the whole of this output."
NOT_AS_ASSUMED = f"The bot assumes otherwise. {REPORT}"
STOPS_SET_AFTER_ENTRY = Finding(
    "warn",
    "the server takes no stop or target with an entry order.",
    "None is needed: the bot sets them right after each entry, or closes the position.",
)


def expect(holds: object, good: str, bad: str, fix: str) -> Finding:
    return Finding("ok", good) if holds else Finding("FAIL", bad, fix)


def failure(
    message: str, usual_fix: str = "Check the terminal's Journal tab, and try again."
) -> Finding:
    """Split one of the bot's errors into its cause and its fix."""
    cause, _, fix = message.partition("\n")
    return Finding("FAIL", cause, fix or usual_fix)


def until_error(findings: Iterable[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except BotError as error:
        yield failure(str(error))
