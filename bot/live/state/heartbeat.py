"""What the running service leaves in the journal every few seconds, for `status` to read."""

import hashlib
from dataclasses import dataclass

from bot.config.settings import Settings
from bot.journal.journal import Journal

HEARTBEAT_SECONDS = 5
PATIENCE_SECONDS = 30  # before silence or a failure counts as being stuck


@dataclass(frozen=True)
class Heartbeat:
    """`time` is the host's, in epoch seconds."""

    time: float
    settings: str
    poll_seconds: float
    models: list[str]
    troubles: list[str]
    is_stuck: bool
    equity: float | None

    def is_fresh(self, now: float) -> bool:
        return abs(now - self.time) <= PATIENCE_SECONDS + 2 * self.poll_seconds


def last_heartbeat(journal: Journal) -> Heartbeat | None:
    try:
        return Heartbeat(**journal.note("pulse"))
    except TypeError:  # there is none, or it is garbled; the next one replaces it
        return None


def settings_digest(settings: Settings) -> str:
    """Stand for the settings, secrets included, without holding any of them."""
    return hashlib.sha256(settings.model_dump_json().encode()).hexdigest()[:16]
