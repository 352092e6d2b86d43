"""The tool guard: which agents may call a tool, and what each argument may be."""

from agentleak_guards.tools.boundaries import Boundary, boundaries_of, is_listed
from agentleak_guards.tools.guard import ToolGuard
from agentleak_guards.tools.settings import ToolSettings

__all__ = ["Boundary", "ToolGuard", "ToolSettings", "boundaries_of", "is_listed"]
