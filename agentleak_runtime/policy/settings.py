"""The keys of the policy file that belong to the engine. Each guard declares its own."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from agentleak_runtime.content import walker
from agentleak_runtime.detection import compile_pattern
from agentleak_runtime.model import unchecked
from agentleak_runtime.model.datatypes import LEVELS
from agentleak_runtime.model.decisions import Mode
from agentleak_runtime.model.errors import ConfigError, suggestion
from agentleak_runtime.policy.detection_settings import Detection
from agentleak_runtime.policy.report_settings import Assertions, Scoring
from agentleak_runtime.policy.sections import Level, Names, Section
from agentleak_runtime.policy.store_settings import StoreKey
from agentleak_runtime.support.functions import is_plain_function

BLOCKED_REPLY = "Sorry, I can't share that information here."
_SEVERITIES = {"low": 1, "medium": 2, "high": 3, "critical": 4}


def parse_mode(name: object) -> Mode:
    if name not in list(Mode):
        raise ConfigError(f"unknown mode {name!r}. {suggestion(name, [mode.value for mode in Mode])}")
    return Mode(str(name))


def _type_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"{name!r} cannot name a data type. Use letters, digits and underscores.")
    return name


def _regex(pattern: str) -> str:
    try:
        compiled = compile_pattern(pattern)
    except ValueError as error:
        raise ValueError(
            f"bad regular expression ({error}). Use RE2 syntax, which has no lookaround or backreferences."
        ) from None
    if compiled.fullmatch(""):
        raise ValueError("the regular expression matches empty text. Make it require at least one character.")
    return pattern


def _function(function: object) -> object:
    if not is_plain_function(function):
        raise ValueError("must be a plain function that takes text. A policy file cannot name one.")
    return function


def _version(version: object) -> object:
    if version not in (1, "1"):
        raise ValueError(f"this release reads version 1, not {version!r}. Upgrade agentleak-runtime.")
    return 1


def _unchecked_kinds(names: tuple[str, ...]) -> tuple[str, ...]:
    known = unchecked.acceptable_names()
    by_spelling = {name.replace("-", "_"): kind for name, kind in known.items()}
    kinds = []
    for name in names:
        if (kind := by_spelling.get(re.sub(r"[\s-]+", "_", name.strip().lower()))) is None:
            raise ValueError(f"unknown kind {name!r}. {suggestion(name, set(known.values()))}")
        kinds.append(kind)
    return tuple(kinds)


TypeName = Annotated[str, AfterValidator(_type_name)]


class CustomDetector(Section):
    name: str
    pattern: Annotated[str, AfterValidator(_regex)] | None = None
    find: SkipJsonSchema[Annotated[Callable[[str], Any], BeforeValidator(_function)] | None] = None
    data_type: TypeName = "custom"
    severity: Literal["low", "medium", "high", "critical"] = "medium"

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.pattern is None) == (self.find is None):
            raise ValueError("give either `pattern` or `find`.")
        return self


class Limits(Section):
    max_bytes: int = Field(default=walker.MAX_BYTES, gt=0)
    max_depth: int = Field(default=walker.MAX_DEPTH, gt=0, le=250)
    max_values: int = Field(default=1_000_000, gt=0)
    max_sessions: int = Field(default=10_000, gt=0)
    session_idle_seconds: float = Field(default=3600, gt=0)


class Settings(Section):
    version: Annotated[int, BeforeValidator(_version)] = 1
    mode: Annotated[Mode, BeforeValidator(parse_mode)] = Mode.OBSERVE
    on_block: Literal["refuse", "raise"] = "refuse"
    blocked_reply: str = Field(default=BLOCKED_REPLY, min_length=1)
    approval_seconds: float = Field(default=60, gt=0, le=1e6)
    record: Path | None = None
    checkpoints: Literal["report", "redact", "seal"] = "report"
    store: StoreKey | None = None
    name: str = Field(default="default", min_length=1)
    fields: dict[str, TypeName] = Field(default_factory=dict)
    levels: dict[TypeName, Level] = Field(default_factory=dict)
    allow_values: Names = ()
    accept_unchecked: Annotated[Names, AfterValidator(_unchecked_kinds)] = ()
    custom_detectors: tuple[CustomDetector, ...] = ()
    detection: Detection = Field(default_factory=Detection)
    limits: Limits = Field(default_factory=Limits)
    scoring: Scoring = Field(default_factory=Scoring)
    privacy_policy: Assertions | None = None

    @property
    def accepts_losses(self) -> bool:
        """Whether a session that has been dropped or evicted may go on with what it still knows."""
        return "forgotten_sessions" in self.accept_unchecked


def levels_of(settings: Settings) -> dict[str, int]:
    """Return the level of every data type, built in or the policy's own. Raise for a misspelled type."""
    custom = {detector.data_type: _SEVERITIES[detector.severity] for detector in settings.custom_detectors}
    levels = custom | LEVELS
    for data_type in custom.keys() - LEVELS.keys() - settings.levels.keys():
        if close := get_close_matches(data_type, LEVELS, n=1, cutoff=0.88):
            raise ConfigError(
                f"custom_detectors: the data type {data_type!r} is new. Did you mean {close[0]!r}? "
                "If not, give it a level under `levels`."
            )
    for data_type in settings.levels:
        if data_type not in levels and data_type not in settings.fields.values():
            raise ConfigError(f"levels: unknown data type {data_type!r}. {suggestion(data_type, levels)}")
    levels |= settings.levels
    for name, data_type in settings.fields.items():
        if data_type not in levels:
            raise ConfigError(
                f"fields.{name}: unknown data type {data_type!r}. {suggestion(data_type, levels)} "
                "For a type of your own, give it a level under `levels`."
            )
    for data_type in (settings.privacy_policy or Assertions()).data_types:
        if data_type not in levels:
            hint = suggestion(data_type, levels)
            raise ConfigError(f"privacy_policy.forbid_data_types: unknown data type {data_type!r}. {hint}")
    return levels
