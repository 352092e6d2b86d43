"""What Pydantic AI's messages and events say."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any

from pydantic_ai import messages

from agentleak_adapters.kit.outlets import Outlet
from agentleak_adapters.kit.payloads import (
    ALL,
    SKIP,
    Payloads,
    Spec,
    attachment_spec,
    field_of,
    media_of,
    with_fields,
)
from agentleak_adapters.kit.prompts import SYSTEM, Dialect
from agentleak_adapters.kit.providers.messages import message_spec
from agentleak_adapters.kit.starts import cleaned
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.model.events import USER

# The results of these tools go back to the provider with ciphertext in them, which could be taken for a key.
_WITH_CIPHERTEXT = ("web_search", "code_execution", "advisor")
_SPEAKERS = {"user-prompt": USER, "system-prompt": SYSTEM}
_CAPABILITY_BOOKKEEPING = {each.name for each in fields(messages.CapabilityPart)}


def content_of(value: Any) -> Spec:
    """Data is taken whole. Of the framework's own objects, the text is read and media is counted."""
    if isinstance(value, list | tuple) and any(content_of(item) is not ALL for item in value):
        return dict.fromkeys(range(len(value)), content_of)
    if not type(value).__module__.startswith("pydantic_ai."):
        return ALL
    if isinstance(value, messages.FileUrl):
        return media_of(value.kind.removesuffix("-url"))
    if isinstance(value, messages.UploadedFile):
        return media_of(value.media_type)
    if hasattr(value, "data"):
        return attachment_spec(value.media_type)
    return dict.fromkeys(("content", "return_value"), content_of)


def part_of(part: Any) -> Spec:
    """The spec of a message's part, or of a list of them."""
    if isinstance(part, list | tuple):
        return dict.fromkeys(range(len(part)), part_of)
    if isinstance(part, messages.NativeToolReturnPart) and part.tool_name in _WITH_CIPHERTEXT:
        return {"content": message_spec}
    if isinstance(part, messages.CapabilityPart):
        own_fields = {each.name for each in fields(part)} - _CAPABILITY_BOOKKEEPING
        return dict.fromkeys(sorted(own_fields), content_of)
    return _PART


def is_signed(part: Any) -> bool:
    """The provider rejects such thinking if its text has changed."""
    return isinstance(part, messages.ThinkingPart) and bool(part.signature)


def _parts_in_a_prompt(parts: Sequence[Any]) -> Spec:
    """Signed thinking goes back unchanged, to the provider that wrote it."""
    return {position: SKIP if is_signed(part) else part_of for position, part in enumerate(parts)}


def _sources(parts: Sequence[Any]) -> Iterator[str | None]:
    for part in parts:
        if part.part_kind.endswith("tool-return"):
            yield part.tool_name
        else:
            yield _SPEAKERS.get(part.part_kind)


def instructions_among(history: Sequence[Any]) -> Iterator[Any]:
    """Yield each request's instructions and system prompts."""
    for message in history:
        yield field_of(message, "instructions")
        yield from (part for part in message.parts if part.part_kind == "system-prompt")


_PART = {
    **dict.fromkeys(("content", "audio"), content_of),
    **dict.fromkeys(("args", "transcript"), ALL),
    "provider_details": {"raw_content": ALL},
}
MESSAGE = {"parts": part_of, "instructions": ALL, "content": ALL}
PROMPT = MESSAGE | {"parts": _parts_in_a_prompt}
_CALLS = {"calls": part_of, "approvals": part_of}
_EVENT = {
    "part": part_of,
    "content": content_of,
    "requests": _CALLS,
    "messages": MESSAGE,
    "response": MESSAGE,
}
PARTS = Dialect(part_of, _sources)


def learn_from_native_result(run: Run, part: Any) -> None:
    if isinstance(part, messages.NativeToolReturnPart):
        run.learn(Payloads(part, part_of).content, native_name(part))


def native_name(part: Any) -> str:
    """Rules know a remote MCP server's tools by the server's id."""
    return str(part.tool_name.removeprefix("mcp_server:"))


def read_event(outlet: Outlet, event: Any) -> list[Any]:
    part, delta, key = (field_of(event, name) for name in ("part", "delta", "index"))
    learn_from_native_result(outlet.run, part)  # before the text that may repeat it
    if isinstance(event, messages.PartEndEvent):
        return [*outlet.end(key), cleaned(outlet.run, event, _EVENT)]
    if isinstance(event, messages.PartStartEvent) and (
        kind := _DELTAS.get(part.part_kind.removeprefix("builtin-"))
    ):
        whole, name, make = kind
        if isinstance(text := getattr(part, whole), str):  # its first tokens are held like any others

            def saying(text: str) -> Any:
                return messages.PartDeltaEvent(index=key, delta=make(**{name: text}))

            start = with_fields(event, {"part": with_fields(part, {whole: ""})})
            return [
                *outlet.end(key),
                start,
                *outlet.token((key, whole), text, saying, is_a_call=whole == "args"),
            ]
    for whole, name, make in _DELTAS.values():
        if isinstance(delta, make) and isinstance(text := getattr(delta, name), str) and text:

            def again(text: str, name: str = name) -> Any:
                return with_fields(event, {"delta": with_fields(delta, {name: text})})

            return outlet.token((key, whole), text, again, is_a_call=whole == "args")
    return [cleaned(outlet.run, event, _EVENT | {"delta": {"args_delta": ALL}})]


_DELTAS = {
    "text": ("content", "content_delta", messages.TextPartDelta),
    "thinking": ("content", "content_delta", messages.ThinkingPartDelta),
    "tool-call": ("args", "args_delta", messages.ToolCallPartDelta),
}
