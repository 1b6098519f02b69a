"""`tradesieve run` as a real process: it trades, stops, and outlives hangs and kills."""

import json
import multiprocessing
import random
import signal
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing
from unittest.mock import patch

import pytest

from bot.cli.worker import work
from bot.config.loading import load_settings
from bot.ops.home import Home, HomeKind
from bot.sim.structs import TradeDeal
from tests.processes import ROOT, WINDOWS, WINE, count, running, stop, tradesieve, until
from tests.world import read_log

BUSY = """
terminal: {simulated: true}
simulation: {edge: 0}
markets: [{symbol: EURUSD, timeframe: H1}, {symbol: GBPUSD, timeframe: H1}]
signal: {fast: 2, slow: 5}
model: {pretrain_bars: 0}
gate: {threshold: 0}
limits: {daily_loss_percent: null, drawdown_percent: null}
service: {poll_seconds: 0.002, checkpoint_seconds: 0.05}
"""

# The simulated terminal under the package's name. Its first order fills, then never returns.
HANGING_TERMINAL = """
import ctypes, sys
from pathlib import Path
from bot.config.loading import load_settings
from bot.execution import clock, session
from bot.sim.worlds import GeneratedWorld

here = Path(__file__).parent
world = GeneratedWorld(load_settings(here / "bot.yaml"), here / "broker.db")
save = world.terminal.on_send
session.ServerClock = lambda *_: clock.ServerClock(world.terminal.exchange)  # its time runs fast

def hang(request, result):
    save(request, result)
    if not (here / "hung").exists():
        (here / "hung").touch()
        if sys.platform == "win32":  # a call through PyDLL holds the GIL
            ctypes.PyDLL("kernel32").Sleep(-1)
        while True:
            ctypes.PyDLL(None).pause()

def move_on(call):
    if call == "symbol_info_tick":
        world.terminal.exchange.wait(30)

world.terminal.on_send, world.terminal.faults.before_call = hang, move_on
sys.modules[__name__] = world.terminal
"""


def write_config(folder, text):
    (folder / "bot.yaml").write_text(text, encoding="utf-8")
    return folder / "bot.yaml", Home(folder)


def hanging(folder, hang_seconds):
    (folder / "MetaTrader5.py").write_text(HANGING_TERMINAL, encoding="utf-8")
    live = BUSY.replace("simulated: true", "simulated: false")
    return write_config(
        folder, live.replace("checkpoint_seconds: 0.05", f"hang_seconds: {hang_seconds}")
    )


def test_the_shipped_simulated_config_trades_and_stops_on_ctrl_c(tmp_path):
    shipped = (ROOT / "config" / "simulated.yaml").read_text(encoding="utf-8")
    config, home = write_config(
        tmp_path, shipped.replace("../simulated", ".").replace("0.2 ", "0.002 ")
    )
    with running(config) as bot:
        until(lambda: count(home.trade_log, "opened") and count(home.trade_log, "labelled"))
        errors = stop(bot, signal.SIGINT)

    logged, (weights,) = read_log(home.bot_log), home.path.glob("weights/*")
    assert (bot.returncode, errors) == (0, "")
    assert [event["event"] for event in logged[:3]] == ["account", "pretrained", "market_ready"]
    assert logged[-1]["event"] == "stopped"
    assert all(event["synthetic"] for event in logged + read_log(home.trade_log))
    assert (
        json.loads(weights.read_bytes())["labels"]
        >= read_log(home.trade_log, "labelled")[-1]["labels"]
    )


def test_a_second_copy_on_the_same_home_is_refused_and_the_first_stops_on_sigterm(tmp_path):
    config, home = write_config(tmp_path, BUSY)
    with running(config) as first:
        until(lambda: count(home.bot_log, "market_ready"))
        second = tradesieve("run", "-c", config)
        assert first.poll() is None
        errors = stop(first, signal.SIGTERM)

    assert (first.returncode, errors, read_log(home.bot_log)[-1]["event"]) == (0, "", "stopped")
    assert second.returncode == 1
    assert second.stderr.startswith("Another tradesieve is already running")


