"""The logs lose nothing and repeat nothing."""

from contextlib import closing

import pytest

from bot.ops import logs
from bot.ops.home import Home
from bot.ops.readable import readable
from tests.world import read_log

OLD, LINES = b'{"n": 0}\n', ['{"n": 1}', '{"n": 22}', '{"n": 3}']
NEW = "".join(f"{line}\n" for line in LINES).encode()


@pytest.fixture
def home(tmp_path):
    (tmp_path / "logs").mkdir()
    return Home(tmp_path)


@pytest.fixture
def log(home):
    with closing(logs.Logs(home, lambda: 0.0, {}, durable=False)) as opened:
        yield opened


@pytest.mark.parametrize("before", [b"", OLD, OLD * 9])
def test_a_write_cut_short_at_any_byte_is_completed(home, log, before):
    for written in range(len(NEW) + 1):
        home.trade_log.write_bytes(before + NEW[:written])
        log.publish(LINES)

        assert home.trade_log.read_bytes() == before + NEW


def test_new_events_start_on_a_line_of_their_own(home, log):
    home.trade_log.write_bytes(OLD + b"torn")
    log.publish(LINES)

    assert home.trade_log.read_bytes() == OLD + b"torn\n" + NEW


def test_the_bot_log_rotates_while_it_is_being_read(home, log, monkeypatch):
    monkeypatch.setattr(logs, "ROTATE_BYTES", 1000)
    with home.bot_log.open("rb"):
        for number in range(200):
            log.info("tick", "", number=number)

    files = sorted(home.bot_log.parent.iterdir(), reverse=True)
    numbers = [event["number"] for file in files for event in read_log(file)]
    assert len(files) == 1 + logs.ROTATED_FILES
    assert numbers == list(range(numbers[0], 200))


def test_a_lasting_trouble_is_logged_when_it_starts_and_ends(home, log):
    for _ in range(3):
        log.trouble("waiting", "link", "No link.")
    for _ in range(3):
        log.trouble_over("waiting", "link", "Back.")

    assert [event["message"] for event in read_log(home.bot_log)] == ["No link.", "Back."]


def test_trade_events_read_as_sentences(world):
    world.next_order(10004, fills=0)
    world.next_signal()
    world.quote(world.position.stop)

    assert [readable(event).split(" buy ")[1] for event in world.events()] == [
        "signal, p=0.350 against 0.000: taken",
        "order failed: requote (10004)",
        "opened: 0.33 lots at 1.1001, stop 1.0986, target 1.1026 (#1003)",
        "closed (stop): -1.00 R, -49.50; label 1 learned",
    ]
