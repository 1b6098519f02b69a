"""Seeing and steering a real bot process from a second shell."""

import json
import subprocess

from bot.ops.tail import Tail
from tests.cli.test_run import BUSY, write_config
from tests.processes import COMMAND, ROOT, count, running, stop, tradesieve, until
from tests.world import read_log

# Trades that stay open, so that there is something to flatten.
HOLDING = BUSY.replace("0.002", "0.02").replace("limits: {", "limits: {open_risk_percent: null, ")
HOLDING += "risk: {percent: 5, stop_atr: 100, target_atr: 100}"


def status(config):
    return json.loads(tradesieve("status", "-c", config, "--json").stdout)


def open_positions(config):
    return sum(market["open_positions"] for market in status(config)["markets"])


def test_flatten_closes_and_pauses_whether_or_not_the_bot_runs(tmp_path):
    config, home = write_config(tmp_path, HOLDING)

    def flatten():
        assert open_positions(config) == 2
        assert tradesieve("flatten", "-c", config).returncode == 0
        assert (open_positions(config), status(config)["paused"]) == (0, True)

    with running(config) as bot:
        until(lambda: count(home.trade_log, "opened") == 2)
        assert tradesieve("status", "-c", config, "--check").returncode == 0
        stop(bot)
    flatten()
    assert tradesieve("status", "-c", config, "--check").returncode == 1

    with running(config):
        until(lambda: home.trade_log.read_bytes().count(b'"reason": "paused"') > 1)
        assert count(home.trade_log, "opened") == 2
        tradesieve("resume", "-c", config)
        until(lambda: count(home.trade_log, "opened") == 4)
        flatten()


def test_flatten_says_that_a_followed_program_goes_on_trading(tmp_path):
    follows = BUSY.replace("{fast: 2, slow: 5}", "{kind: expert, magic: 1234}")
    config, home = write_config(tmp_path, follows)
    with running(config) as bot:
        until(lambda: count(home.trade_log, "opened"))
        stop(bot)
    result = tradesieve("flatten", "-c", config)

    assert result.returncode == 0
    assert "The Expert Advisor keeps its own positions" in result.stdout


def test_reset_needs_its_market_named_and_leaves_the_others_whether_or_not_the_bot_runs(tmp_path):
    config, home = write_config(tmp_path, BUSY)

    def reset(symbol):
        resets = count(home.bot_log, "model_reset")
        result = tradesieve("reset", "-c", config, "--symbol", symbol.lower())
        assert f"{symbol} H1: the new model starts empty" in result.stdout
        until(lambda: count(home.bot_log, "model_reset") > resets)
        kept = sorted(home.path.glob("weights/*before-reset*.json"))
        assert all(json.loads(file.read_bytes())["labels"] > 0 for file in kept)
        return [file.name[:9] for file in kept]

    with running(config) as bot:
        until(lambda: count(home.trade_log, "labelled") > 10)
        assert tradesieve("reset", "-c", config).returncode == 2
        assert reset("GBPUSD") == ["GBPUSD_H1"]
        stop(bot)

    assert reset("EURUSD") == ["EURUSD_H1", "GBPUSD_H1"]


def test_a_backup_taken_while_it_runs_is_a_home_that_goes_on_from_there(tmp_path):
    config, home = write_config(tmp_path, BUSY)
    with running(config):
        until(lambda: count(home.trade_log, "labelled") > 20)
        assert tradesieve("backup", tmp_path / "copy", "-c", config).returncode == 0
        assert tradesieve("backup", tmp_path / "copy", "-c", config).returncode == 2
    moved, new_home = write_config(tmp_path / "copy", BUSY)
    labels = [market["labels"] for market in status(moved)["markets"]]
    with running(moved):
        until(lambda: count(new_home.trade_log, "opened"))

    assert sum(labels) > 20
    assert [event["labels"] for event in read_log(new_home.bot_log, "market_ready")] == labels
    assert (
        count(new_home.bot_log, "weights_set_aside") == count(new_home.bot_log, "pretrained") == 0
    )


def test_before_the_first_run_status_says_stopped_and_writes_nothing(tmp_path):
    config, _ = write_config(tmp_path, BUSY)
    shown, paused = tradesieve("status", "-c", config), tradesieve("pause", "-c", config)

    assert (shown.returncode, shown.stdout.splitlines()[0]) == (0, "Stopped")
    assert (paused.returncode, list(tmp_path.iterdir())) == (2, [config])


def test_logs_shows_the_last_events_of_one_symbol_and_follows(world):
    world.next_signal()
    config, _ = write_config(world.home.path, BUSY)
    assert tradesieve("logs", "-c", config, "--symbol", "GBPUSD").stdout == ""
    command = [*COMMAND, "logs", "-f", "-n", "1", "--symbol", "eurusd", "-c", str(config)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as following:
        try:
            assert "opened: 0.33 lots" in following.stdout.readline()
            world.quote(world.position.stop)
            assert "closed (stop): -1.00 R" in following.stdout.readline()
        finally:
            following.kill()


def test_a_tail_waits_for_whole_lines_and_survives_an_emptied_file(tmp_path):
    path = tmp_path / "trades.jsonl"
    tail, seen = Tail(path), []
    for content in (b'{"n": 1}\nrubbish\n{"n"', b'{"n": 1}\nrubbish\n{"n": 2}\n', b'{"n": 3}\n'):
        path.write_bytes(content)
        seen.append([event["n"] for event in tail.new_events()])

    assert seen == [[1], [2], [3]]


def test_doctors_output_holds_no_login_path_or_password(tmp_path, monkeypatch):
    monkeypatch.setenv("MT5_PASSWORD", "hunter2")
    config, _ = write_config(
        tmp_path, BUSY.replace("simulated: true", "simulated: true, login: 1000001")
    )
    result = tradesieve("doctor", "-c", config, "--test-trade")

    assert (result.returncode, "Account ***01@Simulated" in result.stdout) == (0, True)
    assert not any(secret in result.stdout for secret in ("1000001", "hunter2", str(tmp_path)))
