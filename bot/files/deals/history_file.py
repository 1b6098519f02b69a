"""What a file of trades holds, whichever program wrote it."""

from typing import NamedTuple

from bot.market.account import Deal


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
