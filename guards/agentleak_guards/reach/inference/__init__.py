"""Infers what a tool does from its name, its profile and the names of a call's arguments."""

from agentleak_guards.reach.inference.effects import Effect, Nature
from agentleak_guards.reach.inference.evidence import inferred
from agentleak_guards.reach.inference.stock import stock_toolkits, stock_tools

__all__ = ["Effect", "Nature", "inferred", "stock_toolkits", "stock_tools"]
