"""A home that a release wrote opens whole, goes on, and works with every command.

`1/` was written by version 0.1.0. Each home has a position open and a shadow trade pending.
"""

import json
from contextlib import closing

import pytest

from bot.journal.journal import Journal
from bot.journal.migrations import SCHEMA_VERSION
from bot.live.models.model import Model
from tests.formats.homes import BOTH_KINDS, PENDING, ask, run_bot, stored_home
from tests.processes import tradesieve
from tests.world import read_log

SCHEMAS = range(1, SCHEMA_VERSION + 1)
LABELS = "SELECT signal, source FROM labels"


def command(home, *words):
    result = tradesieve(*words, "-c", home.path / "bot.yaml")
    assert result.returncode == 0, result.stderr
    return result.stdout


def weights(home):
    return {path.name: json.loads(path.read_bytes())["weights"] for path in home.weights_files}


@pytest.mark.parametrize("schema", SCHEMAS)
def test_a_stored_home_goes_on_where_it_stopped(tmp_path, schema):
    home = stored_home(schema, tmp_path / "home")
    labels, logged = ask(home.journal, LABELS), len(read_log(home.bot_log))
    pending = ask(home.journal, "SELECT id, reason FROM signals WHERE pending")
    assert ask(home.journal, PENDING) == BOTH_KINDS
    run_bot(home, polls=30)

    ended = [(signal, "deals" if why == "accepted" else "shadow") for signal, why in pending]
    assert set(ask(home.journal, LABELS)) >= {*labels, *ended}
    events = [event["event"] for event in read_log(home.bot_log)[logged:]]
    assert not {"pretrained", "weights_set_aside", "unknown_position", "journal_lost"} & {*events}
    assert events.count("journal_upgraded") == (schema < SCHEMA_VERSION)


@pytest.mark.parametrize("schema", SCHEMAS)
def test_a_stored_journal_rebuilds_the_stored_weights(tmp_path, schema):
    home = stored_home(schema, tmp_path / "home")
    saved = weights(home)
    if schema < 4:  # `bayes` was another learner then; test_older_bayes.py has what becomes of it
        saved = {name: each for name, each in saved.items() if name.startswith("GBPUSD")}
    with closing(Journal(home.journal)) as journal:
        starts = [journal.starts(name.removesuffix(".json"))[-1] for name in saved]
        rebuilt = [Model(journal, start, 0).weights for start in starts]

    assert rebuilt == [pytest.approx(each, abs=1e-9) for each in saved.values()]


def test_other_commands_work_on_an_older_home_and_leave_its_journal_as_it_is(tmp_path):
    home = stored_home(1, tmp_path / "home")
    before, labels = home.journal.read_bytes(), ask(home.journal, LABELS)
    status = json.loads(command(home, "status", "--json"))
    command(home, "backup", tmp_path / "copy")

    assert sum(market["labels"] for market in status["markets"]) == len(labels)
    assert {held["symbol"] for held in status["positions"]} == {"EURUSD", "GBPUSD"}
    assert "GBPUSD" in command(home, "logs")
    command(home, "report", "--out", tmp_path / "report.html")
    assert "GBPUSD" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert home.journal.read_bytes() == before


def test_an_older_backup_is_restored_over_an_upgraded_home(tmp_path):
    home, backup = stored_home(1, tmp_path / "home"), stored_home(1, tmp_path / "backup")
    before = backup.journal.read_bytes()
    run_bot(home, polls=10)
    command(home, "pause")
    command(home, "restore", backup.path)

    assert backup.journal.read_bytes() == before
    assert ask(home.journal, LABELS) == ask(backup.journal, LABELS)
    assert json.loads(command(home, "status", "--json"))["paused"]


def test_flatten_closes_the_positions_of_a_stopped_older_bot(tmp_path):
    home = stored_home(1, tmp_path / "home")

    assert "Flat on account" in command(home, "flatten")
    assert ask(home.simulated_books, "SELECT value FROM state WHERE key = 'positions'") == [("[]",)]
