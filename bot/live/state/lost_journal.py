"""A lost journal takes the pause, the halts and the account with it, so the bot starts paused."""

from bot.execution.halts import PAUSED, Halts
from bot.execution.tracker import Holdings
from bot.journal.journal import Journal
from bot.ops.home import Home
from bot.ops.logs import Logs

_NEW, _LOST = "new_journal", "lost_journal"


def begin_journal(journal: Journal, home: Home) -> None:
    """Look for the logs of an earlier bot, in the transaction that writes the first note."""
    if any(log.is_file() and log.stat().st_size for log in (home.bot_log, home.trade_log)):
        journal.set_note("pause", journal.note("pause") or PAUSED)
        journal.set_note(_LOST, "the logs show that a bot has run here")
    else:
        journal.set_note(_NEW, True)


def why_paused(journal: Journal) -> str | None:
    evidence = journal.note(_LOST)
    return evidence and (
        f"The journal is new, but {evidence}. Any pause or loss halt, and which account was in "
        "use, are forgotten, so the bot is paused. Stop it and run 'tradesieve restore FOLDER', "
        "or check the account and run 'tradesieve resume'."
    )


class LostJournalGuard:
    """It watches for an earlier bot's positions until the first order: they can be listed late."""

    def __init__(self, journal: Journal, logs: Logs, halts: Halts) -> None:
        self._journal, self._logs, self._halts = journal, logs, halts
        self._is_new = bool(journal.note(_NEW))
        self._why = why_paused(journal)

    def watch(self, holdings: Holdings) -> None:
        journal = self._journal
        if self._is_new and (holdings.unknown_positions or holdings.orders):
            if holdings.unknown_positions:
                self._halts.set_pause(self._halts.pause or PAUSED)
                journal.set_note(_LOST, "the account has a position with this bot's magic number")
                self._why = why_paused(journal)
            journal.set_note(_NEW, False)
            self._is_new = False
        if self._why:
            self._logs.trouble("journal_lost", "", self._why)

    def resume(self) -> None:
        if self._why:
            self._journal.set_note(_LOST, None)
            self._logs.trouble_over("journal_lost", "")
            self._why = None
