"""What a run hands over beside its output."""

from typing import Any

from agents import (
    RawResponsesStreamEvent,
    RunItemStreamEvent,
)

from agentleak_adapters.kit.outlets import Outlet
from agentleak_adapters.kit.payloads import ALL, with_fields
from agentleak_adapters.kit.provider_messages import said
from agentleak_adapters.kit.starts import (
    cleaned,
)

_ITEM = {"raw_item": said, "output": ALL}
RESPONSE = {"output": said, "instructions": ALL}


def read_event(outlet: Outlet, event: Any) -> list[Any]:
    if isinstance(event, RunItemStreamEvent):
        return [cleaned(outlet.run, event, {"item": _ITEM})]
    if not isinstance(event, RawResponsesStreamEvent):
        return [event]
    data, place = event.data, getattr(event.data, "output_index", None)
    if data.type.endswith(".delta") and "audio.delta" not in data.type and isinstance(data.delta, str):

        def saying(text: str) -> Any:
            return with_fields(event, {"data": with_fields(data, {"delta": text, "logprobs": []})})

        return outlet.token((place, data.type), data.delta, saying, refusable="output_text" in data.type)
    if hasattr(data, "response"):
        return [*outlet.end(), cleaned(outlet.run, event, {"data": {"response": RESPONSE}})]
    rest = outlet.end(place) if data.type.endswith(".done") else []
    return [*rest, cleaned(outlet.run, event, {"data": said})]
