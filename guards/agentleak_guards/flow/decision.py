"""What the flow guard decides about one flow, and how a user could change that."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

from agentleak_guards.rules import Flow, Rule, allowing_rule
from agentleak_runtime.policy import Ruling

STORED = "it is saved state, which only its own conversation reads back"
_DENIES = "denies it"


class Step(Enum):
    """The steps of a decision, in the order in which they are tried."""

    RULE = auto()
    SYSTEM = auto()
    VAULT = auto()
    LEVEL = auto()
    """The policy's own `min_level`, or a channel that is not enforced."""
    DEFAULT = auto()


@dataclass(frozen=True, slots=True)
class FlowDecision:
    ruling: Ruling
    why: str
    """The reason, as reports show it. The guard itself reads the other fields, and never this wording."""
    step: Step
    rule: Rule | None = None
    """The rule that decided, if one did."""

    @classmethod
    def by_rule(cls, rule: Rule) -> Self:
        if rule.denies:
            verb = _DENIES
        elif rule.ruling is Ruling.ASK:
            verb = "asks"
        else:
            verb = "matches"
        return cls(rule.ruling, f"{rule.where} {verb}", Step.RULE, rule)

    @property
    def is_waived_in_a_checkpoint(self) -> bool:
        """Whether the value is stopped elsewhere, but may be saved. Only a deny rule makes saving a leak."""
        is_denied = self.rule is not None and self.rule.denies
        return self.ruling is not Ruling.PASS and not is_denied

    @property
    def depends_on_standing(self) -> bool:
        """Whether the value would pass if the session's sources spoke for it."""
        return self.step is Step.DEFAULT and self.ruling is not Ruling.PASS

    def remedy(self, flow: Flow) -> str:
        """Return the change to the policy that would let the flow pass."""
        return changing(self.rule) if self.rule else adding_a_rule_for(flow)


def changing(rule: Rule) -> str:
    """Return the remedy for a flow that a rule stops. An added rule would be tried too late to help."""
    return f"change or remove {rule.where}"


def adding_a_rule_for(flow: Flow) -> str:
    """Return the remedy for a flow that no rule matches."""
    return f"add to flows: {allowing_rule(flow.data_type, flow.channel, flow.recipient, flow.argument)}"
