"""What a file of trades holds, whichever program wrote it."""

from typing import NamedTuple

from bot.market.account import Deal

MAY_BE_MISSING = "may be missing"  # in each note on a sum that the file states, but does not meet


class StatedDrawdown(NamedTuple):
    """A drawdown that a report gives itself, under the report's own name for it."""

    name: str
    percent: float
    money: float | None = None
    is_of_equity: bool = True  # and not of the balance, which leaves out floating losses


class HistoryFile(NamedTuple):
    """`deals` are oldest first, with deposits if the file has any. An id that it lacks is 0."""

    deals: list[Deal]
    notes: list[str]
    drawdowns: tuple[StatedDrawdown, ...] = ()

    @property
    def mismatches(self) -> list[str]:
        """The notes which say that what was read does not add up to the file's own sums."""
        return [note for note in self.notes if MAY_BE_MISSING in note]
