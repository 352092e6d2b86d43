"""A scripted message, which is in the form of Chat Completions, as each API sends it."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]
Events = Iterator[Json]
# Shorter than any identifier, so that a streamed one always straddles chunks.
_CHUNK = 4


def _chunks(text: str | None) -> list[str]:
    return [(text or "")[start : start + _CHUNK] for start in range(0, len(text or ""), _CHUNK)]


def completion(message: Json, model: str) -> tuple[Json, Events]:
    """The whole reply, and the same as a stream."""
    head = {"id": "chatcmpl-scripted", "created": 0, "model": model}
    end = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}

    def deltas() -> Events:
        yield {"role": "assistant", "content": ""}
        yield from ({"content": chunk} for chunk in _chunks(message["content"]))
        for index, call in enumerate(message.get("tool_calls", ())):
            yield {
                "tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]
            }
            for chunk in _chunks(call["function"]["arguments"]):
                yield {"tool_calls": [{"index": index, "function": {"arguments": chunk}}]}

    choices = [
        *({"index": 0, "delta": delta, "finish_reason": None} for delta in deltas()),
        {**end, "delta": {}},
    ]
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return (
        {**head, "object": "chat.completion", "choices": [{**end, "message": message}], "usage": usage},
        ({**head, "object": "chat.completion.chunk", "choices": [choice]} for choice in choices),
    )


def response(message: Json, model: str) -> tuple[Json, Events]:
    """A message may also have `output`: items in this API's own form."""
    part: Json = {"type": "output_text", "text": message.get("content"), "annotations": []}
    items: list[Json] = [
        {"type": "message", "id": "msg_scripted", "role": "assistant", "content": [part]}
    ] * bool(part["text"])
    items += [
        {"type": "function_call", "id": f"fc_{call['id']}", "call_id": call["id"], **call["function"]}
        for call in message.get("tool_calls", ())
    ]
    items = [{**item, "status": "completed"} for item in (*items, *message.get("output", ()))]
    whole = {
        "id": f"resp_{uuid.uuid4().hex}",
        "object": "response",
        "created_at": 0,
        "model": model,
        "output": items,
    }
    whole |= {"status": "completed", "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}

    def events() -> Events:
        yield {"type": "created", "response": {**whole, "status": "in_progress", "output": []}}
        for index, item in enumerate(items):
            at = {"output_index": index, "item_id": item["id"]}
            empty = {key: type(item[key])() for key in ("content", "arguments") if key in item}
            yield {"type": "output_item.added", "output_index": index, "item": item | empty}
            if item["type"] == "message":
                at |= {"content_index": 0, "logprobs": []}
                yield {"type": "content_part.added", **at, "part": {**part, "text": ""}}
                yield from ({"type": "output_text.delta", **at, "delta": c} for c in _chunks(part["text"]))
                yield {"type": "output_text.done", **at, "text": part["text"]}
                yield {"type": "content_part.done", **at, "part": part}
            elif text := item.get("arguments"):
                yield from (
                    {"type": "function_call_arguments.delta", **at, "delta": c} for c in _chunks(text)
                )
                yield {"type": "function_call_arguments.done", **at, "name": item["name"], "arguments": text}
            yield {"type": "output_item.done", "output_index": index, "item": item}
        yield {"type": "completed", "response": whole}

    return whole, (
        {**e, "type": f"response.{e['type']}", "sequence_number": n} for n, e in enumerate(events())
    )


def anthropic_message(message: Json, model: str) -> tuple[Json, Events]:
    calls = [(call["id"], call["function"]) for call in message.get("tool_calls", ())]
    blocks = [{"type": "text", "text": message["content"]}] * bool(message["content"]) + [
        {"type": "tool_use", "id": id, "name": call["name"], "input": json.loads(call["arguments"])}
        for id, call in calls
    ]
    end, usage = {"stop_reason": "tool_use" if calls else "end_turn"}, {"input_tokens": 1, "output_tokens": 1}
    head = {"id": "msg_scripted", "type": "message", "role": "assistant", "model": model, "usage": usage}

    def events() -> Events:
        yield {"type": "message_start", "message": {**head, "content": []}}
        for index, block in enumerate(blocks):
            is_text = block["type"] == "text"
            empty: Json = {"text": ""} if is_text else {"input": {}}
            kind, key = ("text_delta", "text") if is_text else ("input_json_delta", "partial_json")
            deltas = [
                {"type": kind, key: c} for c in _chunks(block.get("text") or json.dumps(block["input"]))
            ]
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "delta": end, "usage": usage}
        yield {"type": "message_stop"}

    return {**head, **end, "content": blocks}, events()


APIS = {"chat/completions": completion, "responses": response, "v1/messages": anthropic_message}


def messages_in(body: Json) -> list[Json]:
    """A request's, in the form of Chat Completions."""
    told = [{"role": "system", "content": body[key]} for key in ("system", "instructions") if body.get(key)]
    given: Any = body.get("messages", body.get("input", []))
    items: list[Json] = [{"role": "user", "content": given}] if isinstance(given, str) else given
    for item in items:
        blocks = item["content"] if isinstance(item.get("content"), list) else ()
        if str(item.get("type")).endswith("_output"):
            told.append({"role": "tool", "content": item["output"]})
        elif results := [block for block in blocks if block.get("type") == "tool_result"]:
            told += [{"role": "tool", "content": block["content"]} for block in results]
        elif "role" in item:
            told.append(item)
        elif not told or told[-1]["role"] != "assistant":  # a reply is an item for each of its calls
            told.append({"role": "assistant", "content": None})
    return told
