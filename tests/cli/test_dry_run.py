"""A dry run beside a live bot, as a user steers the two."""

import json
import shutil

import pytest

from bot.cli import worker
from bot.config.loading import load_settings
from bot.ops.home import Home
from tests.cli.test_operating import HOLDING
from tests.cli.test_run import BUSY, write_config
from tests.processes import COMMAND, count, running, stop, tradesieve, until
from tests.world import QUICK_CROSS, World, feed, generated, read_log


def poll(config, times, dry_run=True, between=lambda: None):
    """Run the bot in this process, as `run` does in its worker."""
    settings = load_settings(config)
    with worker.open_bot(settings.for_dry_run() if dry_run else settings, lambda _: None) as step:
        for _ in range(times):
            step()
            between()


def status(config, *options):
    return json.loads(tradesieve("status", "-c", config, "--json", *options).stdout)


def test_the_two_run_side_by_side_and_a_command_reaches_only_one(tmp_path):
    config, home = write_config(tmp_path, HOLDING)
    dry = Home(home.path / "dry-run")

    with (
        running(config) as live_bot,
        running(config, command=(*COMMAND, "run", "--dry-run")) as bot,
    ):
        until(lambda: count(home.trade_log, "opened") == count(dry.trade_log, "opened") == 2)
        flattened = tradesieve("flatten", "-c", config, "--dry-run")
        assert "For the dry run, add --dry-run" in tradesieve("status", "-c", config).stderr
        stop(bot), stop(live_bot)

    assert flattened.stdout.endswith("paused until 'tradesieve resume --dry-run'.\n")
    states = [status(config), status(config, "--dry-run")]
    facts = [(state["dry_run"], state["paused"], len(state["positions"])) for state in states]
    assert facts == [(False, False, 2), (True, True, 0)]
    for command in ("status", "logs", "report", "doctor"):
        assert "[dry run]" in tradesieve(command, "-c", config, "--dry-run").stdout
        assert "[dry run]" not in tradesieve(command, "-c", config).stdout
    assert "<title>Dry run" in (dry.path / "report.html").read_text(encoding="utf-8")


def test_a_user_who_forgets_the_option_or_misplaces_it_is_told(tmp_path):
    config, home = write_config(tmp_path, BUSY)
    assert "'tradesieve run --dry-run'" in tradesieve("pause", "-c", config, "--dry-run").stderr
    poll(config, 3)

    for command in ("status", "logs", "report", "pause", "resume", "flatten", "reset"):
        assert "Add --dry-run" in tradesieve(command, "-c", config).stderr
    assert home.kind is None
    assert tradesieve("doctor", "-c", config, "--dry-run", "--test-trade").returncode == 2
    inside = tmp_path / "inside.yaml"
    inside.write_text(f"home: '{home.path / 'dry-run'}'\n{BUSY}", encoding="utf-8")
    assert "holds the files of a dry run" in tradesieve("pause", "-c", inside).stderr
    assert not status(config, "--dry-run")["notes"]


def test_a_backup_brings_back_the_paper_account_and_never_goes_into_the_live_home(tmp_path):
    config, _ = write_config(tmp_path, HOLDING)
    poll(config, 30)
    held, backup = status(config, "--dry-run")["positions"], tmp_path / "backup"
    assert tradesieve("backup", backup, "-c", config, "--dry-run").returncode == 0
    assert tradesieve("flatten", "-c", config, "--dry-run").returncode == 0

    assert "backup of a simulated dry-run bot" in tradesieve("restore", backup, "-c", config).stderr
    assert tradesieve("restore", backup, "-c", config, "--dry-run").returncode == 0
    poll(config, 3)
    assert len(held) == 2
    assert status(config, "--dry-run")["positions"] == held


@pytest.mark.parametrize("has_run_live", [False, True])
def test_the_manuals_steps_carry_the_model_over(tmp_path, monkeypatch, has_run_live):
    """The simulated terminal stands in for the package, so both homes are those of real prices."""
    world = World(tmp_path / "broker", feed(generated(200)))
    monkeypatch.setattr(worker, "import_terminal", lambda: world.terminal)
    monkeypatch.setattr(worker, "HostClock", lambda: world.exchange)
    rules = {"markets": world.settings["markets"], "signal": QUICK_CROSS, "gate": {"threshold": 0}}
    config, home = tmp_path / "bot.yaml", Home(tmp_path)
    config.write_text(json.dumps(rules), encoding="utf-8")

    def a_second():
        world.exchange.wait(1)

    if has_run_live:
        poll(config, 3, dry_run=False, between=a_second)
    world.sent.clear()
    poll(config, 60, between=world.exchange.next_bar)
    (weights,) = (tmp_path / "dry-run" / "weights").glob("*.json")
    learned = json.loads(weights.read_bytes())
    assert count(tmp_path / "dry-run" / "logs" / "trades.jsonl", "opened") > 3
    assert not world.sent

    if has_run_live:
        assert tradesieve("flatten", "-c", config).returncode == 0
        home = Home(tmp_path / "new")
        config.write_text(json.dumps(rules | {"home": "new"}), encoding="utf-8")
    (home.path / "weights").mkdir(parents=True)
    shutil.copy(weights, home.path / "weights")
    poll(config, 3, dry_run=False, between=a_second)

    assert "starts from its weights file" in read_log(home.bot_log, "model_adopted")[0]["message"]
    assert json.loads(home.weights(weights.stem).read_bytes())["state"] == learned["state"]
    assert (status(config)["paused"], status(config)["markets"][0]["trades"]) == (False, 0)
