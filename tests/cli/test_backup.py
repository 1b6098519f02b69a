"""F33: a backup comes back whole, by `restore` or by hand, over the home of a killed bot."""

import shutil

import pytest

from bot.errors import InputError
from bot.live import backups
from bot.ops.home import Home
from tests.formats.homes import ask, new_home, run_bot
from tests.processes import count, running, tradesieve, until
from tests.world import BUY, SELL, feed, scripted


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def run_and_kill(config, home, meanwhile=lambda: None):
    def trade():
        labels = count(home.trade_log, "labelled")
        until(lambda: count(home.trade_log, "labelled") > labels + 5)

    with running(config) as bot:
        trade()
        meanwhile()
        trade()
        bot.kill()
        bot.communicate()
    until(lambda: not home.is_in_use())


@pytest.fixture(scope="module")
def crash(tmp_path_factory):
    """A killed bot's home, with backups of three kinds beside it."""
    folder = tmp_path_factory.mktemp("crash")
    config, home = new_home(folder / "home")
    run_bot(home, polls=30)
    for name in ("state", "weights"):
        shutil.copytree(home.path / name, folder / "stopped" / name)

    def back_up():
        assert tradesieve("backup", folder / "backup", "-c", config).returncode == 0
        refused = tradesieve("restore", folder / "backup", "-c", config)
        assert (refused.returncode, "Stop it first" in refused.stderr) == (1, True)

    run_and_kill(config, home, back_up)
    shutil.copytree(folder / "backup", folder / "first release")
    Home(folder / "first release").simulated_books.unlink()
    assert home.journal.with_name("journal.db-wal").stat().st_size
    return folder


@pytest.mark.parametrize("kind", ["backup", "first release", "stopped"])
@pytest.mark.parametrize("by_hand", [False, True])
def test_a_backup_comes_back_whole_after_a_crash(crash, tmp_path, kind, by_hand):
    home = Home(shutil.copytree(crash / "home", tmp_path / "home"))
    config, backup = home.path / "bot.yaml", Home(shutil.copytree(crash / kind, tmp_path / kind))
    if kind == "first release":
        home.journal.with_name("journal.db-run").unlink()
    if by_hand:
        shutil.copytree(backup.path, home.path, dirs_exist_ok=True)
        assert tradesieve("status", "-c", config).returncode == 0
    else:
        before = files_in(backup.path)
        assert tradesieve("restore", backup.path, "-c", config).returncode == 0
        assert files_in(backup.path) == before

    assert ask(home.journal, "PRAGMA integrity_check") == [("ok",)]
    assert ask(home.journal, "SELECT * FROM labels") == ask(backup.journal, "SELECT * FROM labels")
    opened = count(home.trade_log, "opened")
    run_bot(home, polls=30)
    assert count(home.trade_log, "opened") > opened
    assert kind == "first release" or count(home.bot_log, "unknown_position") == 0


def test_what_a_restore_replaced_can_be_restored_with_its_last_label(crash, tmp_path):
    home = Home(shutil.copytree(crash / "home", tmp_path / "home"))
    killed = Home(shutil.copytree(crash / "home", tmp_path / "killed"))
    kept = backups.restore(home, crash / "backup", simulated=True).kept
    backups.restore(home, kept, simulated=True)

    labels = ask(home.journal, "SELECT * FROM labels")
    assert labels == ask(killed.journal, "SELECT * FROM labels")
    assert len(labels) >= count(home.trade_log, "labelled")


@pytest.mark.parametrize(
    ("spoil", "simulated", "message"),
    [
        (lambda path: path.unlink(), True, "not a whole backup"),
        (lambda path: path.write_bytes(b""), True, "is empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:30_000]), True, r"bad.*is damaged"),
        (lambda path: None, False, "of a simulated bot, and this is a live one"),
    ],
)
def test_a_backup_that_fails_its_check_changes_nothing(crash, tmp_path, spoil, simulated, message):
    home = Home(shutil.copytree(crash / "home", tmp_path / "home"))
    spoil(Home(shutil.copytree(crash / "backup", tmp_path / "bad")).journal)
    before = files_in(home.path)
    with pytest.raises(InputError, match=message):
        backups.restore(home, tmp_path / "bad", simulated)

    assert files_in(home.path) == before


def test_a_backup_that_fails_half_way_leaves_nothing(crash, tmp_path):
    config, home = new_home(shutil.copytree(crash / "stopped", tmp_path / "home"))
    home.simulated_books.write_bytes(b"rubbish" * 1000)
    result = tradesieve("backup", tmp_path / "copy", "-c", config)

    assert (result.returncode, (tmp_path / "copy").exists()) == (1, False)


@pytest.mark.parametrize("is_lost", [False, True])
def test_a_pause_since_the_backup_outlasts_the_restore(world, tmp_path, is_lost):
    world.stop()
    backups.back_up(world.home, tmp_path / "copy")
    world.start().ask("pause")
    world.stop()
    if is_lost:
        world.home.journal.write_bytes(b"rubbish" * 1000)
    backups.restore(world.home, tmp_path / "copy", simulated=True)
    world.start().next_signal()

    assert world.reasons == ["paused"]


def test_a_drawdown_halt_since_the_backup_outlasts_the_restore(make_world, tmp_path):
    limits = {"daily_loss_percent": None, "drawdown_percent": 5}
    world = make_world(feed(scripted(sides=[BUY, SELL])), limits=limits).start()
    world.stop()
    backups.back_up(world.home, tmp_path / "copy")
    world.start()
    held = world.trade_by_hand(BUY, 1.0)
    world.quote(held.price - 0.006)  # 600 of 10,000
    world.books.close(held, price=held.price)
    world.stop()
    backups.restore(world.home, tmp_path / "copy", simulated=True)
    world.start().next_signal()

    assert world.reasons == ["drawdown_limit"]
