"""Keeps what is distinctive in a private result from going outside."""

from agentleak_guards.private.guard import PrivateResultGuard

__all__ = ["PrivateResultGuard"]
