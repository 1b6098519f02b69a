"""Alerts and the heartbeat, sent from threads of their own so that no trade ever waits for one.

Their URLs hold tokens, so no message repeats a URL or a library's error.
"""

import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from typing import Any

from bot.config.settings import AlertSettings
from bot.errors import InputError
from bot.ops.logs import Logs
from bot.ops.throttle import Event, Throttle

_GATHER_SECONDS = 1
_TIMEOUT_SECONDS = 10
_LAST_WORD_SECONDS = 5


def notifier(urls: tuple[str, ...]) -> Any:
    try:
        import apprise
    except ImportError:
        raise InputError("alerts.urls needs apprise. Run: pip install apprise") from None
    services = apprise.Apprise()
    for place, url in enumerate(urls):
        if not services.add(url):
            raise InputError(
                f"alerts.urls[{place}] is not a URL that apprise knows.\n"
                "It should look like tgram://TOKEN/CHAT or discord://ID/TOKEN."
            )
    return services


def notify(services: Any, text: str) -> bool:
    return bool(services.notify(body=text, title="tradesieve", body_format="text"))


class Alerts:
    def __init__(self, settings: AlertSettings) -> None:
        self._settings, self._throttle = settings, Throttle(settings.trades)
        self._services = notifier(settings.urls) if settings.urls else None
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._is_well = False

    def polled(self, is_well: bool) -> None:
        """Each heartbeat needs a poll of its own, so a bot that stops polling falls silent."""
        self._is_well = is_well

    def hear(self, event: Event) -> None:
        if self._services:
            with self._lock:
                self._throttle.add(event)

    @contextmanager
    def sending(self, logs: Logs) -> Iterator[None]:
        alerting = threading.Thread(target=self._alert, args=(logs,), daemon=True)
        alerting.start()
        threading.Thread(target=self._beat, args=(logs,), daemon=True).start()
        try:
            yield
        finally:
            self._stopping.set()
            alerting.join(_LAST_WORD_SECONDS)

    def _alert(self, logs: Logs) -> None:
        is_last = self._services is None
        while not is_last:
            is_last = self._stopping.wait(_GATHER_SECONDS)
            with self._lock:
                text = self._throttle.message(time.monotonic(), is_last)
            if text:
                self._report(logs, "alerts.urls", notify(self._services, text))

    def _beat(self, logs: Logs) -> None:
        url, pause = self._settings.heartbeat_url, float(_GATHER_SECONDS)
        while url and not self._stopping.wait(pause):
            pause = self._settings.heartbeat_seconds if self._is_well else _GATHER_SECONDS
            if self._is_well:
                self._is_well = False
                self._report(logs, "alerts.heartbeat_url", _fetch(url))

    def _report(self, logs: Logs, setting: str, delivered: bool) -> None:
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
