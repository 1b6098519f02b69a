"""The steps that bring an older journal to the form of `schema.sql`.

A step is given the function that runs SQL, and uses no other part of the program, as that moves
on. None may change the `requests` table, through which a newer command reaches an older bot.
"""

from collections.abc import Callable
from typing import Any

Query = Callable[..., list[Any]]

STEPS: list[Callable[[Query], None]] = []  # the first leads from schema 1 to 2
SCHEMA_VERSION = 1 + len(STEPS)
