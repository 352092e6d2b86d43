"""What a run hands over beside its output."""

from collections.abc import Iterable
from typing import Any

from agents import (
    MessageOutputItem,
    RawResponsesStreamEvent,
    ReasoningItem,
    RunItemStreamEvent,
)

from agentleak_adapters.kit.outlets import Outlet
from agentleak_adapters.kit.payloads import ALL, with_fields
from agentleak_adapters.kit.provider_messages import said
from agentleak_adapters.kit.response_events import read_response_event
from agentleak_adapters.kit.starts import (
    cleaned,
)
from agentleak_runtime.runs import Run

_ITEM = {"raw_item": said, "output": ALL}
RESPONSE = {"output": said, "instructions": ALL}


def clean_messages(run: Run, items: Iterable[Any]) -> None:
    for item in (item for item in items if isinstance(item, MessageOutputItem | ReasoningItem)):
        item.raw_item = cleaned(run, item.raw_item, said)


class Events(Outlet):
    def __init__(self, run: Run, result: Any) -> None:
        super().__init__(run, _read)
        self._result = result

    def close(self) -> list[Any]:
        if self._result.is_complete:  # a run that is cancelled gets to its own end only later
            clean_messages(self.run, self._result.new_items)
        return super().close()


def _read(outlet: Outlet, event: Any) -> list[Any]:
    if isinstance(event, RunItemStreamEvent):
        return [cleaned(outlet.run, event, {"item": _ITEM})]
    if not isinstance(event, RawResponsesStreamEvent):
        return [event]
    if hasattr(event.data, "response"):
        return [*outlet.end(), cleaned(outlet.run, event, {"data": {"response": RESPONSE}})]

    def wrapped(data: Any) -> Any:
        return with_fields(event, {"data": data})

    return read_response_event(outlet, event.data, said, wrapped, refusable="output_text" in event.data.type)
