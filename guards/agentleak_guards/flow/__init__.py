"""The flow guard: may this type of data go from this sender to this recipient?

Start at `FlowGuard.decide`. It tries the policy's rules, systems, vault and `min_level`, and then `defaults`,
which go by what `circumstances` finds out. `damage` refuses a call that a placeholder would break.
`write_back` and `hosted_tools` handle two kinds of crossing that need more than that decision.
"""

from agentleak_guards.flow.circumstances import Circumstances
from agentleak_guards.flow.decision import STORED, FlowDecision, Step
from agentleak_guards.flow.defaults import passes_if_typed
from agentleak_guards.flow.guard import FlowGuard
from agentleak_guards.flow.settings import FlowSettings

__all__ = ["STORED", "Circumstances", "FlowDecision", "FlowGuard", "FlowSettings", "Step", "passes_if_typed"]
