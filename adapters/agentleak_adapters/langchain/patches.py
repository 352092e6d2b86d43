"""The adapter's one table of hooks. Each of its modules adds a part."""

from agentleak_runtime.patching import Patches

SUPPORTED = "AgentLeak supports langchain-core>=1.9,<2: install a version in that range."

PATCHES = Patches(advice=SUPPORTED)
