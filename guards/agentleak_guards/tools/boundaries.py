"""A boundary is one entry under `tools`, with its globs and groups compiled."""

from dataclasses import dataclass

from agentleak_guards.labels import labels_in
from agentleak_guards.rules import Matcher, expand, matcher
from agentleak_guards.tools.settings import Tool, ToolSettings
from agentleak_runtime.content.walker import Path


@dataclass(frozen=True, slots=True)
class Boundary:
    where: str
    """Its place in the policy file, such as `tools.send_email`."""
    tool: Tool
    covers: Matcher
    """Matches the tools to which it applies."""
    admits: Matcher | None
    """Matches the agents that may call those tools. It is None if any agent may."""

    def where_argument(self, name: str) -> str:
        """Return the place of one of its arguments in the policy file."""
        return f"{self.where}.arguments.{name}"


def boundaries_of(settings: ToolSettings) -> list[Boundary]:
    boundaries = []
    for name, tool in settings.tools.items():
        where = f"tools.{name}"
        covers = matcher(expand((name,), settings.groups, where))
        admits = None if tool.agents is None else matcher(expand(tool.agents, settings.groups, where))
        boundaries.append(Boundary(where=where, tool=tool, covers=covers, admits=admits))
    return boundaries


def is_listed(boundaries: list[Boundary], tool: str, path: Path, address: str) -> bool:
    """Whether the policy's `hosts` or `email_domains` for this argument of the tool have the address."""
    name = ".".join(labels_in(path))
    arguments = (each.tool.arguments.get(name) for each in boundaries if each.covers(tool))
    return any(argument and argument.lists_destinations(address) for argument in arguments)
