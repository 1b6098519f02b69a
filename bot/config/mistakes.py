"""Describe a mistake in the settings file without quoting the file.

One slip can turn a password or a token into a key, a tag or an alias. So a message is built from
line numbers, our own words, and keys that are a setting's name or a slip of the pen away from one.
"""

import difflib
import re
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from bot.config.market import Rules
from bot.config.section import KeyMistakeError
from bot.config.settings import Settings

Location = tuple[int | str, ...]

_SPACE = "put a space after the colon, as in 'key: value'"
_PASSWORD = "set the environment variable MT5_PASSWORD instead"
_MESSAGES = {
    "missing": "is required",
    "model_type": "should be a set of 'key: value' settings, with a space after each colon",
    "dict_type": "should be a set of 'key: value' settings, with a space after each colon",
    "tuple_type": "should be a list, in [brackets] or with '- ' before each item",
    "too_short": "should list at least one",
}
# A part of the parser's complaint, and what to say in its place. The first that fits is used.
_SYNTAX_FIXES = {
    "duplicate key": "a key is given twice; keep one",
    "alias": "a value that starts with * needs 'single quotes'",
    "tag": "a value that starts with ! needs 'single quotes'",
    "'\\t'": "indent with spaces, not tabs",
    "escape": "put a Windows path in 'single quotes'",
    "cannot start any token": "a value that starts with @, % or ` needs 'single quotes'",
    "expected ':'": _SPACE,
    "mapping values": "check the indent, and the space after each colon here and on the line above",
    "quoted scalar": "a quote is not closed",
    "flow": "a comma or a closing bracket is missing, or a value needs 'single quotes'",
    "block": "check the indent: the keys of one section must line up",
    "single document": "remove the line of three dashes",
}


def syntax_mistake(path: Path, error: Exception) -> str:
    complaint = f"{getattr(error, 'context', '')} {getattr(error, 'problem', '')}"
    fixes = (fix for sign, fix in _SYNTAX_FIXES.items() if sign in complaint)
    fix = next(fixes, "put a value with unusual characters in 'single quotes'")
    is_unfinished = fix == _SPACE or "end of stream" in complaint or "<stream end>" in complaint
    mark = getattr(error, "context_mark", None) if is_unfinished else None
    mark = mark or getattr(error, "problem_mark", None)
    return f"{path}{f', line {mark.line + 1}' if mark else ''}: not valid YAML: {fix}"


def setting_mistake(path: Path | None, document: Any, error: ErrorDetails) -> str:
    """Describe a wrong setting. With no `path` they were a mapping, whose keys may be quoted."""
    location = error["loc"]
    line, column = _place_of(document, location) if path else (0, 0)
    known, section = _known_part(location)
    if isinstance(cause := error.get("ctx", {}).get("error"), KeyMistakeError):
        own, what = (*location, *cause.key), str(cause)
        if path:  # the market has the key itself, or else takes it from the top of the file
            line, _ = _place_of(document, own if _holds(document, own) else cause.key)
    elif section and error["type"] in ("extra_forbidden", "invalid_key"):
        what = _unknown_key(known, str(location[-1]), sorted(section.model_fields), column)
    else:
        message = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        what = f"{_dotted(known)} {_MESSAGES.get(error['type'], message)}"
    return f"{path}, line {line}: {what}" if path else f"settings: {what}"


def _unknown_key(section: Location, key: str, allowed: list[str], column: int) -> str:
    where = f"{_dotted(section)}, at column {column},"
    if key.lower().startswith("password"):
        return f"{_dotted((*section, 'password'))} is not a setting: {_PASSWORD}"
    if ":" in key and (name := key.partition(":")[0]) in allowed:
        return f"{_dotted((*section, name))} has no value: {_SPACE}"
    homes = [name for name, rules in Rules() if name in allowed and key in type(rules).model_fields]
    if homes:
        return f"{_dotted((*section, key))} is not a setting: put it under {' or '.join(homes)}"
    close = difflib.get_close_matches(key.lower(), allowed, n=1)
    guess = f" (did you mean {close[0]}?)" if close else ""
    if not column or (close and _is_slip_for(key, close[0])):
        what = f"{_dotted((*section, key))} is not a setting"
    else:
        what = f"{where} has a key that is not a setting"
    return f"{what}{guess}. Allowed here: {', '.join(allowed)}"


def _is_slip_for(key: str, name: str) -> bool:
    """Say whether `key` is `name` but for two letters at most, and so holds no secret.

    >>> _is_slip_for("percnt", "percent"), _is_slip_for("serverxyz", "server")
    (True, False)
    """
    blocks = difflib.SequenceMatcher(None, key.lower(), name).get_matching_blocks()
    return bool(re.fullmatch(r"[\w-]+", key)) and len(key) - sum(b.size for b in blocks) <= 2


def _known_part(location: Location) -> tuple[Location, type[BaseModel] | None]:
    """Return as much of `location` as is made of settings' names, and the section it leads to."""
    kind: Any = Settings
    known: list[int | str] = []
    for part in location:
        if isinstance(part, int) and get_args(kind)[1:] == (...,):
            kind = get_args(kind)[0]
        elif part in getattr(kind, "model_fields", ()):
            kind = kind.model_fields[part].annotation
            kind = get_args(kind)[0] if get_args(kind)[1:] == (type(None),) else kind
        else:
            break
        known.append(part)
    return tuple(known), kind if hasattr(kind, "model_fields") else None


def _place_of(node: Any, location: Location) -> tuple[int, int]:
    """Return the line and column of the deepest part of `location` that the file holds."""
    line = column = 0
    for part in location:
        if not isinstance(node, CommentedMap | CommentedSeq) or part not in (node.lc.data or {}):
            break
        (line, column, *_), node = node.lc.data[part], node[part]
    return line + 1, column + 1


def _holds(node: Any, location: Location) -> bool:
    try:
        reduce(getitem, location, node)
    except (LookupError, TypeError):
        return False
    return True


def _dotted(location: Location) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)
    return "".join(parts).removeprefix(".") or "the file"
