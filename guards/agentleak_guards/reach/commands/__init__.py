"""Finds what a shell command or a program would send over the network. It reads the text and runs nothing.

It knows the ordinary ways to use the network. It cannot see into a script on disk, a program that is in
none of its tables, text that is decoded before it is run, or settings that an earlier call has changed.
"""

from agentleak_guards.reach.commands.arguments import traffic_of
from agentleak_guards.reach.commands.traffic import Traffic

__all__ = ["Traffic", "traffic_of"]
