"""The spec file: a broker's terms for the symbol, as JSON beside its bars or ticks."""

import json
import math
from dataclasses import asdict, fields
from pathlib import Path
from typing import NamedTuple

import webencodings

from bot.errors import InputError
from bot.market.files.storage import write_lines
from bot.market.symbols import SymbolSpec

_MAX_BYTES = 100_000
_ANY, _POSITIVE = (-1e12, 1e12), (1e-12, 1e12)
_RANGES = {
    "digits": (0, 10),
    "stops_level": (0, 1e12),
    "triple_swap_day": (0, 7),
    "swap_long": _ANY,
    "swap_short": _ANY,
} | dict.fromkeys(
    ("tick_size", "contract_size", "volume_min", "volume_max", "volume_step", "lot_value"),
    _POSITIVE,
)


class SpecFile(NamedTuple):
    spec: SymbolSpec
    lot_value: float
    synthetic: bool = False


def spec_path(data: Path) -> Path:
    """Name the spec file of a bar or tick file.

    >>> spec_path(Path("EURUSD.r_H1.csv")).name
    'EURUSD.r_H1.spec.json'
    """
    return data.with_suffix(".spec.json")


def write_spec(data: Path, spec: SymbolSpec, lot_value: float, synthetic: bool) -> None:
    values = asdict(spec) | {"lot_value": lot_value} | ({"synthetic": True} if synthetic else {})
    write_lines(spec_path(data), [json.dumps(values, indent=2)])


def read_spec(data: Path) -> SpecFile | None:
    """Read the spec file beside a bar or tick file, if there is one."""
    path = spec_path(data)
    if not path.exists():
        return None
    from pydantic import TypeAdapter, ValidationError

    try:
        with path.open("rb") as file:
            values = json.loads(webencodings.decode(file.read(_MAX_BYTES), "utf-8")[0])
        spec = TypeAdapter(SymbolSpec).validate_python(values)
        _check(values)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{first['loc'][0]}: {first['msg']}" if first["loc"] else "not a JSON object"
    except (OSError, ValueError, RecursionError) as error:
        cause = str(error)
    else:
        return SpecFile(spec, float(values["lot_value"]), bool(values.get("synthetic")))
    raise InputError(f"{path}: {cause}. Correct the file, or delete it to use assumed terms.")


def _check(values: dict[str, object]) -> None:
    known = [field.name for field in fields(SymbolSpec)] + ["lot_value", "synthetic"]
    for key, value in ({"lot_value": None} | values).items():
        if key not in known:
            raise ValueError(f"{key!r} is not one of {', '.join(known)}")
        if key in _RANGES:
            low, high = _RANGES[key]
            if not low <= (value if isinstance(value, int | float) else math.nan) <= high:
                raise ValueError(f"{key} must be a number from {low:g} to {high:g}")
