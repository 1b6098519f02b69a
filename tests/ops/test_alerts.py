"""Alerts reach a local server, never flood it, and never hold up the bot."""

import json
import socket
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bot.config.settings import AlertSettings
from bot.errors import InputError
from bot.ops.alert_throttle import Throttle
from bot.ops.alerts import Alerts, Destination
from bot.ops.home import Home
from bot.ops.logs import Logs
from tests.cli.test_run import BUSY, write_config
from tests.processes import count, running, stop, until


def news(name, message, level="warning"):
    return {"event": name, "timestamp": "", "level": level, "message": message, "subject": "link"}


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.received.append((self.path, body))
        self.server.may_answer.wait(60)
        self.send_response(500 if self.path == "/flaky" and len(self.server.received) == 1 else 200)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.may_answer = [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.may_answer.set()
        server.shutdown()


@pytest.fixture
def down():
    """The address of a server that is down."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unused.getsockname()[1]}"


@pytest.fixture
def logs(tmp_path, monkeypatch):
    monkeypatch.setattr("bot.ops.alerts._GATHER_SECONDS", 0.01)
    (tmp_path / "logs").mkdir()
    with closing(Logs(Home(tmp_path), time.time, {})) as opened:
        yield opened


def test_trades_go_on_while_one_server_is_down_and_one_keeps_an_alert_waiting(
    tmp_path, server, down
):
    slow = f"127.0.0.1:{server.server_port}"
    urls = [f"json://{address}/t0ken" for address in (down, slow)]
    alerts = f"alerts: {{urls: {urls}, heartbeat_url: 'http://{slow}/b3at'}}"
    config, home = write_config(tmp_path, BUSY + alerts)
    with running(config) as bot:
        until(lambda: {path for path, _ in server.received} == {"/t0ken", "/b3at"})
        opened = count(home.trade_log, "opened")
        until(lambda: count(home.trade_log, "opened") > opened + 5)
        server.may_answer.set()
        errors = stop(bot)

    messages = [json.loads(body)["message"] for path, body in server.received if path == "/t0ken"]
    assert "[synthetic]" in messages[0]
    assert " opened: " in messages[0]
    assert any("Stopped." in message for message in messages[1:])
    lines = sum(len(message.splitlines()) for message in messages)
    assert len(messages) <= 3 + lines // 15 < lines  # three batches at most, in parts of 15 lines
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*.*") if path != config)
    assert count(home.bot_log, "alert_failed") == 1
    assert (b"t0ken" in written, b"b3at" in written, errors) == (False, False, "")


def test_a_heartbeat_that_fails_is_logged_without_its_url(tmp_path, logs, down):
    alerts, log = Alerts(AlertSettings(heartbeat_url=f"http://{down}/b3at")), Home(tmp_path).bot_log
    with alerts.sending(logs):
        alerts.polled(is_well=True)
        until(lambda: count(log, "alert_failed"))

    assert b"b3at" not in log.read_bytes()


def test_the_heartbeat_needs_a_healthy_poll(server, logs):
    server.may_answer.set()
    url = f"http://127.0.0.1:{server.server_port}/"
    alerts = Alerts(AlertSettings.model_construct(heartbeat_url=url, heartbeat_seconds=0.01))
    with alerts.sending(logs):
        alerts.polled(is_well=False)
        time.sleep(0.2)
        assert server.received == []
        alerts.polled(is_well=True)
        until(lambda: server.received)
        time.sleep(0.2)

    assert len(server.received) == 1


def test_an_alert_that_was_not_delivered_goes_with_the_next(server):
    server.may_answer.set()
    destination, delivered = Destination(0, f"json://127.0.0.1:{server.server_port}/flaky"), []
    for line in ("Halted.", "Opened."):
        destination.unsent.append(line)
        delivered.append(destination.deliver())

    assert delivered == [False, True]
    assert json.loads(server.received[-1][1])["message"].splitlines() == ["Halted.", "Opened."]


def test_a_url_that_apprise_does_not_know_is_refused_unrepeated():
    with pytest.raises(InputError, match=r"alerts\.urls\[0\] is not") as error:
        Alerts(AlertSettings(urls=["nothing://t0ken"]))

    assert "t0ken" not in str(error.value)


def test_a_flapping_link_is_told_rarely_and_its_last_state_always():
    throttle, messages = Throttle(trades=True), []
    for second in range(7200):
        if second < 3000:
            throttle.add(
                news("waiting_over", "Back.", "info") if second % 2 else news("waiting", "Lost.")
            )
        messages += filter(None, [throttle.message(second)])

    assert (messages[0], messages[-1]) == ("WARNING Lost.", "Back.")
    assert len(messages) <= 5


@pytest.mark.parametrize(("trades", "lines"), [(True, 51), (False, 0)])
def test_a_burst_of_trades_is_one_message_and_routine_is_none(world, trades, lines):
    world.next_signal()
    throttle = Throttle(trades)
    for event in (world.events() + world.logged()) * 100:
        throttle.add(event)

    told = (throttle.message(0) or "").splitlines()
    assert len(told) == lines
    assert told[-1:] == ["... and 50 more in the logs."][:lines]
