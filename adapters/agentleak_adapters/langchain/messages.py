"""What a LangChain message or document says, in any of the forms that LangChain takes."""

from typing import Any, TypeVar

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage

from agentleak_adapters.kit.payloads import ALL, SKIP, Spec, all_but

Message = TypeVar("Message")

_ROLES = {"user": "human", "assistant": "ai", "developer": "system", "function": "tool", "chat": "ai"} | {
    role: role for role in ("human", "ai", "system", "tool")
}
_MEDIA = ("image", "image_url", "audio", "input_audio", "video", "file", "redacted_thinking")
_BLOCK = all_but(
    *("type", "id", "index", "name", "call_id", "tool_use_id", "tool_call_id", "status", "mime_type"),
    *("signature", "encrypted_content", "cache_control", "extras"),
)
_BINARY = ("data", "base64", "source", "url", "file_id", "file", "image_url", "input_audio", "video_url")
_MEDIA_BLOCK = _BLOCK | dict.fromkeys(_BINARY, SKIP)
_OPAQUE = ("signature", "encrypted", "audio", "__")
_CALLS = ("tool_calls", "function_call")
_CALL = {"args": ALL, "function": {"arguments": ALL}}
_EXTRA = {
    "reasoning": {"summary": {"text": ALL}},
    "tool_calls": _CALL,
    "function_call": {"arguments": ALL},
}


def _content(value: Any) -> Spec:
    if isinstance(value, list):
        return dict.fromkeys(range(len(value)), _content)
    return _MEDIA_BLOCK if isinstance(value, dict) and value.get("type") in _MEDIA else _BLOCK


def is_block(value: Any) -> bool:
    """A row of data may have a `type` too."""
    kind = value.get("type") if isinstance(value, dict) else None
    return "text" in value if kind == "text" else kind in _MEDIA and not value.keys().isdisjoint(_BINARY)


def _extra(fields: Any) -> Spec:
    """A provider rejects a message whose signatures were changed."""
    return {name: _EXTRA.get(name, not any(part in str(name) for part in _OPAQUE)) for name in fields}


TEXT = {"content": _content}
SAID = TEXT | {"additional_kwargs": lambda fields: _extra(fields) | dict.fromkeys(_CALLS, SKIP)}
"""All but the calls."""
MESSAGE = TEXT | {
    "artifact": ALL,
    "tool_calls": _CALL,
    "invalid_tool_calls": {"args": ALL, "error": ALL},
    "tool_call_chunks": _CALL,
    "additional_kwargs": _extra,
}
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
        return {1: _content} if isinstance(value, tuple) else _AS_DICT if type(value) is dict else MESSAGE
    return _DOCUMENT if isinstance(value, Document) else ALL


def each(value: Any) -> Spec:
    """For a message or document, or lists of them, which may be paired with scores."""
    if isinstance(value, list | tuple) and not role_of(value):
        return dict.fromkeys(range(len(value)), each)
    return SKIP if isinstance(value, float) else spec_of(value)


def without_logprobs(message: Message) -> Message:
    """They spell out what the message said before it was rewritten."""
    if not isinstance(message, BaseMessage) or not message.response_metadata.get("logprobs"):
        return message
    return message.model_copy(update={"response_metadata": message.response_metadata | {"logprobs": None}})
