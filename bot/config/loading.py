"""Read the settings file, and say exactly where it is wrong."""

import difflib
from pathlib import Path
from typing import Any, get_args

import webencodings
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import YAMLError

from bot.config.settings import Settings
from bot.errors import InputError

LARGEST_FILE = 256 * 1024

Location = tuple[int | str, ...]

_MESSAGES = {
    "missing": "is required",
    "model_type": "should be a set of 'key: value' settings",
    "tuple_type": "should be a list, in [brackets] or with '- ' before each item",
    "dict_type": "should be a set of 'key: value' settings",
    "too_short": "should list at least one",
}
_SYNTAX_HINTS = {
    "'\\t'": "indent with spaces, not tabs",
    "escape": "put a Windows path in 'single quotes'",
}


def load_settings(path: Path) -> Settings:
    """Load and check `path`. `home` comes back absolute."""
    document = _parse(path)
    try:
        settings = Settings.model_validate(document, context={"folder": path.parent})
    except ValidationError as invalid:
        # A misspelt key is the cause of the "missing" error that comes with it.
        error = min(invalid.errors(), key=lambda error: error["type"] == "missing")
        line, key = _line_of(document, error["loc"]), _dotted(error["loc"])
        raise InputError(f"{path}, line {line}: {key} {_explain(error)}") from None
    home = (path.parent / Path(settings.home).expanduser()).resolve()
    return settings.model_copy(update={"home": str(home)})


def _parse(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            raw = file.read(LARGEST_FILE + 1)
    except FileNotFoundError:
        raise InputError(
            f"{path}: no such settings file. Write one with 'tradesieve init', or name it with -c."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(raw) > LARGEST_FILE:
        raise InputError(f"{path}: a settings file is at most {LARGEST_FILE // 1024} KiB")
    try:
        text = webencodings.decode(raw, "utf-8")[0]
        return YAML().load(text.replace("\N{NO-BREAK SPACE}", " "))  # as pasted from a web page
    except (YAMLError, ValueError, RecursionError) as error:
        raise InputError(_syntax_message(path, error)) from None


def _syntax_message(path: Path, error: Exception) -> str:
    """Describe a YAML error without quoting the file, which may hold a secret."""
    problem = getattr(error, "problem", None) or "it is not text that YAML allows"
    if isinstance(error, DuplicateKeyError):
        problem = f"{problem.split(' with value')[0]}; keep one"
    elif "alias" in problem:
        problem = "a value that starts with * needs quotes"
    hints = "".join(f"; {hint}" for sign, hint in _SYNTAX_HINTS.items() if sign in problem)
    mark = getattr(error, "problem_mark", None)
    return f"{path}{f', line {mark.line + 1}' if mark else ''}: not valid YAML: {problem}{hints}"


def _line_of(node: Any, location: Location) -> int:
    """Return the line of the deepest part of `location` that the file holds."""
    line = 0
    for part in location:
        if not isinstance(node, CommentedMap | CommentedSeq) or part not in (node.lc.data or {}):
            break
        line, node = node.lc.data[part][0], node[part]
    return line + 1


def _dotted(location: Location) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)
    return "".join(parts).removeprefix(".") or "the file"


def _explain(error: ErrorDetails) -> str:
    if error["type"] not in ("extra_forbidden", "invalid_key"):
        message = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        return _MESSAGES.get(error["type"], message)
    key, allowed = str(error["loc"][-1]), _keys_at(error["loc"][:-1])
    if key == "password":
        return "is not a setting: set the environment variable MT5_PASSWORD instead"
    close = difflib.get_close_matches(key.lower(), allowed, n=1)
    guess = f" (did you mean {close[0]}?)" if close else ""
    return f"is not a setting{guess}. Allowed here: {', '.join(allowed)}"


def _keys_at(location: Location) -> list[str]:
    section: type[BaseModel] = Settings
    for part in location:
        if isinstance(part, str):
            kind: Any = section.model_fields[part].annotation
            section = (get_args(kind) or (kind,))[0]
    return sorted(section.model_fields)
