"""One small application per adapter, on the real framework. All tell the same story.

A tool gives a patient's number. The model passes it to another tool, to memory, to a log, to another agent
and to the user. Each application keeps what those sinks received.
"""

import importlib
from importlib.metadata import version

IS_MAIN_ENVIRONMENT = version("mcp").startswith("1.")
"""tests/environments describes the two."""

_EVERYWHERE = {
    "langchain": "langchain:Chain",
    "autogen-classic": "autogen_classic:Chat",
    "mcp-client": "mcp:ClientSide",
    "mcp-server": "mcp:ServerSide",
}
_ONLY_IN_MAIN = {
    "crewai": "crewai:Crew",
    "langgraph": "langgraph:Graph",
    "agentchat": "agentchat:Team",
    "plain": "plain:Functions",
}
NAMES = list(_EVERYWHERE | _ONLY_IN_MAIN if IS_MAIN_ENVIRONMENT else _EVERYWHERE)


def app_class(name):
    module, _, cls = (_EVERYWHERE | _ONLY_IN_MAIN)[name].partition(":")
    return getattr(importlib.import_module(f"apps.{module}"), cls)
