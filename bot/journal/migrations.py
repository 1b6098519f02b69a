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


STEPS = [_flatten_settings, _add_exits, _add_costs]
SCHEMA_VERSION = 1 + len(STEPS)
