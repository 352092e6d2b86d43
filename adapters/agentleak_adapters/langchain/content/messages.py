"""What a LangChain message or document says, in any of the forms that LangChain takes."""

from collections.abc import Iterable
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage

from agentleak_adapters.kit.instructions import instructions_of
from agentleak_adapters.kit.payloads import ALL, AUDIO, SKIP, Spec, all_but
from agentleak_adapters.langchain.content.blocks import Kind, content_spec, kind_of

_ROLES = {"user": "human", "assistant": "ai", "developer": "system", "function": "tool", "chat": "ai"} | {
    role: role for role in ("human", "ai", "system", "tool")
}
_content = content_spec(*Kind)
_OPAQUE = ("signature", "encrypted", "__")
_CALL = {"args": ALL, "function": {"arguments": ALL}}
# What providers keep in `additional_kwargs`.
_EXTRA_CALLS = {"tool_calls": _CALL, "function_call": {"arguments": ALL}}
_EXTRA_ASIDES = {"reasoning": {"summary": {"text": ALL}}, "reasoning_content": ALL, "tool_outputs": _content}
_EXTRA: dict[str, Spec] = {**_EXTRA_CALLS, **_EXTRA_ASIDES, "audio": AUDIO}
QUOTING_METADATA = {"grounding_metadata": ALL, "trace": ALL}
"""In `response_metadata`, Gemini's searches and Bedrock's guardrails quote the conversation."""


def _extra_without(*skipped: str) -> Spec:
    """A provider rejects a message whose signatures were changed."""

    def spec(fields: Any) -> Spec:
        read = {name: _EXTRA.get(name, not any(part in str(name) for part in _OPAQUE)) for name in fields}
        return read | dict.fromkeys(skipped, SKIP)

    return spec


TEXT = {"content": _content}
SAID = TEXT | {"additional_kwargs": _extra_without(*_EXTRA_CALLS), "response_metadata": QUOTING_METADATA}
"""All but the calls."""
MESSAGE = SAID | {
    "artifact": ALL,
    "tool_calls": _CALL,
    "invalid_tool_calls": {"args": ALL, "error": ALL},
    "tool_call_chunks": _CALL,
    "additional_kwargs": _extra_without(),
}

# A model's reply on its way out is judged in these parts.
ASIDES = {
    "content": content_spec(Kind.ASIDE),
    "invalid_tool_calls": MESSAGE["invalid_tool_calls"],
    "additional_kwargs": _EXTRA_ASIDES,
}
HOSTED_CALLS = {"content": content_spec(Kind.HOSTED_CALL), "response_metadata": QUOTING_METADATA}
ALL_CALLS = HOSTED_CALLS | {
    "content": content_spec(Kind.HOSTED_CALL, Kind.CALL),
    "tool_calls": _CALL,
    "tool_call_chunks": _CALL,
    "additional_kwargs": _EXTRA_CALLS,
}
ANSWER = dict.fromkeys([*ASIDES, *ALL_CALLS], SKIP) | {
    "content": content_spec(Kind.TEXT),
    "additional_kwargs": _extra_without(*_EXTRA_CALLS, *_EXTRA_ASIDES),
}
"""To lay over the reply's whole spec."""

_AS_DICT = (
    all_but("role", "type", "id", "name", "tool_call_id", "response_metadata", "usage_metadata") | MESSAGE
)
_DOCUMENT = {"page_content": ALL, "metadata": ALL}


def role_of(value: Any) -> str | None:
    """`human`, `ai`, `system` or `tool`. None for what is no message."""
    if isinstance(value, BaseMessage):
        role = getattr(value, "role", None) or value.type.removesuffix("MessageChunk").lower()
        return _ROLES.get(role, "ai")
    if type(value) is dict and "content" in value:
        role = value.get("role") or value.get("type")
    else:
        role = value[0] if type(value) is tuple and len(value) == 2 else None
    return _ROLES.get(role) if isinstance(role, str) else None


def spec_of(value: Any) -> Spec:
    if role_of(value):
        if isinstance(value, tuple):
            return {1: _content}
        return _AS_DICT if type(value) is dict else MESSAGE
    return _DOCUMENT if isinstance(value, Document) else ALL


def each(value: Any) -> Spec:
    """For a message or document, or lists of them, which may be paired with scores."""
    if isinstance(value, list | tuple) and not role_of(value):
        return dict.fromkeys(range(len(value)), each)
    return SKIP if isinstance(value, float) else spec_of(value)


def instructions_in(prompts: Iterable[Any]) -> tuple[str, ...]:
    """Return the texts of the system messages. Each prompt is a list of messages, or a text."""
    messages = (message for prompt in prompts if isinstance(prompt, list) for message in prompt)
    return instructions_of((message for message in messages if role_of(message) == "system"), spec_of)


def is_tool_call(value: Any) -> bool:
    return type(value) is dict and value.get("type") == "tool_call" and "args" in value


def without_calls(message: AIMessage) -> AIMessage:
    """Providers keep copies of a call. They make them again from `tool_calls`."""
    content = message.content
    if isinstance(content, list):
        content = [block for block in content if kind_of(block) is not Kind.CALL]
    extra = {name: value for name, value in message.additional_kwargs.items() if name not in _EXTRA_CALLS}
    return message.model_copy(update={"content": content, "additional_kwargs": extra})
