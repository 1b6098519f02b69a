"""When the bot stops following a program: it adds to losers, or something touches a copy."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import isclose

from bot.config.market import Market
from bot.errors import StorageError
from bot.journal.journal import Journal
from bot.journal.records import OrderRecord
from bot.learning.gate import Skip
from bot.live.expert.program import ProgramView
from bot.market.account import DealKind, Position
from bot.ops.logs import Logs

FOLLOWING_NOTE = "following"
_SIGNS_KEPT = 1000

Sign = tuple[str, str]  # a key by which it counts only once, and what happened


def why_not_following(journal: Journal, market: Market) -> str | None:
    """Return the alert, if the bot has stopped following this market's program."""
    magic = str(market.signal.magic)
    why = (journal.note(FOLLOWING_NOTE) or {}).get("stopped", {}).get(magic)
    return _alert(magic, why) if why else None


def _alert(magic: str, why: str) -> str:
    return (
        f"The bot has stopped following the program with magic number {magic}: {why}. Open copies "
        "still close with it, and its entries are still learned. To follow it again, run "
        "'tradesieve resume'."
    )


class Following:
    """A stop holds for all the program's markets, and outlasts a restart."""

    def __init__(self, journal: Journal, logs: Logs, markets: Sequence[Market]) -> None:
        self._journal, self._logs, self._is_stored = journal, logs, True
        note = journal.note(FOLLOWING_NOTE) or {}
        self._stopped: dict[str, str] = note.get("stopped", {})
        self._signs: list[str] = note.get("signs", [])
        for magic in {str(market.signal.magic) for market in markets} & self._stopped.keys():
            logs.trouble("not_following", magic, _alert(magic, self._stopped[magic]))

    def refusal(self, market: Market) -> Skip | None:
        why = self._stopped.get(str(market.signal.magic))
        return Skip("not_following", why) if why else None

    def stop(self, market: Market, sign: Sign) -> None:
        """Stop at once. A disk that fails must hold up no exit, so `store` may be called again."""
        (key, why), magic = sign, str(market.signal.magic)
        if key not in self._signs:
            self._signs, self._is_stored = [*self._signs, key][-_SIGNS_KEPT:], False
            why = self._stopped.setdefault(magic, why)
            self._logs.trouble("not_following", magic, _alert(magic, why))
            with suppress(StorageError):
                self.store()

    def resume(self) -> None:
        for magic in self._stopped:
            message = f"The program with magic number {magic} is followed again."
            self._logs.trouble_over("not_following", magic, message)
            self._is_stored = False
        self._stopped = {}
        self.store()

    def store(self) -> None:
        if not self._is_stored:
            self._journal.set_note(FOLLOWING_NOTE, {"stopped": self._stopped, "signs": self._signs})
            self._is_stored = True


def closed_copies(view: ProgramView, market: Market, journal: Journal, own: int) -> Iterator[Sign]:
    """Find this market's copies that a program has closed. `own` is the bot's magic number."""
    for position_id, deals in view.recent.items():
        for deal in deals:
            is_foreign = deal.reason == "program" and deal.magic != own
            is_foreign |= deal.reason == "opposite" and deal.magic == market.signal.magic != 0
            is_exit = deal.kind is DealKind.EXIT and is_foreign
            if is_exit and journal.model_of_position(view.account, position_id) == market.model_id:
                why = f"a program closed all or part of the copy #{position_id}"
                yield f"deal {deal.ticket}", why


def moved_levels(order: OrderRecord, copy: Position) -> Iterator[Sign]:
    """Find the levels of a copy that the bot cannot have set. Nothing shows who did.

    A request may be carried out late, so any level that it may once have asked for is its own.
    """
    low, high = sorted((order.stop, order.rule_stop or order.stop))
    moved = []
    if copy.stop and not isclose(copy.stop, min(max(copy.stop, low), high)):
        moved.append(("stop", copy.stop))
    if copy.target and order.rule_target is None and not isclose(copy.target, order.target):
        moved.append(("target", copy.target))
    for name, level in moved:
        why = f"the {name} of the copy #{copy.id} was moved, by a program or by hand"
        yield f"{name} {copy.id} {level}", why
