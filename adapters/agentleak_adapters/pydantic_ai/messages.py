"""What Pydantic AI's messages and events say."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_ai import messages

from agentleak_adapters.kit.outlets import Outlet
from agentleak_adapters.kit.payloads import ALL, Spec, field_of, if_text, with_fields
from agentleak_adapters.kit.prompts import Dialect
from agentleak_adapters.kit.starts import cleaned
from agentleak_runtime.events import USER


def content_of(value: Any) -> Spec:
    """Data is taken whole. Of the framework's own objects, such as images, only the text is."""
    if isinstance(value, list | tuple) and any(content_of(item) is not ALL for item in value):
        return dict.fromkeys(range(len(value)), content_of)
    is_theirs = type(value).__module__.startswith("pydantic_ai.")
    if is_theirs and hasattr(value, "data"):
        return if_text(value.media_type)
    return dict.fromkeys(("content", "return_value"), content_of) if is_theirs else ALL


def _sources(parts: Sequence[Any]) -> Iterator[str | None]:
    for part in parts:
        is_a_result = part.part_kind.endswith("tool-return")
        yield part.tool_name if is_a_result else USER if part.part_kind == "user-prompt" else None


PART = {"content": content_of, "args": ALL}
MESSAGE = {"parts": PART, "instructions": ALL, "content": ALL}
_CALLS = {"calls": PART, "approvals": PART}
_EVENT = {"part": PART, "content": content_of, "requests": _CALLS, "messages": MESSAGE}
PARTS = Dialect(PART, _sources)


def read_event(outlet: Outlet, event: Any) -> list[Any]:
    part, delta, key = (field_of(event, name) for name in ("part", "delta", "index"))
    if isinstance(event, messages.PartEndEvent):
        return [*outlet.end(key), cleaned(outlet.run, event, _EVENT)]
    if isinstance(event, messages.PartStartEvent) and (kind := _DELTAS.get(part.part_kind)):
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
