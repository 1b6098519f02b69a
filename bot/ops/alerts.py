"""Alerts and the heartbeat, sent from threads of their own so that no trade ever waits for one.

Their URLs hold tokens, so no message repeats a URL or a library's error.
"""

import logging
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPException

from bot.config.settings import AlertSettings
from bot.errors import InputError
from bot.ops.alert_throttle import SECONDS_BETWEEN_MESSAGES, Event, Throttle
from bot.ops.logs import Logs

_GATHER_SECONDS = 1
_TIMEOUT_SECONDS = 10
_FLUSH_SECONDS = 5
_CRASH_LOOP_SECONDS = 300
_LINES_PER_REQUEST = 15
_LINES_KEPT = 500


class Destination:
    """One of `alerts.urls`. It keeps what it could not deliver for its next message."""

    def __init__(self, place: int, url: str) -> None:
        try:
            import apprise
        except ImportError:
            raise InputError("alerts.urls needs apprise. Run: pip install apprise") from None
        self.name, self._service = f"alerts.urls[{place}]", apprise.Apprise()
        self.unsent: list[str] = []
        self._dropped = 0
        logging.getLogger("apprise").propagate = False  # a user's strategy may turn logging on
        is_known = False
        with suppress(Exception):  # what its parsers raise can quote the URL
            is_known = self._service.add(url)
        if not is_known:
            raise InputError(
                f"{self.name} is not a URL that apprise knows.\n"
                "It should look like tgram://TOKEN/CHAT or discord://ID/TOKEN."
            )
        for server in self._service:
            server.overflow_mode = apprise.OverflowMode.SPLIT

    def deliver(self) -> bool:
        """Send a few lines at a time, so that a refusal half-way does not repeat the rest."""
        self._dropped += len(self.unsent[:-_LINES_KEPT])
        del self.unsent[:-_LINES_KEPT]
        while lines := self.unsent[:_LINES_PER_REQUEST]:
            if self._dropped:
                lines.insert(0, f"{self._dropped} older alerts are only in the logs.")
            if not self._service.notify("\n".join(lines), "tradesieve", body_format="text"):
                return False
            self._dropped = 0
            del self.unsent[:_LINES_PER_REQUEST]
        return True


class Alerts:
    """Sends alerts and heartbeats. In a crash loop, only a worker that lasts sends alerts."""

    def __init__(self, settings: AlertSettings, in_a_crash_loop: bool = False) -> None:
        self._settings, self._throttle = settings, Throttle(settings.trades)
        self._destinations = [Destination(*each) for each in enumerate(settings.urls)]
        self._first_delay = _CRASH_LOOP_SECONDS if in_a_crash_loop else 0
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._is_well = False

    def polled(self, is_well: bool) -> None:
        """Note a poll. Each heartbeat needs a healthy one, so a stuck bot falls silent."""
        self._is_well = is_well

    def hear(self, event: Event) -> None:
        if self._destinations:
            with self._lock:
                self._throttle.add(event)

    @contextmanager
    def sending(self, logs: Logs) -> Iterator[None]:
        alerting = threading.Thread(target=self._send_alerts, args=(logs,), daemon=True)
        alerting.start()
        threading.Thread(target=self._send_heartbeats, args=(logs,), daemon=True).start()
        try:
            yield
        finally:
            self._stopping.set()
            alerting.join(_FLUSH_SECONDS)

    def _send_alerts(self, logs: Logs) -> None:
        is_last = not self._destinations or (
            self._first_delay > 0 and self._stopping.wait(self._first_delay)
        )
        tried = time.monotonic()
        while not is_last:
            is_last, now = self._stopping.wait(_GATHER_SECONDS), time.monotonic()
            with self._lock:
                text = self._throttle.message(now, is_last)
            if text or now - tried >= SECONDS_BETWEEN_MESSAGES:
                tried = now
                self._deliver(logs, text or "")

    def _deliver(self, logs: Logs, text: str) -> None:
        for destination in self._destinations:
            destination.unsent.extend(text.splitlines())
            if destination.unsent:
                self._log_delivery(logs, destination.name, destination.deliver())

    def _send_heartbeats(self, logs: Logs) -> None:
        url, pause = self._settings.heartbeat_url, float(_GATHER_SECONDS)
        while url and not self._stopping.wait(pause):
            pause = self._settings.heartbeat_seconds if self._is_well else _GATHER_SECONDS
            if self._is_well:
                self._is_well = False
                self._log_delivery(logs, "alerts.heartbeat_url", _fetch(url))

    def _log_delivery(self, logs: Logs, setting: str, delivered: bool) -> None:
        if delivered:
            logs.trouble_over("alert_failed", setting)
        elif not self._stopping.is_set():
            logs.trouble("alert_failed", setting, f"Could not reach {setting}.")


def _fetch(url: str) -> bool:
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS):
            return True
    except (OSError, HTTPException, ValueError):
        return False
