"""Requests and replies of Anthropic's Messages API."""

import json
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from agentleak_adapters.clients.replies import Api, Json, Reader, Reply
from agentleak_adapters.kit.outlets import Outlet
from agentleak_adapters.kit.payloads import ALL, SKIP, Spec, field_of
from agentleak_adapters.kit.prompts import Dialect, admitted
from agentleak_adapters.kit.provider_messages import said
from agentleak_adapters.kit.starts import cleaned
from agentleak_runtime.runs import Run

_TEXT = {"text": ALL, "citations": {"cited_text": ALL}}


def _said(value: Any) -> Spec:
    """The provider rejects thinking that has been changed."""
    if isinstance(value, list | tuple):
        return dict.fromkeys(range(len(value)), _said)
    return (
        SKIP
        if str(field_of(value, "type")).endswith("thinking")
        else {"content": _said}
        if field_of(value, "role")
        else said(value)
    )


def _admit(run: Run, messages: list[Any], dialect: Dialect, crosses: Callable[[str], bool]) -> list[Any]:
    """Block by block, since one message may hold a tool's result and what the user says."""
    messages = [
        message.model_dump(exclude_unset=True) if isinstance(message, BaseModel) else message
        for message in messages
    ]
    blocks = [
        [{"type": "text", "text": m["content"]}] if isinstance(m["content"], str) else [*m["content"]]
        for m in messages
    ]
    flat = [
        {"role": message["role"], **block} if isinstance(block, dict) else block
        for message, own in zip(messages, blocks, strict=True)
        for block in own
    ]
    judged = iter(zip(flat, admitted(run, flat, Dialect(said, dialect.sources), crosses), strict=True))
    kept = []
    for message, own in zip(messages, blocks, strict=True):
        pairs = zip(own, judged, strict=False)
        new = [block if safe is given else _without_role(safe) for block, (given, safe) in pairs]
        kept.append(
            message if isinstance(message["content"], str) and new == own else {**message, "content": new}
        )
    return kept


def _without_role(block: Any) -> Any:
    return {key: value for key, value in block.items() if key != "role"} if isinstance(block, dict) else block


def _judged_call(reply: Reply, block: Json) -> Json:
    arguments, refusal = reply.call(block["id"], block["name"], block["input"])
    return {"type": "text", "text": refusal} if refusal else {**block, "input": arguments}


def _stop_reason(given: Any, has_calls: bool) -> Any:
    return "end_turn" if given == "tool_use" and not has_calls else given


def _whole(reply: Reply, body: Json) -> Json:
    if not isinstance(body.get("content"), list):
        return body
    content = [
        _judged_call(reply, b) if b["type"] == "tool_use" else reply.text(b, _TEXT) for b in body["content"]
    ]
    has_calls = any(block["type"] == "tool_use" for block in content)
    return {**body, "content": content, "stop_reason": _stop_reason(body.get("stop_reason"), has_calls)}


class _Events(Reader):
    """Text goes on as it comes. A call's block starts only once it is whole."""

    def __init__(self, reply: Reply) -> None:
        self._reply, self._has_calls = reply, False
        self._calls: dict[int, tuple[Json, list[str]]] = {}

    def __call__(self, outlet: Outlet, event: Json) -> list[Json]:
        kind, place, delta = event.get("type"), event.get("index", -1), event.get("delta", {})
        if event.get("content_block", {}).get("type") == "tool_use":
            self._calls[place] = event["content_block"], []
        elif place in self._calls and kind == "content_block_delta":
            self._calls[place][1].append(delta.get("partial_json", ""))
        elif place in self._calls:
            return [*self._announced(place), event]
        elif delta.get("type") == "text_delta":
            return outlet.token(
                (place,), delta["text"], lambda text: {**event, "delta": {**delta, "text": text}}
            )
        elif kind == "message_delta":
            reason = _stop_reason(delta.get("stop_reason"), self._has_calls)
            return [*outlet.end(), {**event, "delta": {**delta, "stop_reason": reason}}]
        else:
            rest = outlet.end(place) if kind == "content_block_stop" else []
            return [
                *rest,
                cleaned(
                    outlet.run, event, {"content_block": _TEXT, "delta": {"citation": _TEXT["citations"]}}
                ),
            ]
        return []

    def _announced(self, place: int) -> list[Json]:
        block, pieces = self._calls.pop(place)
        block = _judged_call(self._reply, {**block, "input": "".join(pieces) or json.dumps(block["input"])})
        if block["type"] == "text":
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty, delta = (
                {**block, "input": {}},
                {"type": "input_json_delta", "partial_json": block["input"]},
            )
            self._has_calls = True
        return [
            {"type": "content_block_start", "index": place, "content_block": empty},
            {"type": "content_block_delta", "index": place, "delta": delta},
        ]


API = Api("messages", _whole, _Events, _admit, _said)
