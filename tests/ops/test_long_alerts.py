"""F32: a backlog of alerts reaches a service that, like Discord, takes 2,000 characters at most."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from apprise.plugins.discord import NotifyDiscord

from bot.ops.alert_throttle import Throttle
from bot.ops.alerts import Destination
from tests.ops.test_alerts import news


class Discord(BaseHTTPRequestHandler):
    def do_POST(self):
        text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["content"]
        is_taken = len(text) <= 2000 and len(self.server.texts) < self.server.quota
        self.server.texts += [text] * is_taken
        self.send_response(204 if is_taken else 400)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def discord(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Discord) as server:
        server.texts, server.quota = [], 1000
        monkeypatch.setattr(NotifyDiscord, "notify_url", f"http://127.0.0.1:{server.server_port}")
        server.destination = Destination(0, f"discord://{'1' * 24}/{'t' * 64}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def arrived(discord):
    return [int(number) for number in re.findall(r"#(\d+)", "".join(discord.texts))]


def test_forty_warnings_at_once_all_arrive_after_an_outage(discord):
    throttle, destination = Throttle(trades=True), discord.destination
    for number in range(40):
        throttle.add(news("close_failed", f"#{number} {'word ' * 40}") | {"subject": str(number)})
    destination.unsent += throttle.message(0).splitlines()
    discord.quota = 0
    assert not destination.deliver()
    discord.quota = 1000

    assert destination.deliver()
    assert arrived(discord) == list(range(40))


def test_one_line_over_the_limit_does_not_hold_up_the_next(discord):
    discord.destination.unsent += [f"#0 {'word ' * 1000}", "#1"]

    assert discord.destination.deliver()
    assert (arrived(discord), "".join(discord.texts).count("word")) == ([0, 1], 1000)


def test_a_service_that_takes_one_request_a_time_gets_each_alert_once(discord):
    discord.destination.unsent += [f"#{number} {'word ' * 20}" for number in range(40)]
    for quota in range(1, 5):
        discord.quota = quota
        discord.destination.deliver()

    assert arrived(discord) == list(range(40))


def test_a_backlog_too_long_to_keep_says_how_much_is_missing(discord):
    discord.destination.unsent += [f"#{number}" for number in range(520)]
    discord.destination.deliver()

    assert "20 older alerts are only in the logs." in discord.texts[0]
    assert arrived(discord) == list(range(20, 520))
