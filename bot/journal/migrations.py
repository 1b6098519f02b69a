"""The steps that bring an older journal to the form of `schema.sql`.

A step is given the function that runs SQL, and uses no other part of the program, as that moves
on. None may change the `requests` table, through which a newer command reaches an older bot.
"""

import json
from collections.abc import Callable
from typing import Any

Query = Callable[..., list[Any]]


def _flatten_settings(query: Query) -> None:
    """Schema 2: a start holds its settings under the journal's own names."""
    for row, text in query("SELECT rowid, settings FROM starts"):
        sections = json.loads(text)
        flat = {name: sections.pop(name) for name in ("symbol", "timeframe")}
        for section, values in sections.items():
            flat |= {f"{section}_{key}": value for key, value in values.items()}
        query("UPDATE starts SET settings = ? WHERE rowid = ?", json.dumps(flat), row)
    query("ALTER TABLE starts RENAME COLUMN settings TO market")


def _add_exits(query: Query) -> None:
    """Schema 3: stops that move, exits by rule, and the source that those need."""
    for column in (
        "stop_now REAL",
        "stop_reason TEXT",
        "rule_stop REAL",
        "rule_reason TEXT",
        "close_reason TEXT",
    ):
        query(f"ALTER TABLE orders ADD COLUMN {column}")
    query("""CREATE TABLE stop_moves (
        signal TEXT NOT NULL REFERENCES signals,
        time INTEGER NOT NULL, stop REAL NOT NULL, reason TEXT NOT NULL
    )""")
    query("CREATE INDEX stop_moves_by_signal ON stop_moves (signal)")
    query("""CREATE TABLE sources (
        model TEXT NOT NULL, name TEXT NOT NULL, path TEXT NOT NULL, source BLOB NOT NULL
    )""")
    query("""CREATE TABLE strategy_values (
        model TEXT NOT NULL, time INTEGER NOT NULL, columns TEXT NOT NULL, PRIMARY KEY (model, time)
    ) WITHOUT ROWID""")


def _add_costs(query: Query) -> None:
    """Schema 4: what `bayes` is told of a signal. The bot fills it in when it rebuilds a model."""
    for column in ("break_even REAL", "cost_r REAL", "overlap INTEGER"):
        query(f"ALTER TABLE signals ADD COLUMN {column} NOT NULL DEFAULT 0")
    query("UPDATE signals SET break_even = threshold")


def _add_copies(query: Query) -> None:
    """Schema 5: a bar has a signal for each entry of an Expert Advisor, whose copy follows it."""
    # A table's own constraint cannot be altered, so its rows are moved out and back in.
    query("PRAGMA defer_foreign_keys = ON")
    query("CREATE TABLE old_signals AS SELECT * FROM signals ORDER BY rowid")
    query("DROP TABLE signals")
    query("""CREATE TABLE signals (
        id TEXT PRIMARY KEY, model TEXT NOT NULL REFERENCES models, symbol TEXT NOT NULL,
        timeframe TEXT NOT NULL, bar_time INTEGER NOT NULL, side INTEGER NOT NULL,
        atr REAL NOT NULL, features TEXT NOT NULL, probability REAL NOT NULL, expected_r REAL,
        threshold REAL NOT NULL, reason TEXT NOT NULL, detail TEXT NOT NULL, plan TEXT NOT NULL,
        pending INTEGER NOT NULL, break_even REAL NOT NULL DEFAULT 0,
        cost_r REAL NOT NULL DEFAULT 0, overlap INTEGER NOT NULL DEFAULT 0,
        program_position INTEGER NOT NULL DEFAULT 0, UNIQUE (model, bar_time, program_position)
    )""")
    query("INSERT INTO signals SELECT *, 0 FROM old_signals ORDER BY rowid")
    query("DROP TABLE old_signals")
    query("CREATE INDEX pending_signals ON signals (model, bar_time) WHERE pending")
    for column in (
        "program_position INTEGER NOT NULL DEFAULT 0",
        "rule_target REAL",
        "rule_lots REAL",
    ):
        query(f"ALTER TABLE orders ADD COLUMN {column}")
    query("DROP INDEX one_order_per_cross")
    query("""CREATE UNIQUE INDEX one_order_per_cross ON orders (symbol, timeframe, bar_time)
        WHERE state != 'failed' AND program_position = 0""")
    query("""CREATE UNIQUE INDEX one_order_per_copy ON orders (account, program_position)
        WHERE state != 'failed' AND program_position != 0""")
    query("""CREATE TABLE program_positions (
        signal TEXT PRIMARY KEY REFERENCES signals, model TEXT NOT NULL, account TEXT NOT NULL,
        position_id INTEGER NOT NULL, time INTEGER NOT NULL, lots REAL NOT NULL,
        price REAL NOT NULL, loosened_stop INTEGER NOT NULL, exit_time INTEGER, profit REAL,
        r REAL, UNIQUE (model, account, position_id)
    )""")
    query(
        "CREATE INDEX open_program_positions ON program_positions (model) WHERE exit_time IS NULL"
    )


STEPS = [_flatten_settings, _add_exits, _add_costs, _add_copies]
SCHEMA_VERSION = 1 + len(STEPS)
