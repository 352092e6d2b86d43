"""Helpers for testing agents with no API key and no network."""

from agentleak_runtime.testing.model_server import ModelServer
from agentleak_runtime.testing.offline import go_offline
from agentleak_runtime.testing.script import Request, Script, ToolCall, call

__all__ = ["ModelServer", "Request", "Script", "ToolCall", "call", "go_offline"]
