"""A large journal slows neither `status` nor a stop, and its damage still shows (F35)."""

import json
import shutil

import pytest

from bot.errors import DamagedJournalError
from bot.journal import integrity
from tests.formats.homes import ask, new_home, run_bot, started
from tests.processes import count, running, stop, tradesieve, until

# Loaded by every process of a bot, to check the journal slowly.
SLOWLY = """
import time
from bot.journal import integrity

def check(journal, check_journal=integrity.check_journal):
    ends = time.monotonic() + 12
    while time.monotonic() < ends:
        check_journal(journal)
        time.sleep(1)

integrity.check_journal = check
"""


def garble_the_oldest_label(home):
    ask(home.journal, "UPDATE labels SET r = 'x' WHERE rowid = 1")


def problems(config):
    return " ".join(json.loads(tradesieve("status", "--json", "-c", config).stdout)["problems"])


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    folder = tmp_path_factory.mktemp("used")
    run_bot(new_home(folder)[1], polls=60)
    return folder


@pytest.fixture
def small(used, tmp_path, monkeypatch):
    monkeypatch.setattr(integrity, "_LOOK_SECONDS", 0.01)
    shutil.copytree(used, tmp_path, dirs_exist_ok=True)
    return new_home(tmp_path)


@pytest.fixture
def large(small, monkeypatch):
    monkeypatch.setattr(integrity, "QUICK_CHECK_BYTES", small[1].journal.stat().st_size // 2)
    return small


def test_status_finds_damage_in_a_small_journal_by_itself(small):
    config, home = small
    garble_the_oldest_label(home)

    assert "is damaged" in problems(config)


def test_status_tells_what_a_start_found_in_a_large_journal_until_it_is_replaced(large, used):
    config, home = large
    garble_the_oldest_label(home)
    assert problems(config) == "It is not running."  # so it has not read it all

    with pytest.raises(DamagedJournalError):
        run_bot(home, polls=1)
    assert "is damaged" in problems(config)

    shutil.copyfile(used / "state" / "journal.db", home.journal)
    assert problems(config) == "It is not running."


def test_status_tells_what_a_running_bot_found_in_a_large_journal(large, monkeypatch):
    config, home = large
    monkeypatch.setattr(integrity, "SECONDS_BETWEEN_CHECKS", 0.01)
    with started(home) as poll:
        poll()
        garble_the_oldest_label(home)
        until(lambda: poll() or count(home.bot_log, "journal_damaged"))
        assert "is damaged" in problems(config)

    assert "is damaged" in problems(config)


@pytest.mark.parametrize("command", ["status", "backup copy"])
def test_a_running_bot_hears_of_damage_that_another_command_finds(small, monkeypatch, command):
    config, home = small
    monkeypatch.setattr(integrity, "SECONDS_BETWEEN_CHECKS", 1e6)
    with started(home) as poll:
        poll()
        garble_the_oldest_label(home)

        assert tradesieve(*command.split(), "-c", config, cwd=home.path).returncode == 1
        until(lambda: poll() or count(home.bot_log, "journal_damaged"))


def test_a_garbled_note_in_a_large_journal_is_damage_too(large):
    config, home = large
    ask(home.journal, "UPDATE notes SET value = '{' WHERE key = 'account'")

    assert "is damaged" in problems(config)


def test_a_long_check_at_the_start_is_not_taken_for_a_hang(small, tmp_path):
    config, home = small
    (tmp_path / "sitecustomize.py").write_text(SLOWLY, encoding="utf-8")
    with running(config, modules=tmp_path) as bot:
        until(lambda: count(home.bot_log, "account") == 2)

        assert "hung" not in stop(bot)
