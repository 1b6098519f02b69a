import os
import signal
import sys

import pytest

from tests.cli.test_run import BUSY, write_config
from tests.processes import ROOT, WINDOWS, count, running, stop, until

AUTOSTART = (sys.executable, str(ROOT / "deploy" / "autostart.py"))

# The package with no terminal at the first start, and the simulated one from then on.
LATE_TERMINAL = """
import sys
from pathlib import Path
from bot.config.loading import load_settings
from bot.sim.worlds import GeneratedWorld

here = Path(__file__).parent
terminal = GeneratedWorld(load_settings(here / "bot.yaml"), here / "broker.db").terminal
terminal.faults.running = (here / "tried").exists()
(here / "tried").touch()
sys.modules[__name__] = terminal
"""


def autostart(action, config):
    with running(config, command=(*AUTOSTART, action)) as process:
        errors = process.communicate(timeout=120)[1]
    return process.returncode, errors


def test_it_tries_until_the_terminal_is_there_and_stays_stopped_after_ctrl_c(tmp_path):
    (tmp_path / "MetaTrader5.py").write_text(LATE_TERMINAL, encoding="utf-8")
    config, home = write_config(tmp_path, BUSY.replace("simulated: true", "simulated: false"))
    with running(config, modules=tmp_path, command=(*AUTOSTART, "run")) as process:
        until(lambda: count(home.bot_log, "account"))
        if not WINDOWS:
            os.killpg(process.pid, signal.SIGINT)
        errors = stop(process, signal.SIGINT)

    assert errors.startswith("Cannot reach")
    assert (process.returncode, errors.count("Starting it again")) == (0, 1)
    assert not home.is_in_use()


def test_bad_settings_are_not_tried_again(tmp_path):
    code, errors = autostart("run", write_config(tmp_path, "markets: 3")[0])

    assert (code, errors.count("line 1")) == (2, 1)


@pytest.mark.skipif(not WINDOWS, reason="needs the registry")
def test_bad_settings_are_not_installed(tmp_path):
    code, errors = autostart("install", write_config(tmp_path, "markets: 3")[0])

    assert (code, errors.count("line 1")) == (2, 1)
