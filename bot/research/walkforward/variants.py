"""The settings that a study tries, and the YAML that says which they were."""

import io
from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError

from bot.config.market import Market, Rules
from bot.config.mistakes import setting_mistake
from bot.errors import InputError

MOST_VARIANTS = 1000


def variants(
    market: Market, varied: Iterable[str] | Mapping[str, Iterable[Any]], folder: Path = Path()
) -> list[tuple[str, Market]]:
    """Return every combination of `section.key=a,b,...` values, each with a name.

    They may also be given as a mapping from `section.key` to values. A function's file is
    looked for from `folder`.

    >>> [name for name, _ in variants(Market(symbol="X", timeframe="H1"), ["gate.margin=0,0.02"])]
    ['gate.margin=0', 'gate.margin=0.02']
    """
    choices: dict[tuple[str, str], list[Any]] = {}
    count, varied = 1, [varied] if isinstance(varied, str) else varied
    for name, given in varied.items() if isinstance(varied, Mapping) else map(_parse, varied):
        section, _, key = str(name).strip().partition(".")
        values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
        if not values or not key or section not in Rules.model_fields:
            like = (
                "{'gate.margin': [0, 0.02]}"
                if isinstance(varied, Mapping)
                else "gate.margin=0,0.02"
            )
            sections = ", ".join(Rules.model_fields)
            raise InputError(f"--vary {name}: write it like {like}, with a key of {sections}.")
        if (section, key) in choices:
            raise InputError(f"--vary names {section}.{key} twice. List its values in one.")
        choices[section, key], count = values, count * len(values)
    if count > MOST_VARIANTS:
        raise InputError(f"--vary gives {count:,} combinations; the limit is {MOST_VARIANTS:,}.")
    return [
        _changed(market, dict(zip(choices, v, strict=True)), folder)
        for v in product(*choices.values())
    ]


def _parse(text: str) -> tuple[str, Any]:
    name, _, listed = text.partition("=")
    try:
        return name, YAML(typ="safe", pure=True).load(f"[{listed}]")
    except (YAMLError, ValueError):
        return name, None


def _changed(
    market: Market, changes: dict[tuple[str, str], Any], folder: Path
) -> tuple[str, Market]:
    name = " ".join(f"{section}.{key}={value}" for (section, key), value in changes.items())
    settings = market.model_dump()
    for (section, key), value in changes.items():
        if key == "kind":
            settings[section] = getattr(market, section).applicable(settings[section], value)
    for (section, key), value in changes.items():
        if (section, key[:7]) == ("signal", "params."):
            settings[section]["params"] = (settings[section].get("params") or {}) | {key[7:]: value}
        elif (section, key[:5]) == ("risk", "news."):
            settings[section]["news"] = (settings[section]["news"] or {}) | {key[5:]: value}
        else:
            settings[section][key] = value
    try:
        return name, Market.model_validate(settings, context={"folder": folder})
    except ValidationError as invalid:
        mistake = setting_mistake(None, settings, invalid.errors()[0]).removeprefix("settings: ")
        raise InputError(f"--vary {name}: {mistake}.") from None


def as_yaml(market: Market, only: Any = None) -> str:
    """Write a settings file that gives exactly this market, or `only` some of its keys."""
    settings = market.model_dump(mode="json", include=only)
    extras = settings["features"]["extra"]
    extras[:] = [extra if "function" in extra else extra["kind"] for extra in extras]
    entry = {"symbol": settings.pop("symbol"), "timeframe": settings.pop("timeframe")}
    for section, values in settings.items():
        entry[section] = CommentedMap(values)
        entry[section].fa.set_flow_style()
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1000
    yaml.indent(sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda writer, _: writer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    yaml.dump({"markets": [entry]}, text)
    return text.getvalue()
