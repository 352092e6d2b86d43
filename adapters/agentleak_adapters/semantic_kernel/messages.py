"""What Semantic Kernel's messages and chunks say."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from semantic_kernel.agents import AgentResponseItem
from semantic_kernel.contents import (
    AudioContent,
    FileReferenceContent,
    FunctionResultContent,
    ImageContent,
    StreamingChatMessageContent,
    StreamingTextContent,
)
from semantic_kernel.contents.binary_content import BinaryContent

from agentleak_adapters.kit.outlets import Outlet
from agentleak_adapters.kit.payloads import ALL, AUDIO, DOCUMENT, ECHO, IMAGE, Spec, media_of, with_fields
from agentleak_adapters.kit.prompts import SYSTEM, Dialect
from agentleak_adapters.kit.starts import cleaned, handed_back
from agentleak_runtime.content import media
from agentleak_runtime.model.events import USER

_SPEAKERS = {"user": USER, "system": SYSTEM, "developer": SYSTEM}
_ITEM = {"text": ALL, "arguments": ALL, "result": ALL, "inner_content": ECHO}


def said(value: Any) -> Spec:
    if isinstance(value, list | tuple) and any(said(item) is not ALL for item in value):
        return dict.fromkeys(range(len(value)), said)
    if not type(value).__module__.startswith("semantic_kernel."):
        return ALL
    if isinstance(value, FileReferenceContent):
        return DOCUMENT
    if isinstance(value, BinaryContent):
        return _attachment(value)
    return _ITEM | {"items": said, "message": said, "value": said, "metadata": ECHO}


def _attachment(item: Any) -> Spec:
    if isinstance(item, ImageContent | AudioContent):
        return IMAGE if isinstance(item, ImageContent) else AUDIO
    if not (item.can_read and media.is_text(item.mime_type)):
        return media_of(item.mime_type)
    # The bytes are a private attribute, which a spec can only reach, and a copy only replace, as a field.
    vars(item)["_data_uri"] = item._data_uri
    return {"_data_uri": {"data_bytes": ALL}}


def _sources(messages: Sequence[Any]) -> Iterator[str | None]:
    for message in messages:
        results = [item.function_name for item in message.items if isinstance(item, FunctionResultContent)]
        yield results[0] if results else _SPEAKERS.get(message.role.value)


CHAT = Dialect(said, _sources)


def read_item(outlet: Outlet, item: Any) -> list[Any]:
    if isinstance(item, AgentResponseItem) and isinstance(item.message, StreamingChatMessageContent):
        return _chunk(outlet, item.message, lambda message: with_fields(item, {"message": message}))
    if isinstance(item, list) and all(isinstance(each, StreamingChatMessageContent) for each in item):
        return [ready for each in item for ready in _chunk(outlet, each, lambda message: [message])]
    return outlet.token((), item, str) if isinstance(item, str) else [handed_back(outlet.run, item, said)]


def _chunk(outlet: Outlet, chunk: Any, as_item: Callable[[Any], Any]) -> list[Any]:
    def holding(items: list[Any], finish_reason: Any = None) -> Any:
        metadata = {**chunk.metadata, "logprobs": None}
        fields = {"items": items, "inner_content": None, "metadata": metadata, "finish_reason": finish_reason}
        return as_item(with_fields(chunk, fields))

    def saying(text: str) -> Any:
        return holding([StreamingTextContent(choice_index=chunk.choice_index, text=text)])

    # A call's arguments come in pieces, and are left out.
    others = [
        with_fields(i, {"arguments": None} if hasattr(i, "arguments") else {})
        for i in chunk.items
        if not hasattr(i, "text")
    ]
    ready = outlet.token((chunk.choice_index,), chunk.content, saying)
    ready += outlet.end(chunk.choice_index) if chunk.finish_reason else []
    is_more = others or chunk.finish_reason or not chunk.content
    return [*ready, holding(cleaned(outlet.run, others, _ITEM), chunk.finish_reason)] if is_more else ready
