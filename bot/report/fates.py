"""What can become of a signal, with the words and colours that a page gives it."""

from collections.abc import Sequence
from enum import StrEnum
from itertools import groupby

from bot.report.charts import BLUE, GREEN, PINK, RED, Shade


class Fate(StrEnum):
    HISTORY = "pre-training"
    TRAINING = "training"
    COLD = "cold start"
    UNJUDGED = "not judged"
    REFUSED = "refused"
    SKIPPED = "passed, not traded"
    TAKEN = "taken"


LOOKS = {
    Fate.TAKEN: (GREEN, "The filter kept it."),
    Fate.SKIPPED: ("#1b2330", "The filter kept it, but it was not traded."),
    Fate.REFUSED: (RED, "The filter refused it."),
    Fate.UNJUDGED: (PINK, "It does not count in the filter's verdict."),
    Fate.COLD: (BLUE, "The model had too few labels to trade, so it only learned from it."),
    Fate.TRAINING: ("#98a2b3", "It came before the first forward block, so it only taught."),
    Fate.HISTORY: ("#98a2b3", "It came before the bot started, so it only taught."),
}
_SHADES = {Fate.HISTORY: "#eaecf0", Fate.TRAINING: "#eaecf0", Fate.COLD: "#e0f0fa"}
_BY_REASON = {"history": Fate.HISTORY, "warming_up": Fate.COLD, "below_threshold": Fate.REFUSED}


def fate_of_untraded(reason: str) -> Fate:
    return _BY_REASON.get(reason, Fate.SKIPPED)


def stretches(fates: Sequence[str], times: Sequence[int], first: int, last: int) -> list[Shade]:
    """Find the times of training and of each cold start, as far as the signals show them."""
    found, since, count = [], min([first, *times[:1]]), 0
    for word, group in groupby(fates):
        fate, count = Fate(word), count + len([*group])
        until = last if fate is Fate.COLD and count == len(fates) else times[count - 1]
        if fate in _SHADES:
            found.append(Shade(fate, since, until, _SHADES[fate]))
        since = until
    return found
