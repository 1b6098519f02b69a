"""The spec file: a broker's terms for the symbol, as JSON beside its bars or ticks."""

import json
import math
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from bot.errors import InputError
from bot.files.storage import decode
from bot.market.account import AccountTerms
from bot.market.symbols import SwapUnit, SymbolSpec, is_currency_pair
from bot.market.tick_spreads import TickSpreads

_MAX_BYTES = 1_000_000
_FIX = "Correct it, or delete it to use assumed terms."
_FOREX_LOT = 100_000
_ANY, _POSITIVE = (-1e12, 1e12), (1e-12, 1e12)
_RANGES = {
    "digits": (0, 10),
    "stops_level": (0, 1e12),
    "triple_swap_day": (0, 7),
    "swap_long": _ANY,
    "swap_short": _ANY,
    "leverage": (0.01, 1e12),
    "stop_out_percent": (0, 1000),
} | dict.fromkeys(
    ("tick_size", "contract_size", "volume_min", "volume_max", "volume_step", "lot_value"),
    _POSITIVE,
)


class SpecFile(NamedTuple):
    spec: SymbolSpec
    lot_value: float
    synthetic: bool = False
    account: AccountTerms | None = None
    tick_spreads: TickSpreads | None = None


def spec_path(data: Path) -> Path:
    """Name the spec file of a bar or tick file.

    >>> spec_path(Path("EURUSD.r_H1.csv")).name
    'EURUSD.r_H1.spec.json'
    """
    return data.with_suffix(".spec.json")


def load_spec(data: Path) -> Any:
    """Return the JSON in the spec file beside a bar or tick file, or None if there is none."""
    if not (path := spec_path(data)).exists():
        return None
    try:
        with path.open("rb") as file:
            return json.loads(decode(file.read(_MAX_BYTES)))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}. {_FIX}") from None


def digits_alone(values: Any, where: str) -> int | None:
    """Return the digits of a spec that gives nothing else. Any other is for `parse_spec`."""
    if not isinstance(values, dict) or list(values) != ["digits"]:
        return None
    if values["digits"] not in range(11):
        raise InputError(f"{where}: digits must be a number from 0 to 10.")
    return int(values["digits"])


def parse_spec(values: Any, where: str) -> SpecFile:
    from pydantic import TypeAdapter, ValidationError

    try:
        spec = TypeAdapter(SymbolSpec).validate_python(values)
        _check(values)
        account = {key: values[key] for key in AccountTerms._fields if key in values}
        terms = TypeAdapter(AccountTerms).validate_python(account) if account else None
        ticks = values.get("tick_spreads")
        spreads = TypeAdapter(TickSpreads).validate_python(ticks) if ticks else None
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{first['loc'][0]}: {first['msg']}" if first["loc"] else "not a JSON object"
    except ValueError as error:
        cause = str(error)
    else:
        lot_value, synthetic = float(values["lot_value"]), bool(values.get("synthetic"))
        return SpecFile(_with_right_swap_unit(spec), lot_value, synthetic, terms, spreads)
    raise InputError(f"{where}: {cause}. {_FIX}")


def _with_right_swap_unit(spec: SymbolSpec) -> SymbolSpec:
    """The base currency of a metal or an index is its profit currency: the rate is plain money."""
    is_pair = is_currency_pair(spec.name) or spec.contract_size == _FOREX_LOT
    if spec.swap_unit is SwapUnit.BASE_CURRENCY and not is_pair:
        return replace(spec, swap_unit=SwapUnit.PROFIT_CURRENCY)
    return spec


def _check(values: dict[str, object]) -> None:
    known = [field.name for field in fields(SymbolSpec)] + ["lot_value", "synthetic"]
    known += [*AccountTerms._fields, "tick_spreads"]
    for key, value in ({"lot_value": None} | values).items():
        if key not in known:
            raise ValueError(f"{key!r} is not one of {', '.join(known)}")
        if key in _RANGES:
            low, high = _RANGES[key]
            if not low <= (value if isinstance(value, int | float) else math.nan) <= high:
                raise ValueError(f"{key} must be a number from {low:g} to {high:g}")
