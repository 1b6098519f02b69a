import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from bot.broker import archive
from bot.cli import app, download
from bot.errors import InputError, TerminalError
from bot.files.bars import read_bars
from bot.files.ticks import read_ticks
from bot.market.timeframes import DAY, Timeframe
from bot.sim.feed import Feed, Listing
from bot.sim.worlds import replaying
from tests.research.markets import SPEC, synthetic, tradesieve

BARS = synthetic(3000)
TERMS = replace(SPEC, swap_long=-7.5, swap_short=2.0, stops_level=20)


@pytest.fixture
def terminal(monkeypatch, tmp_path):
    """The package that `download` imports, ten minutes into its 2,001st bar."""
    made = replaying(Listing(TERMS, profit_rate=0.8), Timeframe.H1, BARS)
    made.exchange.wait(int(BARS["time"][2000] - BARS["time"][0]) + 600)
    monkeypatch.setitem(sys.modules, "MetaTrader5", made)
    monkeypatch.setattr(download, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(archive, "CHUNK_BARS", 700)
    monkeypatch.chdir(tmp_path)
    return made


def run(*words):
    done = CliRunner().invoke(app, ["download", *words, "--json"], catch_exceptions=False)
    result = json.loads(done.stdout)
    return Path(result["file"]), result["notes"]


def test_every_closed_bar_comes_back_once_with_the_symbols_terms(terminal):
    path, notes = run("EURUSD")
    file = read_bars(path)
    assert np.array_equal(file.bars, BARS[:2000])
    assert (file.spec, file.spec_assumed) == (TERMS, False)
    assert file.lot_value == pytest.approx(80_000)
    assert "no older ones" in notes[0]


def test_f18_the_spec_holds_the_spread_of_each_hour_and_the_accounts_terms(terminal):
    listing = Listing(TERMS, spread_points=10, rollover_points=40)
    terminal.exchange.feeds["EURUSD"] = feed = Feed(listing, Timeframe.H1, BARS)
    feed.seek(terminal.exchange.now)
    terminal.books.netting, terminal.books.leverage = True, 30

    given = read_bars(run("EURUSD")[0]).spec_file
    assert [given.tick_spreads.by_time[time][1] for time in ("00:00", "12:00")] == [50, 10]
    assert given.account == (True, 30, 50)


def test_f23_daily_bars_in_intraday_history_are_left_out(terminal):
    bars = BARS.copy()
    bars["time"][:480] = BARS["time"][480] - np.arange(480, 0, -1) * DAY
    terminal.exchange.feeds["EURUSD"] = feed = Feed(Listing(TERMS), Timeframe.H1, bars)
    feed.seek(terminal.exchange.now)

    path, notes = run("EURUSD")
    assert len(path.read_text(encoding="utf-8").splitlines()) == 1 + 2000 - 480
    assert notes[0].startswith("480 bars up to 2010-01-31 are left out")


def test_f31_a_symbol_that_has_only_bars_is_downloaded(terminal):
    terminal.exchange.feeds["EURUSD"].listing.has_quotes = False

    assert np.array_equal(read_bars(run("EURUSD")[0]).bars, BARS[:2000])


def test_a_second_download_keeps_the_first_and_its_spec(terminal):
    first, _ = run("EURUSD")
    for path in (kept := list(first.parent.iterdir())):
        path.write_text("mine", encoding="utf-8")
    assert len(read_bars(run("EURUSD")[0]).bars) == 2000
    assert [path.read_text(encoding="utf-8") for path in kept] == ["mine", "mine"]


def test_dates_are_on_the_servers_clock_and_both_count(terminal):
    path, notes = run("EURUSD", "--from", "2010-01-05", "--to", "2010.01.06", "--timeframe", "h4")
    assert read_bars(path).bars["time"].tolist() == BARS["time"][24:72:4].tolist()
    assert not notes


def test_ticks_at_the_edge_of_a_chunk_come_back_once(terminal):
    ticks = read_ticks(run("EURUSD", "--ticks", "--from", "2010-01-04", "--to", "2010-01-08")[0])
    assert (ticks["time_msc"] // 1000).tolist() == BARS["time"][:120].tolist()
    assert ticks["bid"].tolist() == BARS["open"][:120].tolist()


def test_it_waits_for_a_terminal_that_fails_and_then_fetches_bit_by_bit(terminal, monkeypatch):
    arriving = iter([100, 700, 1500])

    def pause(seconds):
        terminal.faults.failing.clear()
        terminal.faults.bars_downloaded = next(arriving, None)

    terminal.faults.failing.add("copy_rates_range")
    monkeypatch.setattr(download.time, "sleep", pause)
    assert len(read_bars(run("EURUSD")[0]).bars) == 2000


def test_periods_before_the_brokers_history_may_fail_but_none_within_it(terminal):
    given = terminal.copy_rates_range

    def failing(ends):
        terminal.copy_rates_range = lambda *asked: None if asked[-1] in ends else given(*asked)

    failing(range(BARS["time"][0]))
    assert len(read_bars(run("EURUSD")[0]).bars) == 2000
    failing(range(BARS["time"][800], BARS["time"][1600]))
    with pytest.raises(TerminalError, match="did not give its history"):
        run("EURUSD")


def test_the_limit_on_bars_in_a_chart_is_kept_to_and_named(terminal):
    terminal.maxbars = 500
    path, notes = run("EURUSD")
    assert np.array_equal(read_bars(path).bars, BARS[1502:2000])
    assert "Max bars in chart" in notes[0]


def test_a_terminal_that_keeps_failing_leaves_no_file(terminal, tmp_path):
    terminal.faults.failing.add("copy_rates_range")
    with pytest.raises(TerminalError, match="Call failed"):
        run("EURUSD")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["eurusd"], "Did you mean EURUSD"),
        (["EURUSD", "--from", "2030-01-01"], "period is empty"),
        (["EURUSD", "--to", "2005-01-01"], "has no EURUSD H1"),
        (["EURUSD", "--out", "kept.csv"], "a new file"),
        (["EURUSD", "--ticks", "--timeframe", "M1"], "not both"),
    ],
)
def test_a_wrong_request_is_refused_with_its_cause(terminal, tmp_path, words, cause):
    (tmp_path / "kept.csv").write_text("mine", encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        run(*words)
    assert [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()] == ["mine"]


def test_synthetic_bars_are_called_so_by_every_command_and_seed_no_live_model(tmp_path):
    settings = "{home: sim, terminal: {simulated: true}, markets: [{symbol: X, timeframe: H1}]}"
    (tmp_path / "sim.yaml").write_text(settings, encoding="utf-8")
    tradesieve(
        tmp_path, "download", "X", "-c", "sim.yaml", "--from", "2009-04-01", "--out", "X.csv"
    )
    for words in (["backtest"], ["walkforward"], ["train", "-c", "sim.yaml"]):
        assert "prices are synthetic" in tradesieve(tmp_path, *words, "X.csv").stdout
    live = tradesieve(tmp_path, "train", "X.csv")
    assert (live.returncode, "synthetic" in live.stderr) == (2, True)
    assert not (tmp_path / "weights").exists()
    lines = (tmp_path / "X.csv").read_bytes().splitlines(keepends=True)
    (tmp_path / "X.csv").write_bytes(b"".join(lines[:400]))
    assert "[synthetic]" in tradesieve(tmp_path, "demo", "X.csv").stdout
