"""Finds the telling parts of known values in a call that goes outside."""

from agentleak_guards.parts.guard import PartsGuard

__all__ = ["PartsGuard"]