def test_without_the_package_or_a_terminal_it_says_so_in_two_lines(tmp_path):
    config, _ = write_config(
        tmp_path, "terminal: {path: nowhere}\nmarkets: [{symbol: X, timeframe: H1}]"
    )
    result = tradesieve("run", "-c", config)

    missing, fix = result.stderr.splitlines()
    assert result.returncode == 1
    assert ("Cannot reach" if WINDOWS else "package is missing") in missing
    assert ("Start MetaTrader 5" if WINDOWS else "tradesieve demo") in fix


def test_a_call_that_hangs_with_the_gil_is_survived_and_its_order_found(tmp_path):
    config, home = hanging(tmp_path, hang_seconds=8 if WINE else 2)  # a start must fit in it
    with running(config, modules=tmp_path) as bot:
        until(lambda: count(home.trade_log, "opened"))
        errors = stop(bot)

    assert "Starting it again" in errors
    assert "in order_send" in home.hang_log.read_text(encoding="utf-8")
    assert count(home.bot_log, "restarted") >= 1
    taken = next(event for event in read_log(home.trade_log, "signal") if event["taken"])
    assert read_log(home.trade_log, "opened")[0]["signal_id"] == taken["signal_id"]


def test_even_a_hung_worker_does_not_outlive_its_parent(tmp_path):
    config, home = hanging(tmp_path, hang_seconds=3600)
    with running(config, modules=tmp_path) as bot:
        until((tmp_path / "hung").exists)
        bot.kill()
        bot.communicate(timeout=30)  # returns once no process holds its stderr

    with home.claim(HomeKind.LIVE):
        assert count(home.bot_log, "stopped") == 0


def test_a_console_that_nobody_reads_does_not_stop_the_trading(tmp_path):
    config, home = write_config(tmp_path, BUSY)
    with running(config, stdout=subprocess.PIPE, pipesize=4096):
        until(lambda: count(home.bot_log, "bar_closed") > 300)  # four times what the pipe holds

    assert count(home.bot_log, "restarted") == 0


def work_until_killed(config):
    # An order that was journalled but never sent would block its symbol for ten real minutes.
    with patch("bot.execution.tracker.SEARCH_SECONDS", 0.1):
        work(load_settings(config), lambda: False, 0)


@pytest.mark.slow
@pytest.mark.skipif(WINDOWS, reason="needs a fork server")
def test_fifty_kills_double_no_order_and_lose_no_label(tmp_path):
    config, home = write_config(tmp_path, BUSY)
    moments, forks = random.Random(9), multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload([__name__, "bot.sim.worlds"])  # import once, not 50 times
    for _ in range(50):
        starts = count(home.bot_log, "account")
        orders = count(home.trade_log, "opened") + moments.randint(0, 3)  # some die as they start
        worker = forks.Process(target=work_until_killed, args=(config,))
        worker.start()
        try:
            until(lambda starts=starts: count(home.bot_log, "account") > starts)
            until(lambda orders=orders: count(home.trade_log, "opened") >= orders)
            time.sleep(moments.uniform(0, 0.1))
        finally:
            worker.kill()
            worker.join()
    bars = count(home.bot_log, "bar_closed")
    with running(config) as bot:
        until(lambda: count(home.bot_log, "bar_closed") > bars + 20)
        stop(bot)

    with closing(sqlite3.connect(home.simulated_books)) as books:
        deals = [TradeDeal(json.loads(row)) for (row,) in books.execute("SELECT deal FROM deals")]
        (now,) = books.execute("SELECT value FROM state WHERE key = 'now'").fetchone()
    entries = [deal for deal in deals if deal.symbol and deal.entry == 0]
    events = read_log(home.trade_log)
    assert len(entries) > 50
    assert max(Counter((deal.symbol, deal.time) for deal in entries).values()) == 1
    assert max(Counter((e["event"], e["signal_id"]) for e in events).values()) == 1
    assert [e["position_id"] for e in events if e["event"] == "opened"] == [
        d.position_id for d in entries
    ]
    # The market moves on once more after the last poll.
    closed = {d.position_id: d.profit for d in deals if d.entry == 1 and d.time < float(now) - 1}
    labelled = {e["position_id"]: e["profit"] for e in events if e.get("source") == "deals"}
    assert labelled == closed
    for weights in home.path.glob("weights/*.json"):
        numbers = [
            e["labels"] for e in events if "labels" in e and e["signal_id"].startswith(weights.stem)
        ]
        assert numbers == list(range(1, json.loads(weights.read_bytes())["labels"] + 1))
    assert count(home.bot_log, "weights_set_aside") == 0
