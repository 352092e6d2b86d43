"""What a LangChain message or document says, in any of the forms that LangChain takes."""

from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage

from agentleak_adapters.kit.payloads import ALL, SKIP, Spec, all_but

_ROLES = {"user": "human", "assistant": "ai", "developer": "system", "function": "tool", "chat": "ai"} | {
    role: role for role in ("human", "ai", "system", "tool")
}
_MEDIA = ("image", "image_url", "audio", "input_audio", "video", "file", "redacted_thinking")
_BLOCK = all_but(
    *("type", "id", "index", "name", "call_id", "tool_use_id", "tool_call_id", "status", "mime_type"),
    *("signature", "encrypted_content", "cache_control", "extras"),
)
_CALL = {"args": ALL, "function": {"arguments": ALL}}
_EXTRA = {
    **dict.fromkeys(("reasoning_content", "refusal", "parsed"), ALL),
    "reasoning": {"summary": {"text": ALL}},
    "tool_calls": _CALL,
    "function_call": {"arguments": ALL},
}


def _content(value: Any) -> Spec:
    if isinstance(value, list):
        return dict.fromkeys(range(len(value)), _content)
    return SKIP if isinstance(value, dict) and value.get("type") in _MEDIA else _BLOCK


TEXT = {"content": _content}
MESSAGE = TEXT | {
    "artifact": ALL,
    "tool_calls": _CALL,
    "invalid_tool_calls": {"args": ALL, "error": ALL},
    "tool_call_chunks": _CALL,
    "additional_kwargs": _EXTRA,
}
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


def field_of(message: Any, name: str) -> Any:
    return message.get(name) if isinstance(message, dict) else getattr(message, name, None)


def spec_of(value: Any) -> Spec:
    if role_of(value):
        return {1: _content} if isinstance(value, tuple) else MESSAGE
    return _DOCUMENT if isinstance(value, Document) else ALL


def each(value: Any) -> Spec:
    """For a message or document, or lists of them, which may be paired with scores."""
    if isinstance(value, list | tuple) and not role_of(value):
        return dict.fromkeys(range(len(value)), each)
    return SKIP if isinstance(value, float) else spec_of(value)
