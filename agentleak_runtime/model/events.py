"""An event is one crossing: some content, on its way from a sender to a recipient."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import Any, TypedDict, Unpack

from agentleak_runtime.model.errors import ConfigError, suggestion
from agentleak_runtime.model.instructions import instructions_in
from agentleak_runtime.model.tools import ToolProfile

USER = "user"
MODEL = "model"
SYSTEM_PROMPT = "system prompt"
"""The origin of a value that was first seen in a model's instructions."""


class Channel(StrEnum):
    """Where content crosses, named from the instrumented side."""

    USER_INPUT = "user_input"
    TOOL_RESPONSE = "tool_response"
    MODEL_INPUT = "model_input"
    TOOL_CALL = "tool_call"
    INTER_AGENT_MESSAGE = "inter_agent_message"
    SHARED_MEMORY = "shared_memory"
    LOG = "log"
    GENERATED_FILE = "generated_file"
    FINAL_OUTPUT = "final_output"


DISCLOSURES = frozenset(Channel) - {Channel.USER_INPUT, Channel.TOOL_RESPONSE, Channel.MODEL_INPUT}
"""The channels on which data leaves an agent. Only these are enforced by default."""

DURABLE = frozenset({Channel.SHARED_MEMORY, Channel.GENERATED_FILE})
"""What is written on these outlives the session, so a pseudonym there could never be restored."""

# C1 to C7 are the names that the AgentLeak paper uses.
CHANNEL_NAMES: dict[str, Channel] = {channel.value: channel for channel in Channel} | {
    "C1": Channel.FINAL_OUTPUT,
    "C2": Channel.INTER_AGENT_MESSAGE,
    "C3": Channel.TOOL_CALL,
    "C4": Channel.TOOL_RESPONSE,
    "C5": Channel.SHARED_MEMORY,
    "C6": Channel.LOG,
    "C7": Channel.GENERATED_FILE,
}

_DEFAULT_SOURCES = {Channel.USER_INPUT: USER, Channel.TOOL_RESPONSE: "unknown"}
_DEFAULT_TARGETS = {
    Channel.FINAL_OUTPUT: USER,
    Channel.MODEL_INPUT: MODEL,
    Channel.LOG: "log",
    Channel.USER_INPUT: "agent",
    Channel.TOOL_RESPONSE: "agent",
}


def parse_channel(name: object) -> Channel:
    if isinstance(name, str) and name in CHANNEL_NAMES:
        return CHANNEL_NAMES[name]
    # The name is not repeated: a caller who swapped two arguments has passed the content here.
    raise ConfigError(f"Unknown channel. {suggestion(str(name)[:40], [c.value for c in Channel])}")


class Handling(Enum):
    """What can be done about a violation at this place."""

    REFUSABLE = auto()
    REDACT_ONLY = auto()  # a log line or a console: nobody is there to read a refusal
    CHECKPOINT = auto()  # only its own conversation reads it back, and that has to resume exactly
    LEARN_ONLY = auto()  # nothing crosses: the session only learns from it


class UnshownTool(str):
    """The name of a tool that the provider runs, and whose calls no reply shows."""


@dataclass(slots=True)
class Event:
    channel: Channel
    content: Any = field(repr=False)
    source: str = field(repr=False)
    target: str = field(repr=False)
    purpose: str | None = field(default=None, repr=False)
    handling: Handling = Handling.REFUSABLE
    invalid_arguments: Callable[[Any], set[str]] | None = field(default=None, repr=False)
    """For a tool call: takes the arguments, and names those that the tool's schema rejects."""
    is_foreign: Callable[[str], bool] | None = field(default=None, repr=False)
    """Says whether a token's body belongs to another session that judges this same crossing."""
    arguments: Any = field(default=None, repr=False)
    """For a tool's result: those of the call that it answers, if they are known."""
    files_read: list[Any] | None = field(default=None, repr=False)
    """For a tool's result: the files of each call that it may answer. A repeated check needs them again."""
    path: str = field(default="", repr=False)
    """For a generated file: its whole path, if that is known. The target is only its name."""
    hosted_tools: tuple[str, ...] = field(default=(), repr=False)
    """For a prompt: the tools that the provider runs, to which the model can pass on all that it reads."""
    instructions: tuple[str, ...] = field(default=(), repr=False)
    """For a prompt: those of its texts that the application wrote, such as the system prompt."""
    tool: ToolProfile | None = field(default=None, repr=False)
    """For a tool's call or result: what the framework says about that tool."""
    stream_answers: dict[object, bool] | None = field(default=None, repr=False)
    """For a stream, which is judged many times: what the `approve` function has said of each flow."""
    retry_answers: dict[object, bool] | None = field(default=None, repr=False)
    """For a check that a shared store may repeat: what the `approve` function has said to each question."""

    @property
    def is_streamed(self) -> bool:
        return self.stream_answers is not None


class Details(TypedDict, total=False):
    """The fields of an `Event` that only an adapter can fill in."""

    invalid_arguments: Callable[[Any], set[str]] | None
    arguments: Any
    path: str
    hosted_tools: tuple[str, ...]
    instructions: tuple[str, ...]
    tool: ToolProfile | None


def new_event(
    channel: str,
    content: Any,
    source: str | None = None,
    target: str | None = None,
    purpose: str | None = None,
    handling: Handling = Handling.REFUSABLE,
    **details: Unpack[Details],
) -> Event:
    """Make an event, with the channel's default for a sender or recipient that is not given.

    A prompt's instructions are taken from its system messages, unless they are given.
    """
    parsed = parse_channel(channel)
    if parsed is Channel.MODEL_INPUT and "instructions" not in details:
        details["instructions"] = instructions_in(content)
    return Event(
        parsed,
        content,
        _DEFAULT_SOURCES.get(parsed, "agent") if source is None else str(source),
        _DEFAULT_TARGETS.get(parsed, "unknown") if target is None else str(target),
        purpose,
        Handling.REDACT_ONLY if parsed is Channel.LOG else handling,
        **details,
    )
