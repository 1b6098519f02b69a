"""The `tradesieve` command: called in this process, or started as a real one."""

import ctypes
import io
import os
import signal
import subprocess
import sys
import time
import warnings
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest.mock import patch

from bot.cli import main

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


def tradesieve(*arguments, cwd=None):
    """Call a command in this process, and return its `returncode`, `stdout` and `stderr`.

    An error that the command does not catch is raised here. `run` gets a real process, as it
    takes over the signals.
    """
    words, code = list(map(str, arguments)), 0
    if words[:1] == ["run"]:
        return tradesieve_process(*words, cwd=cwd)
    stdin, stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8") for _ in range(3))
    streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
    with (
        chdir(cwd or "."),
        patch.multiple(sys, argv=["tradesieve", *words], **streams),
        warnings.catch_warnings(record=True) as warned,
    ):
        for unseen in (DeprecationWarning, PendingDeprecationWarning, ResourceWarning):
            warnings.simplefilter("ignore", unseen)
        try:
            main()
        except SystemExit as ended:
            code = ended.code or 0
    stderr.writelines(f"{each.category.__name__}: {each.message}\n" for each in warned)
    stdout.seek(0)
    stderr.seek(0)
    return subprocess.CompletedProcess(words, code, stdout.read(), stderr.read())


def tradesieve_process(*arguments, cwd=None, modules=None):
    """Do the same in a real process, for a test of signals, encodings or imports."""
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
def running(config, modules=None, stdout=subprocess.DEVNULL, command=(*COMMAND, "run"), **options):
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
        **options,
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
