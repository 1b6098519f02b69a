"""The settings of the signal and its features, which may name functions in a user's files."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationInfo,
    field_validator,
    model_validator,
)

from bot.config.section import Section
from bot.market.timeframes import Timeframe
from bot.strategy.extras import BUILT_IN, Extra, from_function
from bot.strategy.features import NAMES
from bot.strategy.functions import Code, Function, GivenCode
from bot.strategy.imports import own_modules
from bot.strategy.source import code_digest, plain_text, text_digest

LARGEST_SOURCE = 1024 * 1024

_REFERENCE = re.compile(r"(.+\.py):([^\W\d]\w*)(?:@([0-9a-f]{12}))?", re.IGNORECASE)


def _code(given: Any, info: ValidationInfo) -> Code:
    """Read the file, relative to the context's `folder`, and its own modules, but run none.

    Stored settings come with a digest and no folder, and never need the file. One that cannot be
    read is an error only once it is to be run, so that `status` and `flatten` still work.
    """
    if isinstance(given, Code):
        return given
    if callable(given):
        return GivenCode(given)
    if not (found := _REFERENCE.fullmatch(str(given).strip())) or not found[1].isprintable():
        raise ValueError("should be a file and a function in it, such as my_strategy.py:entries")
    file, name, pinned = found[1].replace("\\", "/"), found[2], found[3] or ""
    if pinned and not info.context:
        return Code(file, name, pinned)
    path = (Path(info.context["folder"] if info.context else "") / file).absolute()
    try:
        with path.open("rb") as opened:
            raw = opened.read(LARGEST_SOURCE + 1)
    except OSError as error:
        problem = f"cannot be read: {error.strerror}. Give its path from the settings file's folder"
        return Code(file, name, pinned, str(path), problem=problem)
    if len(raw) > LARGEST_SOURCE:
        problem = f"is larger than {LARGEST_SOURCE // 1024} KiB. Move its data to another file"
    elif b"\0" in raw:
        problem = "is not text that Python reads. Save it as UTF-8"
    else:
        return _with_modules(file, name, pinned, path, plain_text(raw))
    return Code(file, name, pinned, str(path), problem=problem)


def _with_modules(file: str, name: str, pinned: str, path: Path, source: bytes) -> Code:
    try:
        modules = own_modules(path, source)
    except OSError as error:
        problem = f"needs {error.filename}, which cannot be read: {error.strerror}"
        return Code(file, name, pinned, str(path), problem=problem)
    digest = code_digest(source, {module.name: module.source for module in modules})
    if pinned in ("", digest, text_digest(source)):
        return Code(file, name, digest, str(path), source, modules=modules)
    changed = "or a module that it imports has changed" if modules else "has changed"
    problem = f"{changed} since it was @{pinned}. Restore it, or leave that off its name"
    return Code(file, name, pinned, str(path), problem=problem)


def _written(code: Code | None, info: SerializationInfo) -> Any:
    return repr(code) if code and info.mode_is_json() else code


def _plain(params: dict[str, Any] | None) -> dict[str, Any] | None:
    try:
        return json.loads(json.dumps(params, allow_nan=False, default=np.generic.item)) or None
    except (TypeError, ValueError):
        raise ValueError("should hold numbers, text, true, false or lists; quote a date") from None


CodeField = Annotated[Code | None, PlainValidator(_code), PlainSerializer(_written)]
Params = Annotated[dict[str, Any] | None, AfterValidator(_plain)]
WarmUp = Annotated[int, Field(ge=0, le=20_000)]


def _function(
    code: Code | None, params: dict[str, Any] | None, warm_up: int, is_strategy: bool = False
) -> Function | None:
    if code is None:
        return None
    return Function(code, json.dumps(params or {}, sort_keys=True), warm_up, is_strategy)


def _meaning(function: Function) -> list[Any]:
    """All that decides a function's values. Where its file lies does not."""
    return [function.code.name, function.code.digest, function.params, function.warm_up]


