"""The settings file and the commands with which to act on an audit's advice."""

import io
import os
import re
import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from bot.config.market import Market, Rules
from bot.research.audit.advice import Follow

NO_MAGIC = "FILL_IN"  # no number, so the settings do not load until it is replaced
_ALWAYS = {"signal": ("kind", "magic"), "risk": ("percent", "stop_atr", "max_positions")}


class Followed(NamedTuple):
    market: Market
    symbol: str  # as the broker spells it
    magic: int | None
    training: Sequence[str]  # the arguments of `train`, or none if the history is the account's


def settings_file(markets: Sequence[Followed], follow: Follow, simulated: bool = False) -> str:
    """Write the settings that were audited, leaving out most of those that are the defaults."""
    document: dict[str, Any] = {"terminal": {"simulated": True}} if simulated else {}
    document["markets"] = [_entry(each, follow) for each in markets]
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1000
    yaml.indent(sequence=4, offset=2)
    yaml.dump(document, text)
    return text.getvalue()


def _entry(followed: Followed, follow: Follow) -> dict[str, Any]:
    settings, usual = followed.market.model_dump(mode="json"), Rules().model_dump(mode="json")
    settings["signal"]["magic"] = NO_MAGIC if followed.magic is None else followed.magic
    if follow is Follow.EVERY_TRADE:
        settings["gate"]["threshold"] = 0
    extras = settings["features"]["extra"]
    extras[:] = [extra if "function" in extra else extra["kind"] for extra in extras]
    entry: dict[str, Any] = {"symbol": followed.symbol, "timeframe": settings["timeframe"]}
    for section, defaults in usual.items():
        own = CommentedMap(
            (key, value)
            for key, value in settings[section].items()
            if value != defaults.get(key) or key in _ALWAYS.get(section, ())
        )
        own.fa.set_flow_style()
        entry |= {section: own} if own else {}
    return entry


def commands(markets: Sequence[Followed], follow: Follow, config: str) -> dict[str, list[str]]:
    """List the commands for the dry run, then for the live bot. Each has a model of its own."""
    steps = [*(["train", *each.training] for each in markets if each.training), ["doctor"], ["run"]]
    lines = [" ".join(map(quoted, ["tradesieve", *step, "-c", config])) for step in steps]
    return {
        "dry_run": [f"{line} --dry-run" for line in lines],
        "live": [] if follow is Follow.DRY_RUN else lines,
    }


def quoted(word: str, windows: bool = os.name == "nt") -> str:
    r"""Make one word of a command.

    >>> print(quoted("my EA.html", False), quoted("R&D.html", True), quoted("C:\\a.csv", True))
    'my EA.html' "R&D.html" C:\a.csv
    """
    if not windows or re.search(r'[$`%"]', word):  # PowerShell reads those inside double quotes
        return "'{}'".format(word.replace("'", "''")) if windows else shlex.quote(word)
    return word if re.fullmatch(r"[\w=+:./\\-]+", word) else f'"{word}"'
