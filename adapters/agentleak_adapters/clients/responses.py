"""Replies of the Responses API."""

from typing import Any

from agentleak_adapters.clients.replies import Api, Json, Reader, Reply
from agentleak_adapters.kit.outlets import Outlet
from agentleak_adapters.kit.payloads import ALL, ECHO, SKIP, Spec
from agentleak_adapters.kit.provider_messages import said, tool_called
from agentleak_adapters.kit.response_events import read_response_event
from agentleak_adapters.kit.starts import cleaned

_APPROVAL = "mcp_approval_request"
_ARGUMENTS = ("arguments", "input", "action", "actions", "operation")


def _is_a_call(item: Json) -> bool:
    """One for the application to make. Those that the provider has made itself have no `call_id`."""
    return ("call_id" in item and item["type"].endswith("_call")) or item.get("type") == _APPROVAL


def _judged_call(reply: Reply, item: Json) -> Json:
    for key in (key for key in _ARGUMENTS if item.get(key) is not None):
        arguments, refusal = reply.call(item.get("call_id"), tool_called(item), item[key])
        if item["type"] == _APPROVAL and arguments is not item[key]:  # the provider would use its own copy
            refusal = refusal or "Blocked by the privacy guard. The call to approve holds a sensitive value."
        if refusal:
            text = {"type": "output_text", "text": refusal, "annotations": []}
            return {
                "type": "message",
                "id": f"msg_{item.get('call_id') or item['id']}",
                "role": "assistant",
                "status": "completed",
                "content": [text],
            }
        item = {**item, key: arguments}
    return item


def _whole(reply: Reply, body: Json) -> Json:
    if not body.get("output"):
        return body
    return {
        **body,
        "output": [
            _judged_call(reply, i) if _is_a_call(i) else reply.text(i, _said(i)) for i in body["output"]
        ],
    }


def _said(item: Json) -> Spec:
    return {"summary": said, "content": said} if item.get("type") in ("message", "reasoning") else SKIP


class _Events(Reader):
    """Text goes on as it comes. A call is announced only once it is whole."""

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._calls: dict[int, Json | None] = {}

    def __call__(self, outlet: Outlet, event: Json) -> list[Json]:
        kind, place, item = event.get("type", ""), event.get("output_index", -1), event.get("item")
        if response := event.get("response"):
            output = [
                self._calls.get(n) or self._done(outlet, each)
                for n, each in enumerate(response.get("output") or ())
            ]
            return [*outlet.end(), {**event, "response": {**response, "output": output}}]
        if item and _is_a_call(item):
            self._calls[place] = call = _judged_call(self._reply, item) if kind.endswith(".done") else None
            return self._announced(event, call) if call else []
        if place in self._calls:
            return []
        spec = {"item": _said, "part": said, "text": ALL, "refusal": ALL, "logprobs": ECHO}
        return read_response_event(outlet, event, spec)

    def _done(self, outlet: Outlet, item: Json) -> Any:
        return _judged_call(self._reply, item) if _is_a_call(item) else cleaned(outlet.run, item, _said)

    def _announced(self, done: Json, item: Json) -> list[Json]:
        place = {
            "output_index": done["output_index"],
            "item_id": item.get("id"),
            "sequence_number": done.get("sequence_number", 0),
        }
        added, between = {**done, "type": "response.output_item.added", "item": item}, []
        if item["type"] == "function_call":
            added["item"] = {**item, "arguments": "", "status": "in_progress"}
            between = [
                {**place, "type": "response.function_call_arguments.delta", "delta": item["arguments"]},
                {
                    **place,
                    "type": "response.function_call_arguments.done",
                    "name": item["name"],
                    "arguments": item["arguments"],
                },
            ]
        elif item["type"] == "message":
            part, place = item["content"][0], place | {"content_index": 0, "logprobs": []}
            added["item"] = {**item, "content": [{**part, "text": ""}]}
            between = [{**place, "type": "response.output_text.delta", "delta": part["text"]}]
        return [added, *between, {**done, "item": item}]


API = Api("input", _whole, _Events)
