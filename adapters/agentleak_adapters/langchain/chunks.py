"""Filters for what a chain streams: tokens, in any of their wrappings, and events."""

from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from langchain_core.messages import BaseMessageChunk
from langchain_core.outputs import GenerationChunk
from langchain_core.runnables import AddableDict

from agentleak_adapters.kit.streams import Filter
from agentleak_adapters.langchain.edges import Outlet
from agentleak_runtime.events import USER, Channel
from agentleak_runtime.runs import RunStream

_TEXT_FIELDS = ("text", "reasoning", "thinking")
_PLAIN_BLOCK = {"type", "index", "id", *_TEXT_FIELDS}
_NO_CALLS: dict[str, Any] = {"tool_calls": [], "invalid_tool_calls": [], "tool_call_chunks": []}
FILTERED: WeakValueDictionary[int, Any] = WeakValueDictionary()
"""By id, the chunks that were checked on their way to callbacks."""


def is_filtered(chunk: Any) -> bool:
    return chunk is not None and FILTERED.get(id(chunk)) is chunk


class MessageChunks:
    """One streamed message. Its text flows. Tool calls and all else are held until it ends."""

    def __init__(self, open_stream: Callable[[], RunStream], clean: Callable[[Any], Any]) -> None:
        self._open_stream, self._clean = open_stream, clean
        self._stream: RunStream | None = None
        self._block: dict[str, Any] = {}  # the kind of content block that the text is in, if any
        self._last: Any = None
        self._held: list[Any] = []

    def feed(self, chunk: Any) -> Any:
        self._last = chunk
        rest: list[Any]
        if isinstance(chunk.content, str):
            content, rest = self._text({}, chunk.content) if chunk.content else [], []
        else:
            content, rest = self._split(chunk.content)
        if rest or chunk.additional_kwargs or getattr(chunk, "tool_call_chunks", None):
            self._held.append(
                _bare(chunk).model_copy(update={"content": _joined(rest, chunk), **_beside_text(chunk)})
            )
        metadata = {name: value for name, value in chunk.response_metadata.items() if name != "logprobs"}
        kept = {"response_metadata": metadata, "usage_metadata": getattr(chunk, "usage_metadata", None)}
        safe = _bare(chunk).model_copy(update={"content": _joined(content, chunk), **_known(chunk, kept)})
        if getattr(chunk, "chunk_position", None) != "last":
            return safe
        ending = self.close()
        return (safe + ending if ending else safe).model_copy(update={"chunk_position": "last"})

    def close(self) -> Any:
        """The rest, as one chunk, or None."""
        if self._last is None:
            return None
        text, held, self._held = self._end_text(), self._held, []
        if not text and not held:
            return None
        ending = _bare(self._last).model_copy(update={"content": _joined(text, self._last)})
        return ending + self._clean(held[0] + held[1:] if held[1:] else held[0]) if held else ending

    def _split(self, blocks: list[Any]) -> tuple[list[Any], list[Any]]:
        content, rest = [], []
        for block in blocks:
            if isinstance(block, str):
                content += self._text({}, block)
                continue
            name = next((name for name in _TEXT_FIELDS if isinstance(block.get(name), str)), None)
            if name:
                kind = {key: block[key] for key in block.keys() & _PLAIN_BLOCK} | {name: None}
                content += self._text(kind, block[name])
            if not name or block.keys() - _PLAIN_BLOCK:
                rest.append(block | {name: ""} if name else block)
        return content, rest

    def _text(self, block: dict[str, Any], text: str) -> list[Any]:
        is_another = any(block.get(key) != self._block.get(key) for key in ("type", "index"))
        ended = self._end_text() if is_another else []
        if self._stream is None:
            self._stream, self._block = self._open_stream(), block
        return ended + self._wrapped(self._stream.feed(text))

    def _end_text(self) -> list[Any]:
        stream, self._stream = self._stream, None
        return self._wrapped(stream.close()) if stream else []

    def _wrapped(self, text: str) -> list[Any]:
        block = {key: text if key in _TEXT_FIELDS else value for key, value in self._block.items()}
        return [block or text] if text else []


def _known(chunk: Any, fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name in vars(chunk)}


def _beside_text(chunk: Any) -> dict[str, Any]:
    return {name: getattr(chunk, name) for name in _known(chunk, _NO_CALLS | {"additional_kwargs": None})}


