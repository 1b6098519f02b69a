"""The `tradesieve` command as a real process."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "bot"]
WINDOWS = sys.platform == "win32"
PATIENCE = 120


def _environment(modules):
    paths = [*([modules] if modules else []), ROOT]
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths)), "PYTHONUTF8": "1"}


def tradesieve(*arguments, cwd=None, modules=None):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=_environment(modules),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )


@contextmanager
def running(config, modules=None, stdout=subprocess.DEVNULL):
    """Start `tradesieve run`; `modules` is a folder to import from first."""
    own_group = {"creationflags": 0x200} if WINDOWS else {"start_new_session": True}
    process = subprocess.Popen(
        [*COMMAND, "run", "-c", str(config)],
        env=_environment(modules),
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        **own_group,
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def stop(process, how=signal.SIGTERM):
    """Stop it with a signal, and return what it wrote to stderr."""
    process.send_signal(signal.CTRL_BREAK_EVENT if WINDOWS else how)
    return process.communicate(timeout=PATIENCE)[1]


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def count(log, event):
    """Count events in a log that may be in the middle of a line."""
    return log.read_bytes().count(f'"event": "{event}"'.encode()) if log.exists() else 0
