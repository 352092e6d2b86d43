"""The base of every part of the policy file: unknown keys are errors, and errors are readable."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from agentleak_runtime.errors import ConfigError, suggestion


def _level(value: Any) -> Any:
    return int(value[1]) if value in ("L1", "L2", "L3", "L4") else value


def _names(value: Any) -> Any:
    if value is None:
        raise ValueError("is empty. Give a name or a list of names, or remove the key.")
    return [value] if isinstance(value, str) else value


Level = Annotated[int, Field(ge=1, le=4, strict=True), BeforeValidator(_level)]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
"""One name, or a list of them."""


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    @classmethod
    def accepted_keys(cls) -> set[str]:
        return {
            str(key)
            for name, field in cls.model_fields.items()
            for key in getattr(field.validation_alias, "choices", [name])
        }

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            raise ValueError(f"expected keys and values ({', '.join(cls.model_fields)})")
        for key in data.keys() - cls.accepted_keys():
            raise ValueError(f"unknown key {key!r}. {suggestion(key, cls.accepted_keys())}")
        return data


SectionType = TypeVar("SectionType", bound=Section)


def parse(section: type[SectionType], data: Mapping[str, Any]) -> SectionType:
    try:
        return section.model_validate(data)
    except ValidationError as invalid:
        error = invalid.errors(include_input=False)[0]
        where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error["loc"])
        cause = error["msg"].removeprefix("Value error, ").replace("tuple", "list")
        if error["type"] == "too_short":
            cause = "is an empty list, which would match nothing. Give at least 1 name, or remove the key."
        raise ConfigError(f"{where.lstrip('.')}: {cause}" if where else cause) from None
