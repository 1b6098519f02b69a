"""The rules that every section of the settings shares."""

from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)


class KeyMistakeError(ValueError):
    """Settings that do not go together. Its message is whole, and `key` is the one to change."""

    def __init__(self, key: tuple[str, ...], message: str) -> None:
        super().__init__(message)
        self.key = key


def readable(text: str) -> str:
    if "\N{REPLACEMENT CHARACTER}" in text:
        raise ValueError("has a letter that could not be read; save the file as UTF-8")
    if not text.isprintable():
        raise ValueError("has a control character; put a Windows path in 'single quotes'")
    return text


Text = Annotated[str, Field(min_length=1), AfterValidator(readable)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        hide_input_in_errors=True,
    )

    # Keys that mean something for one `kind` only, each with that kind.
    only_for: ClassVar[dict[str, str]] = {}

    @model_validator(mode="before")
    @classmethod
    def _empty_means_defaults(cls, given: Any) -> Any:
        return {} if given is None else given

    @field_validator("*", mode="before")
    @classmethod
    def _fits_its_key(cls, value: Any, info: ValidationInfo) -> Any:
        key = str(info.field_name)
        if isinstance(value, bool) and cls.model_fields[key].annotation is not bool:
            raise ValueError("cannot be true or false")
        if key in cls.only_for and info.data.get("kind") != cls.only_for[key]:
            raise ValueError(f"applies only with 'kind: {cls.only_for[key]}'")
        return value.strip().lower() if key == "kind" and isinstance(value, str) else value

    @model_serializer(mode="wrap")
    def _without_other_kinds(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return self.applicable(dump(self), getattr(self, "kind", None))

    @classmethod
    def applicable(cls, values: dict[str, Any], kind: str | None) -> dict[str, Any]:
        return {key: value for key, value in values.items() if cls.only_for.get(key, kind) == kind}
