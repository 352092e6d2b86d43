"""Makes a tool's profile, from which the guards infer who will read its calls."""

import inspect
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

from agentleak_adapters.kit.payloads import field_of
from agentleak_runtime.model.tools import ToolProfile

_LONGEST_DESCRIPTION = 1000
# The modules in which frameworks wrap the tools of an MCP server, and copy the server's descriptions.
_MCP_WRAPPERS = (
    "agents.mcp",
    "autogen.mcp",
    "autogen_ext.tools.mcp",
    "crewai.tools.mcp_",
    "crewai_tools.adapters.mcp_",
    "google.adk.tools.mcp_tool",
    "langchain.mcp",
    "langchain_mcp_adapters",
    "llama_index.tools.mcp",
    "mcpadapt",
    "pydantic_ai.mcp",
    "semantic_kernel.connectors.mcp",
)


def profile_of(tool: Any, *, made_by: Any = None, hints: Any = None) -> ToolProfile | None:
    """Return the profile of a framework's tool, a tool's definition or a function, or None for no tool.

    `made_by` is the function or toolset behind a tool of a general class, which may show that it wraps an MCP
    tool. `hints` are that MCP tool's annotations, if the framework has kept them.
    """
    if tool is None:
        return None
    tool = _unbound(tool)
    classes: tuple[type, ...]
    if inspect.isroutine(tool):
        description, classes = tool.__doc__, ()
    else:
        description = field_of(tool, "description")
        classes = () if isinstance(tool, Mapping) else type(tool).__mro__
    is_foreign = _wraps_mcp(tool) or _wraps_mcp(_unbound(made_by))
    return ToolProfile(
        description=_opening(description),
        classes=tuple(each.__name__ for each in classes),
        is_foreign=is_foreign,
        is_open_world=is_foreign and _is_open_world(hints),
    )


def profile_of_listed(definition: Mapping[str, Any]) -> ToolProfile:
    """Return the profile of a tool as an MCP server lists it."""
    return ToolProfile(
        description=_opening(definition.get("description")),
        is_foreign=True,
        is_open_world=_is_open_world(definition.get("annotations")),
    )


def _unbound(function: Any) -> Any:
    """Return the function inside any partials, and anything else as it is."""
    while isinstance(function, partial):
        function = function.func
    return function


def _opening(description: Any) -> str:
    return description[:_LONGEST_DESCRIPTION].strip() if isinstance(description, str) else ""


def _is_open_world(hints: Any) -> bool:
    """The protocol's default is true, so only a hint that is set says anything. MCP 2 has the second name."""
    return any(field_of(hints, name) is True for name in ("openWorldHint", "open_world_hint"))


def _wraps_mcp(thing: Any) -> bool:
    if inspect.isroutine(thing):
        return str(getattr(thing, "__module__", "")).startswith(_MCP_WRAPPERS)
    kind: type = type(thing)
    return _is_mcp_class(kind)


@lru_cache(maxsize=512)
def _is_mcp_class(kind: type) -> bool:
    return any(each.__module__.startswith(_MCP_WRAPPERS) for each in kind.__mro__)
