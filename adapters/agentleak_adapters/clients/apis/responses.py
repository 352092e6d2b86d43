"""Replies of the Responses API."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from agentleak_adapters.clients.apis.replies import Api, EventReader, Json, Reply, with_plain_reply
from agentleak_adapters.kit.outlets import Outlet
from agentleak_adapters.kit.payloads import ALL, ECHO, SKIP, Spec
from agentleak_adapters.kit.providers.hosted import hosted_tool_called
from agentleak_adapters.kit.providers.messages import message_spec, tool_called
from agentleak_adapters.kit.providers.response_events import read_response_event
from agentleak_adapters.kit.starts import cleaned

_APPROVAL = "mcp_approval_request"
_ARGUMENTS = ("arguments", "input", "action", "actions", "operation")
_BLANK_SCREEN = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)


def _is_a_call(item: Json) -> bool:
    """One for the application to make, and not one that the provider has made itself."""
    if hosted_tool_called(item) or item.get("execution") == "server":
        return False
    return ("call_id" in item and item["type"].endswith("_call")) or item.get("type") == _APPROVAL


def _refusing(call: Json, refusal: str) -> Json:
    """The output of a call that was left out, in the form that its kind of call has."""
    if call["type"] == _APPROVAL:
        answer = {"approval_request_id": call["id"], "approve": False, "reason": refusal}
        return {"type": "mcp_approval_response", **answer}
    output = {"type": f"{call['type']}_output", "call_id": call["call_id"], "output": refusal}
    if call["type"] == "shell_call":
        output["output"] = [{"stdout": "", "stderr": refusal, "outcome": {"type": "exit", "exit_code": 1}}]
    elif call["type"] == "local_shell_call":
        output["id"] = output.pop("call_id")
    elif call["type"] == "apply_patch_call":
        output["status"] = "failed"
    elif call["type"] == "computer_call":  # its output can only be a picture
        output["output"] = {"type": "computer_screenshot", "image_url": _BLANK_SCREEN}
    elif call["type"] == "tool_search_call":
        return {"type": "tool_search_output", "call_id": call["call_id"], "execution": "client", "tools": []}
    return output


def _judged_call(reply: Reply, item: Json) -> Json:
    for key in (key for key in _ARGUMENTS if item.get(key) is not None):
        arguments, refusal = reply.call(item.get("call_id"), tool_called(item), item[key])
        if item["type"] == _APPROVAL and arguments is not item[key]:  # the provider would use its own copy
            refusal = refusal or "Blocked by the privacy guard. The call to approve holds a sensitive value."
        if refusal:
            reply.refusals.append(_refusing(item, refusal))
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


def _plain(reply: Reply, refusal: Json) -> Json:
    return {**refusal, "content": [{**refusal["content"][0], "text": reply.run.blocked_reply}]}


def _whole(reply: Reply, body: Json) -> Json:
    if not body.get("output"):
        return body
    reply.produced(body["output"])
    output = [_judged_call(reply, i) if _is_a_call(i) else reply.text(i, _said(i)) for i in body["output"]]
    return {**body, "output": with_plain_reply(body["output"], output, _is_a_call, partial(_plain, reply))}


def _said(item: Json) -> Spec:
    return (
        {"summary": message_spec, "content": message_spec}
        if item.get("type") in ("message", "reasoning")
        else SKIP
    )


class _Events(EventReader):
    """Text goes on as it comes. A call is announced only once it is whole.

    A refusal waits for what follows it, since its words depend on whether any call is left.
    """

    def __init__(self, reply: Reply) -> None:
        self._reply, self._has_calls = reply, False
        self._calls: dict[int, Json | None] = {}
        """By place, what was sent for each call, or None if nothing has been yet."""
        self._waiting: dict[int, tuple[Json, Json]] = {}
        """By place, the judged calls that have not been sent yet, each after the event that ended it."""
        self._produced: set[int] = set()

    def __call__(self, outlet: Outlet, event: Json) -> list[Json]:
        kind, place, item = event.get("type", ""), event.get("output_index", -1), event.get("item")
        if item and kind.endswith(".done"):
            self._produce(place, item)
        if response := event.get("response"):
            self.is_finished = kind in ("response.completed", "response.incomplete", "response.failed")
            if self.is_finished:
                for number, each in enumerate(response.get("output") or ()):
                    self._produce(number, each)
            output = self._output(outlet, response.get("output") or [])
            refusal = self.close() if self.is_finished else []
            return [*outlet.end(), *refusal, {**event, "response": {**response, "output": output}}]
        if item and _is_a_call(item):
            self._calls[place] = None
            if kind.endswith(".done"):
                self._waiting[place] = event, (judged := _judged_call(self._reply, item))
                self._has_calls |= _is_a_call(judged)
            return self._released() if self._has_calls else []
        if place in self._calls:
            return []
        spec = {"item": _said, "part": message_spec, "text": ALL, "refusal": ALL, "logprobs": ECHO}
        earlier = self._released() if kind == "response.output_item.added" else []
        return [*earlier, *read_response_event(outlet, event, spec)]

    def close(self) -> list[Json]:
        """Refusals that still wait are the last items, so all but one can be left out."""
        self._waiting = dict(list(self._waiting.items())[:1])
        return self._released()

    def _released(self) -> list[Json]:
        waiting, self._waiting = self._waiting, {}
        events = []
        for place, (done, item) in waiting.items():
            self._calls[place] = sent = item if self._has_calls else _plain(self._reply, item)
            events += self._announced(done, sent)
        return events

    def _output(self, outlet: Outlet, items: list[Json]) -> list[Json]:
        """Return the items of the whole response, as the stream's events have them."""
        waiting = {place: item for place, (_, item) in self._waiting.items()}
        given = [self._calls.get(place) or item for place, item in enumerate(items)]
        judged = [
            self._calls.get(place) or waiting.get(place) or self._done(outlet, item)
            for place, item in enumerate(items)
        ]
        return with_plain_reply(given, judged, _is_a_call, partial(_plain, self._reply))

    def _produce(self, place: int, item: Json) -> None:
        if place not in self._produced:
            self._produced.add(place)
            self._reply.produced([item])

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


def _heard(data: Json) -> Iterator[tuple[int, Json]]:
    if data.get("type") == "response.output_text.delta":
        yield 0, {"role": "assistant", "content": data["delta"]}
    elif data.get("type") == "response.output_item.done" and "role" not in data["item"]:
        yield 0, data["item"]
    elif "type" not in data:
        yield from ((0, item) for item in data.get("output") or ())


def _keeps(request: Json) -> bool:
    return request.get("store") is not False or bool(request.get("conversation"))


API = Api("input", _whole, _Events, _heard, _keeps)
