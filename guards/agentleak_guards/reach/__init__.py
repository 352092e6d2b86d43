"""Works out who will read a tool call. It is no guard: the flow guard and the stranger guard both ask it."""

from agentleak_guards.reach.commands import Traffic, traffic_of
from agentleak_guards.reach.inference import Effect, Nature
from agentleak_guards.reach.reaches import Reaches

__all__ = ["Effect", "Nature", "Reaches", "Traffic", "traffic_of"]
