"""AgentLeak Runtime under its short name. See `agentleak_runtime`."""

from agentleak_runtime import *  # noqa: F403
from agentleak_runtime import __all__ as __all__
