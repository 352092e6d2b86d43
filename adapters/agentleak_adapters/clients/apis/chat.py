"""Replies of the Chat Completions API."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from agentleak_adapters.clients.apis.replies import Api, EventReader, Json, Reply
from agentleak_adapters.kit.outlets import Outlet
from agentleak_adapters.kit.payloads import ALL, ECHO
from agentleak_adapters.kit.providers.messages import message_spec, tool_called

_TEXTS = ("reasoning_content", "reasoning", "refusal", "content")
_SAID = {"message": {**dict.fromkeys(_TEXTS, message_spec), "audio": {"transcript": ALL}}, "logprobs": ECHO}


def _with_calls_judged(reply: Reply, choice: Json, key: str) -> Json:
    """`key` is `message` or `delta`."""
    message, kept, refusals = dict(choice[key]), [], []
    old = [{"function": message["function_call"]}] if message.get("function_call") else []
    for call in (calls := message.get("tool_calls") or old):
        kind, name = ("custom", "input") if call.get("custom") else ("function", "arguments")
        arguments, refusal = reply.call(call.get("id"), tool_called(call), call[kind].get(name))
        if refusal:
            refusals.append(refusal)
        else:
            kept.append({**call, kind: {**call[kind], name: arguments}})
    if kept == calls:
        return choice
    if key == "delta":
        kept = [{**call, "index": index} for index, call in enumerate(kept)]
    message |= (
        {"function_call": kept[0]["function"] if kept else None} if old else {"tool_calls": kept or None}
    )
    if refusals:
        texts = refusals if kept else [reply.run.blocked_reply]  # with no call left, the user reads it
        message["content"] = "\n".join(filter(None, (message.get("content"), *texts)))
    return {
        **choice,
        key: message,
        "logprobs": None,
        "finish_reason": choice["finish_reason"] if kept else "stop",
    }


def _whole(reply: Reply, body: Json) -> Json:
    choices = (reply.text(choice, _SAID) for choice in body.get("choices") or ())
    return (
        {**body, "choices": [_with_calls_judged(reply, c, "message") for c in choices]}
        if "choices" in body
        else body
    )


class _Chunks(EventReader):
    """Text goes on as it comes. The calls are gathered, and go with the choice's last chunk."""

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._calls: dict[int, dict[Any, Json]] = defaultdict(dict)
        self._last: Json = {}
        self._unfinished = reply.request.get("n") or 1

    def __call__(self, outlet: Outlet, chunk: Json) -> list[Json]:
        if not chunk.get("choices"):
            return [chunk]
        self._last = chunk
        return [ready for choice in chunk["choices"] for ready in self._choice(outlet, chunk, choice)]

    def close(self) -> list[Json]:
        """Some servers end a stream without a `finish_reason`."""
        unfinished: list[Json] = [
            {"index": number, "delta": {}, "finish_reason": None} for number in self._calls
        ]
        return [self._with_calls({**self._last, "usage": None}, choice) for choice in unfinished]

    def _choice(self, outlet: Outlet, chunk: Json, choice: Json) -> list[Json]:
        delta, number, ready = dict(choice.get("delta") or {}), choice.get("index", 0), []

        def saying(name: str, text: str) -> Json:
            return {
                **chunk,
                "usage": None,
                "choices": [{"index": number, "delta": {name: text}, "finish_reason": None}],
            }

        for name in (name for name in _TEXTS if delta.get(name)):
            ready += outlet.token((number, name), delta.pop(name), partial(saying, name))
        old = [{"index": None, "function": delta.pop("function_call")}] if delta.get("function_call") else []
        for piece in delta.pop("tool_calls", None) or old:
            _merge(self._calls[number].setdefault(piece.get("index", piece.get("id")), {}), piece)
        rest = {**choice, "delta": delta, "logprobs": None}
        if not choice.get("finish_reason"):
            return [{**chunk, "choices": [rest]}] * any(delta.values()) + ready
        self._unfinished -= 1
        self.is_finished = self._unfinished == 0
        return [*ready, *outlet.end(number), self._with_calls(chunk, rest)]

    def _with_calls(self, chunk: Json, choice: Json) -> Json:
        if calls := list(self._calls.pop(choice.get("index", 0), {}).values()):
            held = {"tool_calls": calls} if "id" in calls[0] else {"function_call": calls[0]["function"]}
            choice = {**choice, "delta": choice["delta"] | held}
        return {**chunk, "choices": [_with_calls_judged(self._reply, choice, "delta")]}


def _merge(call: Json, piece: Json) -> None:
    for key, value in piece.items():
        if isinstance(value, dict):
            _merge(call.setdefault(key, {}), value)
        elif key in ("arguments", "input"):
            call[key] = call.get(key, "") + (value or "")
        elif value is not None and not call.get(key):
            call[key] = value


def _heard(data: Json) -> Iterator[tuple[int, Json]]:
    for choice in data.get("choices") or ():
        yield (
            choice.get("index", 0),
            {**(choice.get("message") or choice.get("delta") or {}), "role": "assistant"},
        )


API = Api("messages", _whole, _Chunks, _heard)
