"""What a run hands over beside its output."""

from typing import Any

from agents import (
    RawResponsesStreamEvent,
    RunItemStreamEvent,
)

from agentleak_adapters.kit.outlets import Outlet
from agentleak_adapters.kit.payloads import ALL, with_fields
from agentleak_adapters.kit.provider_messages import said
from agentleak_adapters.kit.response_events import read_response_event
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
    if hasattr(event.data, "response"):
        return [*outlet.end(), cleaned(outlet.run, event, {"data": {"response": RESPONSE}})]

    def wrapped(data: Any) -> Any:
        return with_fields(event, {"data": data})

    return read_response_event(outlet, event.data, said, wrapped, refusable="output_text" in event.data.type)
