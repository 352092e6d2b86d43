"""The untrusted guard: it frames an untrusted tool's result, which tells the model that it is only data.

The guard's setting is `untrusted`, under the tool guard's `tools` key. The stranger guard reads that too.
"""

from agentleak_guards.untrusted.guard import UntrustedGuard

__all__ = ["UntrustedGuard"]
