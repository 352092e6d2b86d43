"""The untrusted guard itself: it frames the results of the tools that the policy marks."""

from collections.abc import Callable, Mapping
from typing import Any

from agentleak_guards.reach import Reaches
from agentleak_guards.tools import ToolSettings
from agentleak_guards.untrusted.frames import framed
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.model.events import Channel, Event
from agentleak_runtime.policy import Case, Watcher


class UntrustedGuard(Watcher):
    Settings = ToolSettings
    order = 3

    def __init__(self, settings: ToolSettings, levels: Mapping[str, int]) -> None:
        super().__init__(settings, levels)
        self._reaches = Reaches(settings)

    def is_needed(self, subject: str | None) -> bool:
        return any(tool.untrusted for tool in self.settings.tools.values())

    def watches(self, event: Event, leaves: list[Leaf]) -> bool:
        return self.frame(event) is not None

    def judge(self, case: Case, state: None) -> tuple[()]:
        return ()

    def frame(self, event: Event) -> Callable[[Any], Any] | None:
        is_untrusted = event.channel is Channel.TOOL_RESPONSE and self._reaches.is_untrusted(event.source)
        return framed if is_untrusted else None
