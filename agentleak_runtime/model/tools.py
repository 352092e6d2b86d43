"""What is known of a tool beside its name, and how far a call of it reaches."""

from enum import StrEnum
from typing import NamedTuple


class Reach(StrEnum):
    """Who will read a tool call's arguments."""

    OUTSIDE = "outside"
    """A third party or the public, as with a web search or a fetched URL."""
    ADDRESSED = "addressed"
    """Whoever the call names, as with mail or a payment."""
    INSIDE = "inside"
    """The application itself. A tool about which nothing is known counts as this."""


class ToolProfile(NamedTuple):
    """What a framework or an MCP server says about a tool."""

    description: str = ""
    classes: tuple[str, ...] = ()
    """The names of the tool's class and of its bases, by which a framework's stock tool is recognised."""
    is_foreign: bool = False
    """Whether a server wrote this profile, and not the application. It can then only widen the reach."""
    is_open_world: bool = False
    """Whether an MCP server has set `openWorldHint`."""
