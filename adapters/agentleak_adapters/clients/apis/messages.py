"""Requests and replies of Anthropic's Messages API."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic import BaseModel

from agentleak_adapters.clients.apis.replies import Api, EventReader, Json, Reply, with_plain_reply
from agentleak_adapters.clients.apis.thinking import as_signed, judged_thinking, signature_for
from agentleak_adapters.kit.outlets import Outlet
from agentleak_adapters.kit.payloads import ALL, SKIP, Spec, field_of
from agentleak_adapters.kit.prompts import Dialect, checked_input_messages
from agentleak_adapters.kit.providers.messages import message_spec
from agentleak_adapters.kit.starts import cleaned

_TEXT = {"text": ALL, "citations": {"cited_text": ALL}}


def _said(value: Any) -> Spec:
    if isinstance(value, list | tuple):
        return dict.fromkeys(range(len(value)), _said)
    return {"content": _said} if field_of(value, "role") else _block_said(value)


def _block_said(block: Any) -> Spec:
    """The provider rejects thinking that has been changed."""
    return SKIP if str(field_of(block, "type")).endswith("thinking") else message_spec(block)


def _admit(reply: Reply, messages: list[Any]) -> list[Any]:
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
    dialect = Dialect(_block_said, reply.dialect.sources)
    judged = iter(zip(flat, checked_input_messages(reply.run, flat, dialect, reply.crosses), strict=True))
    kept = []
    for message, own in zip(messages, blocks, strict=True):
        pairs = zip(own, judged, strict=False)
        new = [block if safe is given else _without_role(safe) for block, (given, safe) in pairs]
        is_the_same = isinstance(message["content"], str) and new == own
        kept.append(message if is_the_same else {**message, "content": [*as_signed(reply, new)]})
    return kept


def _without_role(block: Any) -> Any:
    return {key: value for key, value in block.items() if key != "role"} if isinstance(block, dict) else block


def _judged_call(reply: Reply, block: Json) -> Json:
    arguments, refusal = reply.call(block["id"], block["name"], block["input"])
    if not refusal:
        return {**block, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": block["id"], "content": refusal, "is_error": True}
    reply.refusals.append({"role": "user", "content": [result]})
    return {"type": "text", "text": refusal}


def _is_a_call(block: Json) -> bool:
    return block.get("type") == "tool_use"


def _plain(reply: Reply, refusal: Json) -> Json:
    return {**refusal, "text": reply.run.blocked_reply}


def _judged_block(reply: Reply, block: Json) -> Any:
    if block["type"] == "thinking":
        return judged_thinking(reply, block)
    return _judged_call(reply, block) if block["type"] == "tool_use" else reply.text(block, _TEXT)


def _stop_reason(given: Any, has_calls: bool) -> Any:
    return "end_turn" if given == "tool_use" and not has_calls else given


def _whole(reply: Reply, body: Json) -> Json:
    if not isinstance(body.get("content"), list):
        return body
    reply.produced(body["content"])
    content = [_judged_block(reply, block) for block in body["content"]]
    content = with_plain_reply(body["content"], content, _is_a_call, partial(_plain, reply))
    has_calls = any(map(_is_a_call, content))
    return {**body, "content": content, "stop_reason": _stop_reason(body.get("stop_reason"), has_calls)}


class _Events(EventReader):
    """Text goes on as it comes. A call's block starts only once it is whole.

    A refusal waits for what follows it, since its words depend on whether any call is left.
    """

    def __init__(self, reply: Reply) -> None:
        self._reply, self._has_calls = reply, False
        self._blocks: dict[int, tuple[Json, list[str]]] = {}
        """Those that have begun, each with the pieces of its text or input."""
        self._waiting: list[tuple[int, Json]] = []
        """The judged calls that have not been sent yet, each with its place."""

    def __call__(self, outlet: Outlet, event: Json) -> list[Json]:
        kind, place, delta = event.get("type"), event.get("index", -1), event.get("delta", {})
        if kind == "message_delta":
            self.is_finished, reason = True, _stop_reason(delta.get("stop_reason"), self._has_calls)
            return [*outlet.end(), *self.close(), {**event, "delta": {**delta, "stop_reason": reason}}]
        if kind == "content_block_start":
            self._blocks[place] = event["content_block"], []
        block, pieces = self._blocks.get(place, ({}, []))
        pieces.append(delta.get("partial_json") or delta.get("text") or delta.get("thinking") or "")
        if kind == "content_block_stop" and block:
            return self._ended(outlet, place, event)
        if block.get("type") == "tool_use":
            return []
        if delta.get("type") in ("text_delta", "thinking_delta"):
            key = delta["type"].removesuffix("_delta")
            return outlet.token(
                (place,),
                delta[key],
                lambda text: {**event, "delta": {**delta, key: text}},
                refusable=key == "text",
            )
        if delta.get("type") == "signature_delta" and outlet.run.enforcing:
            rest, shown = outlet.end(place), outlet.released.get((place,), "")
            signature = signature_for(self._reply, delta["signature"], "".join(pieces), shown)
            return [*rest, {**event, "delta": {**delta, "signature": signature}}]
        earlier = self._released() if kind == "content_block_start" else []
        spec = {"content_block": _TEXT, "delta": {"citation": _TEXT["citations"]}}
        return [*earlier, cleaned(outlet.run, event, spec)]

    def close(self) -> list[Json]:
        """Refusals that still wait are the last blocks, so all but one can be left out."""
        del self._waiting[1:]
        return self._released()

    def _ended(self, outlet: Outlet, place: int, stop: Json) -> list[Json]:
        block, pieces = self._blocks.pop(place)
        if "input" in block:
            block = {**block, "input": "".join(pieces) or json.dumps(block["input"])}
        elif block["type"] in ("text", "thinking"):
            block = {**block, block["type"]: "".join(pieces)}
        self._reply.produced([block])
        if not _is_a_call(block):
            return [*outlet.end(place), stop]
        self._waiting.append((place, judged := _judged_call(self._reply, block)))
        self._has_calls |= _is_a_call(judged)
        return self._released() if self._has_calls else []

    def _released(self) -> list[Json]:
        waiting, self._waiting = self._waiting, []
        events = []
        for place, block in waiting:
            events += self._announced(place, block if self._has_calls else _plain(self._reply, block))
        return events

    def _announced(self, place: int, block: Json) -> list[Json]:
        if block["type"] == "text":
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty, delta = (
                {**block, "input": {}},
                {"type": "input_json_delta", "partial_json": block["input"]},
            )
        return [
            {"type": "content_block_start", "index": place, "content_block": empty},
            {"type": "content_block_delta", "index": place, "delta": delta},
            {"type": "content_block_stop", "index": place},
        ]


def _heard(data: Json) -> Iterator[tuple[int, Json]]:
    """An event has a block, or a part of one. A whole reply has them all."""
    part = data.get("content_block") or data.get("delta")
    yield 0, {"role": "assistant", "content": [part] if part else data.get("content")}


API = Api("messages", _whole, _Events, _heard, lambda request: bool(request.get("thread")), _admit, _said)
