"""A journal that is lost (F34) or damaged (F35) never leads to an entry."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from bot.errors import DamagedJournalError
from bot.journal import integrity
from bot.journal.journal import Journal
from bot.live.backups import back_up
from bot.market.symbols import SymbolSpec
from tests.live.test_status import status
from tests.processes import until
from tests.world import BUY, MAGIC, SELL, feed, generated, scripted


@pytest.mark.parametrize("lose", [lambda path: path.write_bytes(b""), lambda path: path.unlink()])
def test_f34_a_lost_journal_starts_paused_and_says_why_until_resumed(make_world, lose):
    world = make_world(feed(scripted(sides=[BUY, SELL]))).start()
    world.ask("pause")
    world.stop()
    lose(world.home.journal)
    world.start().restart()
    world.next_signal()

    assert (world.sent, world.reasons) == ([], ["paused"])
    assert "a bot has run here" in world.logged("journal_lost")[0]["message"]
    assert "a bot has run here" in status(world, running=False)["notes"][0]
    world.ask("resume")
    world.restart()
    world.next_signal()
    assert (world.reasons[-1], status(world, running=False)["notes"]) == ("accepted", [])


@pytest.mark.parametrize(("magic", "reason"), [(MAGIC, "paused"), (7, "accepted")])
def test_f34_a_new_home_pauses_for_a_position_with_its_magic_number(make_world, magic, reason):
    gold = SymbolSpec("XAUUSD", 2, 0.01, 100.0)
    markets = [{"symbol": "EURUSD", "timeframe": "H1"}]
    world = make_world(feed(scripted()), feed(scripted(2000, 1), gold), markets=markets)
    world.faults.position_delay = 30
    world.trade_by_hand(BUY, 0.01, "XAUUSD", magic=magic)
    world.start().next_signal()

    assert world.reasons == [reason]


def test_weights_alone_are_no_sign_of_a_lost_journal(make_world, world):
    world.stop()
    moved = make_world()
    shutil.copytree(world.home.path / "weights", moved.home.path / "weights", dirs_exist_ok=True)
    moved.start().next_signal()

    assert moved.reasons == ["accepted"]


def change(old, new):
    def changed(path):
        content = path.read_bytes()
        assert old in content
        path.write_bytes(content.replace(old, new))

    return changed


def zero_the_page_of(table):
    def zeroed(path):
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as journal:
            sql = "SELECT rootpage FROM sqlite_master WHERE name = ?"
            (page,) = journal.execute(sql, [table]).fetchone()
        with path.open("r+b") as file:
            file.seek((page - 1) * 4096)
            file.write(bytes(4096))

    return zeroed


@pytest.mark.parametrize(
    "spoil",
    [
        change(b'{"rsi": 0', b'{"rsi"; 0'),
        change(b'{"rsi": 0', b'{"r\xffi": 0'),
        change(b'"to_stop"', b'"to_stap"'),
        change(b'"day_start"', b'"day_stort"'),
        change(b'stop_atr"', b'stop_atx"'),
        change(b"planned_loss REAL", b"planned_lost REAL"),
        zero_the_page_of("bars"),
        zero_the_page_of("orders_by_exit"),
        lambda path: path.write_bytes(path.read_bytes()[:30_000]),
    ],
)
def test_f35_damage_anywhere_stops_a_start_and_a_backup(make_world, tmp_path, spoil):
    world = make_world(feed(generated()), limits={}).start()
    world.next_signal()
    world.stop()
    spoil(world.home.journal)

    for use in (world.start, lambda: back_up(world.home, tmp_path / "copy")):
        with pytest.raises(DamagedJournalError, match=r"is damaged: .*\nRestore a backup"):
            use()
    assert not (tmp_path / "copy").exists()


def test_f35_damage_met_while_running_ends_entries_but_not_the_care_of_stops(make_world):
    world = make_world(feed(scripted(sides=[BUY, SELL])), risk={"max_positions": 2}).start()
    world.next_signal()
    world.journal.query("UPDATE signals SET features = '{'")
    with pytest.raises(DamagedJournalError):
        world.journal.signals(world.model.start.model)
    world.position.stop = 0.0
    world.next_signal()

    assert (world.position.stop, world.service.is_stuck) == (1.0986, True)
    assert (len(world.logged("journal_damaged")), world.logged("storage_failed_over")) == (1, [])


def test_f35_damage_in_a_page_that_the_bot_never_reads_is_found_meanwhile(tmp_path, monkeypatch):
    monkeypatch.setattr(integrity, "SECONDS_BETWEEN_CHECKS", 0.01)
    path = tmp_path / "journal.db"
    Journal(path).close()
    zero_the_page_of("bars")(path)
    with closing(Journal(path)) as journal, integrity.checking_meanwhile(journal):
        until(lambda: journal.damage)
        with pytest.raises(DamagedJournalError):
            journal.set_note("pause", None)


def test_an_event_is_announced_once_though_the_journal_cannot_mark_it(world, monkeypatch):
    logs, heard = world.service.logs, []
    monkeypatch.setattr(logs, "_listeners", [heard.append])
    world.home.trade_log.mkdir()
    world.next_signal()
    world.home.trade_log.rmdir()
    world.journal.query("PRAGMA query_only = ON")
    world.wait(1, polls=3)

    assert [event["event"] for event in heard].count("opened") == 1
