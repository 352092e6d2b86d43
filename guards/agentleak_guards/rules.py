"""The `flows` rules of the policy file: their form, and what each one matches."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fnmatch import translate
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from agentleak_runtime.errors import ConfigError, suggestion
from agentleak_runtime.events import CHANNEL_NAMES, MODEL, Channel
from agentleak_runtime.guard import Ruling
from agentleak_runtime.sections import Names, Section

Groups = Mapping[str, tuple[str, ...]]
Matcher = Callable[[str], object]


def channel_named(name: object) -> Channel:
    if not isinstance(name, str) or name not in CHANNEL_NAMES:
        raise ValueError(f"unknown channel {name!r}. {suggestion(name, [c.value for c in Channel])}")
    return CHANNEL_NAMES[name]


def _channels(names: Any) -> list[Channel]:
    return [channel_named(name) for name in (names if isinstance(names, list | tuple) else [names])]


def _either(*keys: str, default: Any = None) -> Any:
    return Field(default=default, validation_alias=AliasChoices(*keys), min_length=1)


class RuleSettings(Section):
    data_type: Names = _either("data_type", "data_types", default=...)
    sender: Names = _either("from", "senders", default=())
    recipient: Names = _either("to", "recipients", default=())
    argument: Names = _either("argument", "arguments", default=())
    origin: Names = _either("origin", "origins", default=())
    purpose: Names = _either("for", "purposes", default=())
    channel: Annotated[tuple[Channel, ...], BeforeValidator(_channels)] = _either(
        "channel", "channels", default=()
    )
    deny: bool | None = None
    allow: bool | None = None
    action: Literal["allow", "redact", "block"] | None = None
    description: str = ""

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        if self.action and (self.deny is not None or self.allow is not None):
            raise ValueError("give either `action` or `deny`/`allow`, not both.")
        if self.deny is not None and self.deny == self.allow:
            raise ValueError("`deny` and `allow` contradict each other. Keep one.")
        return self


class Flow(NamedTuple):
    """All that a decision depends on."""

    data_type: str
    level: int
    declared: bool
    channel: Channel
    sender: str
    recipient: str
    argument: str | None
    origin: str
    origin_channel: Channel | None
    purpose: str | None


@dataclass(frozen=True, slots=True)
class Rule:
    number: int
    denies: bool
    ruling: Ruling
    channels: frozenset[Channel]
    """Those that it names. With none, it covers every channel that is enforced."""
    tests: tuple[tuple[str, Matcher], ...]
    recipient_channels: frozenset[Channel]
    """`to: log` names a channel as well as a recipient."""
    closed_to_logs: bool

    def matches(self, flow: Flow, enforced: bool) -> bool:
        sent_there = flow.channel in self.recipient_channels
        if flow.channel not in self.channels if self.channels else not (enforced or sent_there):
            return False
        # A logger is often named after a tool's module. Allowing the tool must not open its log.
        if flow.channel is Channel.LOG and self.closed_to_logs:
            return False
        return all(
            (part == "recipient" and sent_there) or ((name := getattr(flow, part)) is not None and test(name))
            for part, test in self.tests
        )


def _plain(name: str) -> str:
    """Frameworks rename "Send Email" to "send_email". A rule may use either."""
    return re.sub(r"[\s-]+", "_", name.strip()).casefold()


def matcher(globs: tuple[str, ...]) -> Matcher:
    pattern = re.compile("|".join(translate(_plain(glob)) for glob in globs) or "(?!)")
    return lambda name: pattern.match(_plain(name))


def expand(names: tuple[str, ...], groups: Groups, where: str) -> tuple[str, ...]:
    expanded: list[str] = []
    for name in names:
        group = name.removeprefix("group:")
        if group != name and group not in groups:
            raise ConfigError(f"{where}: unknown group {group!r}. {suggestion(group, groups)}")
        expanded += groups[group] if group != name else [name]
    return tuple(expanded)


def compile_rule(number: int, rule: RuleSettings, groups: Groups, levels: Mapping[str, int]) -> Rule:
    where = f"flows[{number}]"
    for glob in expand(rule.data_type, groups, where):
        if not any(map(matcher((glob,)), levels)):
            raise ConfigError(f"{where}: unknown data type {glob!r}. {suggestion(glob, levels)}")
    parts = ("data_type", "sender", "recipient", "argument", "origin", "purpose")
    globs = {part: expand(getattr(rule, part), groups, where) for part in parts}
    tests = tuple(
        (part, matcher(names)) for part, names in globs.items() if getattr(rule, part) and "*" not in names
    )
    denies = bool(rule.deny) or rule.allow is False
    ruling = (
        Ruling.BLOCK
        if denies or rule.action == "block"
        else Ruling.REDACT
        if rule.action == "redact"
        else Ruling.PASS
    )
    named = frozenset(channel for channel in Channel if channel in globs["recipient"])
    named |= {Channel.MODEL_INPUT} if MODEL in globs["recipient"] else set()
    names_logs = Channel.LOG in (*rule.channel, *named) or "recipient" not in dict(tests)
    return Rule(
        number,
        denies,
        ruling,
        frozenset(rule.channel),
        tests,
        named,
        ruling is Ruling.PASS and not names_logs,
    )


@lru_cache(maxsize=1024)
def allowing_rule(data_type: str, channel: Channel, target: str, argument: str | None) -> str:
    """The narrowest rule that lets this flow pass, as it is written in the policy file."""
    keys = {"data_type": data_type}
    if channel is not Channel.TOOL_CALL:
        keys["channel"] = channel.value
    keys["to"] = target
    if channel is Channel.TOOL_CALL and argument is not None:
        keys["argument"] = argument
    return "{" + ", ".join(f"{key}: {_as_glob(name)}" for key, name in keys.items()) + "}"


def _as_glob(name: str) -> str:
    if re.fullmatch(r"[A-Za-z_]\w*", name) and name.lower() not in (
        "yes",
        "no",
        "on",
        "off",
        "true",
        "false",
        "null",
    ):
        return name
    literal = re.sub(r"[*?\[]", r"[\g<0>]", name)
    # A name that held a sensitive value is shown redacted, and only a wildcard can match it.
    return json.dumps(re.sub(r"\[\[\]REDACTED_\w+\]", "*", literal))
