"""Starts the bot when this Windows user logs on, and again whenever it fails.

`tradesieve run` restarts its own worker, but gives up if there is no terminal at its first start,
which is likely just after a reboot.
"""

import argparse
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from bot.config.loading import load_settings
from bot.errors import InputError

RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"
LONGEST_COMMAND = 260  # Windows' limit for that key
LONGEST_PAUSE_SECONDS = 60


def keep_running(config: Path, options: list[str]) -> int:
    """Run the bot until it is stopped or refuses its settings."""
    stopped, pause = threading.Event(), 1
    signal.signal(signal.SIGINT, lambda *_: stopped.set())  # the bot gets the same Ctrl-C
    while not stopped.is_set():
        code = subprocess.call([sys.executable, "-m", "bot", "run", "-c", str(config), *options])
        if code in (0, InputError.exit_code):
            return code
        print(f"The bot failed. Starting it again in {pause} s.", file=sys.stderr)
        until = time.monotonic() + pause
        while time.monotonic() < until and not stopped.is_set():
            time.sleep(0.1)  # on Windows, Ctrl-C does not interrupt a wait on the event
        pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
    return 0


def set_logon_entry(config: Path, options: list[str], wanted: bool) -> None:
    if sys.platform != "win32":
        raise InputError("This is for Windows. Elsewhere, use Docker's --restart or systemd.")
    import winreg

    name, script = " ".join([f"tradesieve {config}", *options]), Path(__file__).resolve()
    command = subprocess.list2cmdline([sys.executable, script, "run", "-c", config, *options])
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, RUN_KEY) as key:
        if wanted:
            load_settings(config)
            if len(command) > LONGEST_COMMAND:
                raise InputError("These paths are too long for Windows. Move to a shorter folder.")
            winreg.SetValueEx(key, name, 0, winreg.REG_SZ, command)
        else:
            with suppress(FileNotFoundError):
                winreg.DeleteValue(key, name)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["install", "remove", "run"])
    parser.add_argument("-c", "--config", type=Path, default=Path("config/bot.yaml"))
    parser.add_argument("--dry-run", action="store_true", help="for the dry run, not the live bot")
    options = parser.parse_args()
    passed_on = ["--dry-run"] * options.dry_run
    config, wanted = options.config.resolve(), options.action == "install"
    if options.action == "run":
        code = keep_running(config, passed_on)
        if code:
            with suppress(EOFError):
                input("Press Enter to close this window.")
        return code
    try:
        set_logon_entry(config, passed_on, wanted)
    except InputError as error:
        print(error, file=sys.stderr)
        return error.exit_code
    bot = "The dry run" if options.dry_run else "This bot"
    print(f"{bot} {'now starts' if wanted else 'does not start'} when you log on.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
