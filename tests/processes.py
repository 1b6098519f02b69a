"""The `tradesieve` command as a real process."""

import ctypes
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
WINE = WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
PATIENCE = 120

# Ctrl-C goes to a whole console, so each bot gets a hidden one, which this program joins.
# Ctrl-Break would be simpler, but Wine does not deliver it.
PRESS_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1])) and kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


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
def running(config, modules=None, stdout=subprocess.DEVNULL, command=(*COMMAND, "run")):
    """Start `tradesieve run`; `modules` is a folder to import from first."""
    apart = {"creationflags": subprocess.CREATE_NO_WINDOW} if WINDOWS else {}
    process = subprocess.Popen(
        [*command, "-c", str(config)],
        env=_environment(modules),
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
        **apart,
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def stop(process, how=signal.SIGTERM):
    """Stop it with a signal, on Windows with Ctrl-C, and return what it wrote to stderr."""
    if WINDOWS:
        subprocess.run([sys.executable, "-c", PRESS_CTRL_C, str(process.pid)], check=True)
    else:
        process.send_signal(how)
    return process.communicate(timeout=PATIENCE)[1]


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def count(log, event):
    """Count events in a log that may be in the middle of a line."""
    return log.read_bytes().count(f'"event": "{event}"'.encode()) if log.exists() else 0
