"""Read the settings file, and say exactly where it is wrong."""

import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import webencodings
from pydantic import ValidationError
from ruamel.yaml import YAML

from bot.config.mistakes import setting_mistake, syntax_mistake
from bot.config.settings import Settings
from bot.config.strategy import SignalSettings
from bot.errors import InputError

LARGEST_FILE = 256 * 1024
_CONSEQUENCES = {"missing": 1, "too_short": 2}
_ANY_MARKET = {"symbol": "EURUSD", "timeframe": "H1"}


def load_settings(
    given: str | PathLike[str] | Mapping[str, Any] | None, strategy: Any = None
) -> Settings:
    """Check a settings file, or the same settings as a mapping, which need not list `markets`.

    None gives the defaults. `strategy` takes the place of the signal's function in every market.
    `home` comes back absolute.
    """
    if isinstance(given, str | PathLike):
        path, folder, document = Path(given), Path(given).parent, _parse(Path(given))
    elif isinstance(given, Mapping | None):
        path, folder, document = None, Path(), _copied({"markets": [_ANY_MARKET], **(given or {})})
    else:
        raise InputError(f"Give settings as a path or a mapping, not {type(given).__name__}.")
    if strategy is not None and isinstance(document, dict):
        markets = document.get("markets")
        for rules in (document, *(markets if isinstance(markets, list) else ())):
            _use_strategy(rules, strategy)
    try:
        settings = Settings.model_validate(document, context={"folder": folder})
    except ValidationError as invalid:
        # A misspelt key is why a key is missing, and a refused market why there are too few.
        error = min(invalid.errors(), key=lambda error: _CONSEQUENCES.get(error["type"], 0))
        raise InputError(setting_mistake(path, document, error)) from None
    home = (folder / Path(settings.home).expanduser()).resolve()
    return settings.model_copy(update={"home": str(home)})


def _copied(value: Any) -> Any:
    """Copy settings into the dicts and lists that a file would have given."""
    if isinstance(value, Mapping):
        return {key: _copied(each) for key, each in value.items()}
    return list(map(_copied, value)) if isinstance(value, list | tuple) else value


def _use_strategy(rules: Any, strategy: Any) -> None:
    if isinstance(rules, dict) and isinstance(signal := rules.get("signal") or {}, dict):
        kept = SignalSettings.applicable(signal, "python")
        rules["signal"] = kept | {"kind": "python", "function": strategy}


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
        with warnings.catch_warnings(action="ignore"):  # they quote the file
            return YAML().load(text.replace("\N{NO-BREAK SPACE}", " "))  # pasted from a web page
    except Exception as error:  # an odd tag or key raises almost anything, with its text
        raise InputError(syntax_mistake(path, error)) from None
