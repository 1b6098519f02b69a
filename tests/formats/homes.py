"""Whole homes as a release wrote them, in a folder named for the journal's schema.

To add one, run this file on that release's code: `python tests/formats/homes.py tests/formats/3`.
Never edit or rewrite one that has been released.
"""

import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.cli.worker import open_bot
from bot.config.loading import load_settings
from bot.ops.home import Home

SETTINGS = """\
terminal: {simulated: true}
markets:
  - {symbol: EURUSD, timeframe: D1}
  - symbol: GBPUSD
    timeframe: D1
    features: {drop: [body], extra: [side]}
    model: {kind: sgd, learning_rate: 0.1}
    label: {kind: triple_barrier, stop_atr: 1, max_bars: 5}
  - symbol: USDCHF
    timeframe: D1
    risk: {target_atr: null, trail_atr: 1.5, break_even_atr: 1, close_on_opposite: true}
  - symbol: AUDUSD
    timeframe: D1
    signal: {kind: expert, magic: 1234}
    model: {pretrain_bars: 420}
signal: {fast: 2, slow: 5}
model: {pretrain_bars: 0}
gate: {threshold: 0}
costs: {commission_per_lot: 7, swap_points: 5}
"""
BUSY = """\
terminal: {simulated: true}
markets: [{symbol: EURUSD, timeframe: D1}]
signal: {fast: 2, slow: 5}
model: {pretrain_bars: 0}
gate: {threshold: 0}
limits: {daily_loss_percent: null, drawdown_percent: null}
service: {poll_seconds: 0.02, checkpoint_seconds: 0.05, hang_seconds: 10}
"""
# Signals still to be labelled: with a position open, and as shadow trades.
PENDING = "SELECT DISTINCT reason FROM signals WHERE pending ORDER BY 1"
BOTH_KINDS = [("accepted",), ("max_positions",)]


def new_home(folder, settings=BUSY):
    folder.mkdir(exist_ok=True)
    (folder / "bot.yaml").write_text(settings, encoding="utf-8")
    return folder / "bot.yaml", Home(folder)


def started(home):
    """Start a bot as `tradesieve run` does, but in this process. The caller makes it poll."""
    return open_bot(load_settings(home.path / "bot.yaml"), lambda event: None)


def run_bot(home, polls, until=lambda: True):
    with started(home) as poll:
        for _ in range(polls):
            poll()
        while not until():
            poll()


def ask(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(sql).fetchall()


def load_database(dump, path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {dump.read_text(encoding='utf-8')}")
        database.execute("PRAGMA journal_mode = WAL")


def stored_home(schema, folder):
    home = Home(shutil.copytree(Path(__file__).parent / str(schema), folder))
    for dump in [*folder.glob("state/*.sql")]:
        load_database(dump, dump.with_suffix(".db"))
        dump.unlink()
    return home


def write_home(folder):
    with TemporaryDirectory() as scratch:
        _, home = new_home(Path(scratch), SETTINGS)
        run_bot(home, polls=40, until=lambda: ask(home.journal, PENDING) == BOTH_KINDS)
        shutil.copytree(home.path, folder, ignore=shutil.ignore_patterns("*.db*", "*.lock"))
        for path in home.path.glob("state/*.db"):
            ((version,),) = ask(path, "PRAGMA user_version")
            with closing(sqlite3.connect(path)) as database:
                lines = [*database.iterdump(), f"PRAGMA user_version = {version};\n"]
            (folder / "state" / f"{path.stem}.sql").write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    write_home(Path(sys.argv[1]))