def _bare(chunk: Any) -> Any:
    empty: dict[str, Any] = {
        "additional_kwargs": {},
        "response_metadata": {},
        "usage_metadata": None,
        "chunk_position": None,
    }
    return chunk.model_copy(update=_known(chunk, empty | {name: [] for name in _NO_CALLS}))


def _joined(content: list[Any], like: Any) -> Any:
    is_text = isinstance(like.content, str) and all(isinstance(part, str) for part in content)
    return "".join(content) if is_text else content


class Chunks:
    """A runnable's stream, whose chunks add up to its result. Not `recorded` for a step inside a chain."""

    def __init__(self, outlet: Outlet, *, recorded: bool = True) -> None:
        self._outlet, self._recorded = outlet, recorded
        self._text: RunStream | None = None
        self._message: MessageChunks | None = None
        self._by_key: dict[Any, Chunks] = {}

    def feed(self, item: Any) -> list[Any]:
        safe = self._feed(item)
        return safe if self._outlet.run.enforcing else [item]

    def close(self) -> list[Any]:
        rest = [self._text and self._text.close(), self._message and self._message.close()]
        rest += [AddableDict({key: item}) for key, inner in self._by_key.items() for item in inner.close()]
        self._text, self._message, self._by_key = None, None, {}
        return [item for item in rest if item] if self._outlet.run.enforcing else []

    def _feed(self, item: Any) -> list[Any]:
        if isinstance(item, str):
            self._text = self._text or self._open_stream()
            return [type(item)(safe)] if (safe := self._text.feed(item)) or not item else []
        if isinstance(item, BaseMessageChunk):
            self._message = self._message or MessageChunks(self._open_stream, self._whole)
            return [self._message.feed(item)]
        if type(item) is not AddableDict:
            return [self._whole(item)]
        flowing = {
            key: value
            for key, value in item.items()
            if isinstance(value, str | BaseMessageChunk | AddableDict)
        }
        ready = AddableDict(self._whole({key: value for key, value in item.items() if key not in flowing}))
        for key, value in flowing.items():
            inner = self._by_key.setdefault(key, Chunks(self._outlet, recorded=self._recorded))
            ready.update((key, safe) for safe in inner.feed(value))
        return [ready] if ready else []

    def _whole(self, item: Any) -> Any:
        return self._outlet.result(item) if self._recorded else self._outlet.snapshot(item)

    def _open_stream(self) -> RunStream:
        run = self._outlet.run
        if self._recorded:
            return run.stream_output()
        return run.stream(Channel.FINAL_OUTPUT, run.agent, USER, recorded=False)


class Events:
    """`astream_events`, which shows the caller every step's input, chunks and output."""

    def __init__(self, outlet: Outlet) -> None:
        self._outlet = outlet
        self._open: dict[str, tuple[Filter, Any]] = {}

    def feed(self, event: Any) -> list[Any]:
        kind, data = event["event"], event.get("data")
        if kind in ("on_chat_model_stream", "on_llm_stream") and (
            is_filtered(data["chunk"]) or isinstance(data["chunk"], GenerationChunk)
        ):
            return [event]  # it came by a callback. A model that is streamed by itself is tapped instead
        ready = self._end(event["run_id"]) if kind.endswith(("_end", "_error")) else []
        if kind.endswith("_stream") and isinstance(data.get("chunk"), str | BaseMessageChunk | AddableDict):
            if not self._outlet.run.enforcing:  # the step's last event holds all of it
                return [event]
            chunks = self._open.get(event["run_id"], (Chunks(self._outlet, recorded=False),))[0]
            self._open[event["run_id"]] = chunks, event
            return [{**event, "data": {"chunk": chunk}} for chunk in chunks.feed(data["chunk"])]
        if kind == "on_custom_event" or not isinstance(data, dict):
            clean = self._outlet.snapshot(data)
        else:
            clean = {name: self._outlet.snapshot(value) for name, value in data.items()}
        return [*ready, {**event, "data": clean} if self._outlet.run.enforcing else event]

    def close(self) -> list[Any]:
        return [event for run_id in list(self._open) for event in self._end(run_id)]

    def _end(self, run_id: str) -> list[Any]:
        if run_id not in self._open:
            return []
        chunks, last = self._open.pop(run_id)
        return [{**last, "data": {"chunk": chunk}} for chunk in chunks.close()]
