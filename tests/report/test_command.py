from contextlib import closing
from types import SimpleNamespace

import pytest

from bot.journal.journal import Journal
from bot.ops.home import Home
from tests.processes import tradesieve
from tests.report.homes import lived
from tests.report.pages import markets


def contents(home):
    return {path: path.read_bytes() for path in home.path.rglob("*") if path.is_file()}


def test_a_report_changes_nothing_in_the_home_but_its_page(make_world):
    world = lived(make_world, 20)
    world.stop()
    before, done = contents(world.home), tradesieve("report", world.home.path)
    after = contents(world.home)
    assert (done.returncode, done.stderr) == (0, "")
    assert "] There are too few trades" in done.stdout
    assert b"too few trades" in after.pop(world.home.path / "report.html")
    assert after == before


def test_a_report_neither_waits_for_a_writer_nor_sees_its_unfinished_work(make_world):
    world = lived(make_world, 0)
    world.journal.set_note("synthetic", False)
    world.stop()
    with closing(Journal(world.home.journal)) as journal, journal.transaction():
        journal.set_note("synthetic", True)
        assert tradesieve("report", world.home.path).stdout.startswith("[simulated]")


def test_watch_follows_a_bot_as_it_runs(make_world, tmp_path, monkeypatch):
    world, page, seen = lived(make_world, 0), tmp_path / "new" / "page.html", []
    world.stop()

    def between_looks(seconds):
        """The bot runs on during the first wait, rests in the second, and Ctrl-C ends the third."""
        seen.append(page.read_text(encoding="utf-8"))
        if len(seen) == 1:
            world.start().next_bar(2)
            world.stop()
        elif len(seen) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr("bot.cli.report.time", SimpleNamespace(sleep=between_looks))
    done = tradesieve("report", world.home.path, "--out", page, "--watch", "--every", 1)
    newest = world.logged("bar_closed")[-1]["bar_time"][:16].replace("T", " ")
    assert '<meta http-equiv="refresh" content="1">' in seen[0]
    assert [newest in each for each in seen] == [False, True, True]
    assert (done.returncode, done.stdout.count("Updated.")) == (0, 1)


def test_a_running_demo_is_named_as_the_reason_for_no_report(world):
    (world.home.path / "NOT-LIVE.txt").write_text("demo run", encoding="utf-8")
    done = tradesieve("report", world.home.path)
    assert (done.returncode, done.stderr[:17]) == (1, "A demo is running")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "tradesieve report demo-output"),
        (["nowhere"], "No bot has run in nowhere"),
        (["home0", "-c", "bot.yaml"], "not both"),
        (["home0", "--out", "home0/state/journal.db"], "not an HTML file"),
    ],
)
def test_a_wrong_argument_gets_a_short_error_and_harms_nothing(world, tmp_path, arguments, words):
    world.stop()
    before, done = contents(Home(tmp_path)), tradesieve("report", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert words in done.stderr
    assert len(done.stderr.splitlines()) <= 2
    assert contents(Home(tmp_path)) == before


@pytest.mark.parametrize(
    "arguments",
    [
        ["report", "home0", "--out", "report.html"],
        ["backtest", "EURUSD_H1.csv", "--out", "report.html"],
        ["walkforward", "EURUSD_H1.csv", "--out", "report.html"],
        ["audit", "deals.csv", "EURUSD_H1.csv", "--out", "report.html"],
        ["demo", "--out", "."],
    ],
)
def test_a_page_that_tradesieve_did_not_write_is_never_replaced(world, tmp_path, arguments):
    world.stop()
    (tmp_path / "report.html").write_text("<title>Statement</title>", encoding="utf-16")
    before, done = contents(Home(tmp_path)), tradesieve(*arguments, cwd=tmp_path)
    assert (done.returncode, "not tradesieve's page" in done.stderr) == (2, True)
    assert contents(Home(tmp_path)) == before


@pytest.mark.slow
def test_ten_years_of_h1_stay_under_5_mb(make_world):
    world = lived(make_world, 0, before=62_400, model={"pretrain_bars": 62_400}, signal={})
    world.stop()
    tradesieve("report", world.home.path)
    page = (world.home.path / "report.html").read_text(encoding="utf-8")
    assert len(markets(page)[0]["signals"]["r"]) > 1500
    assert len(page) < 5_000_000
