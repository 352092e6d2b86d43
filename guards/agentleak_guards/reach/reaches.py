"""Gives each tool call its reach: the one that the policy sets, or else the one that is inferred."""

from collections.abc import Sequence
from functools import lru_cache

from agentleak_guards.reach.commands import traffic_of
from agentleak_guards.reach.inference import Effect, Nature, inferred
from agentleak_guards.tools import ToolSettings, boundaries_of
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.model.events import Event
from agentleak_runtime.model.tools import Reach, ToolProfile

# An argument of one of these names may be a folder or a URL. Its value tells which.
_TARGETS = (("destination",), ("dest",), ("target",))


class Reaches:
    def __init__(self, settings: ToolSettings) -> None:
        self._boundaries = boundaries_of(settings)
        self._cached_nature = lru_cache(maxsize=2048)(self._nature)

    def of_tool(
        self, tool: str, profile: ToolProfile | None = None, arguments: frozenset[str] = frozenset()
    ) -> Nature:
        """Return the nature of a tool. `arguments` are the names of those that a call fills in."""
        return self._cached_nature(tool, profile, arguments)

    def of_call(self, event: Event, leaves: Sequence[Leaf]) -> Nature:
        """Return the nature of one call. A command reaches outside only if it uses the network."""
        arguments = frozenset(
            leaf.path[0] for leaf in leaves if leaf.path and isinstance(leaf.path[0], str) and not leaf.is_key
        )
        if any(leaf.text.startswith(("http://", "https://")) and leaf.path in _TARGETS for leaf in leaves):
            arguments |= {"url"}
        nature = self.of_tool(event.target, event.tool, arguments)
        if nature.effect is Effect.EXECUTE and not nature.is_set and traffic_of(leaves):
            return Nature(Reach.OUTSIDE, Effect.EXECUTE, "its command uses the network")
        return nature

    def is_untrusted(self, tool: str) -> bool:
        """Whether the policy marks the tool's results `untrusted`."""
        return any(boundary.tool.untrusted and boundary.covers(tool) for boundary in self._boundaries)

    def is_private(self, tool: str) -> bool:
        """Whether the policy marks the tool's results `private`."""
        return any(boundary.tool.private and boundary.covers(tool) for boundary in self._boundaries)

    def _nature(self, tool: str, profile: ToolProfile | None, arguments: frozenset[str]) -> Nature:
        nature = inferred(tool, arguments, profile)
        set_reaches = {boundary.tool.reach for boundary in self._boundaries if boundary.covers(tool)}
        # Of several entries that match, the one with the widest reach applies.
        reach = next((each for each in Reach if each in set_reaches), None)
        return Nature(reach, nature.effect, "the policy sets it", is_set=True) if reach else nature
