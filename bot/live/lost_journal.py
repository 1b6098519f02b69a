"""A lost journal takes the pause, the halts and the account with it, so the bot starts paused."""

from bot.execution.context import Context
from bot.execution.halts import PAUSED, Halts
from bot.execution.tracker import Exposure
from bot.journal.journal import Journal
from bot.ops.home import Home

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

    def __init__(self, context: Context, halts: Halts) -> None:
        self._context, self._halts = context, halts
        self._is_new = bool(context.journal.note(_NEW))
        self._why = why_paused(context.journal)

    def watch(self, exposure: Exposure) -> None:
        journal = self._context.journal
        if self._is_new and (exposure.strangers or exposure.orders):
            if exposure.strangers:
                self._halts.set_pause(self._halts.pause or PAUSED)
                journal.set_note(_LOST, "the account has a position with this bot's magic number")
                self._why = why_paused(journal)
            journal.set_note(_NEW, False)
            self._is_new = False
        if self._why:
            self._context.logs.trouble("journal_lost", "", self._why)

    def resume(self) -> None:
        if self._why:
            self._context.journal.set_note(_LOST, None)
            self._context.logs.trouble_over("journal_lost", "")
            self._why = None