class SignalSettings(Section):
    only_for: ClassVar = {
        **dict.fromkeys(("fast", "slow"), "ema_cross"),
        **dict.fromkeys(("function", "params", "warm_up"), "python"),
        "magic": "expert",
    }

    kind: Literal["ema_cross", "python", "expert"] = "ema_cross"
    fast: int = Field(12, ge=1, le=1000)
    slow: int = Field(26, ge=2, le=1000)
    function: CodeField = None
    params: Params = None
    warm_up: WarmUp = 300
    magic: int | None = Field(None, ge=0, lt=2**64)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.kind == "expert" and self.magic is None:
            raise ValueError("needs the Expert Advisor's magic number, such as 'magic: 1234'")
        if self.fast >= self.slow:
            raise ValueError(f"fast ({self.fast}) should be less than slow ({self.slow})")
        if self.kind == "python" and not self.function:
            raise ValueError("needs a function, such as 'function: my_strategy.py:entries'")
        return self

    @property
    def entries(self) -> Function | None:
        return _function(self.function, self.params, self.warm_up, is_strategy=True)

    @property
    def meaning(self) -> list[Any]:
        if self.kind == "expert":
            return [self.kind, self.magic]
        return [self.kind, *(_meaning(self.entries) if self.entries else (self.fast, self.slow))]


class ExtraSettings(Section):
    """A user's function, or a built-in feature, which may be given by its name alone."""

    only_for: ClassVar = dict.fromkeys(
        ("function", "name", "params", "warm_up", "mirror", "neutral"), "python"
    )

    kind: Literal["python", *BUILT_IN] = "python"  # type: ignore[valid-type]
    function: CodeField = None
    name: str | None = None
    params: Params = None
    warm_up: WarmUp = 300
    mirror: bool = False
    neutral: float = Field(0.0, ge=-1e100, le=1e100)

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        if isinstance(given, str) and given.strip().lower() not in BUILT_IN:
            raise ValueError(
                f"should be one of {', '.join(BUILT_IN)}, "
                "or like {function: my_strategy.py:momentum, mirror: true}"
            )
        return {"kind": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.kind == "python" and not self.function:
            raise ValueError("needs a function, such as 'function: my_strategy.py:momentum'")
        if self.function and "mirror" not in self.model_fields_set:
            raise ValueError(
                "needs 'mirror: true' if what favours a buy counts against a sell, as momentum "
                "does, or else 'mirror: false'"
            )
        if self.function and not re.fullmatch(r"[^\W_]\w{0,39}", self.name or self.function.name):
            raise ValueError("needs a 'name' of up to 40 letters, digits and inner underscores")
        return self

    def extra(self, timeframe: Timeframe) -> Extra:
        if function := _function(self.function, self.params, self.warm_up):
            name = self.name or function.code.name
            return from_function(name, function, self.mirror, self.neutral)
        return BUILT_IN[self.kind](timeframe)


class FeatureSettings(Section):
    align_to_side: bool = True
    drop: tuple[str, ...] = ()
    extra: tuple[ExtraSettings, ...] = ()

    @field_validator("drop")
    @classmethod
    def _among_the_six(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        dropped = {name.lower() for name in names}
        if not dropped <= set(NAMES):
            raise ValueError(f"should list some of {', '.join(NAMES)}")
        return tuple(name for name in NAMES if name in dropped)

    @model_validator(mode="after")
    def _each_named_once(self) -> Self:
        names = [name for name in NAMES if name not in self.drop]
        names += [f.name for extra in self.extras(Timeframe.H1) for f in extra.features]
        if not names:
            raise ValueError("drops all six and has no extra; keep at least one")
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"has {twice[0]} twice; drop one, or give a function another 'name'")
        return self

    def extras(self, timeframe: Timeframe) -> tuple[Extra, ...]:
        return tuple(each.extra(timeframe) for each in self.extra)

    @property
    def meaning(self) -> list[Any]:
        """What the features' names leave unsaid."""
        return [
            [*_meaning(function), each.mirror, each.neutral]
            for each in self.extra
            if (function := _function(each.function, each.params, each.warm_up))
        ]
