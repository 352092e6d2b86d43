"""Keeps the flow guard from damaging a file that the session has read and now writes to.

Redacting such a write would destroy the values in the file. So what the file holds goes back whole, or the
write is refused.
"""

from dataclasses import replace

from agentleak_guards.flow.decision import FlowDecision
from agentleak_runtime.policy import Ruling, Verdict, WriteBack

_READ_IT_AGAIN = (
    "{argument} holds protected data, which may only go back to the file that it came from. "
    "Read that file again by itself, and write to exactly the same path, with the value unchanged. "
    "In a shell, use the absolute path and one plain command for each call: cat FILE, then "
    "cat > FILE <<'EOF'. Or edit only the text around the value. For any other file, leave the value out."
)


def without_damage(verdict: Verdict, write_back: WriteBack, decision: FlowDecision) -> Verdict:
    """Return the verdict that applies in place of the usual one, which came from `decision`."""
    if verdict.ruling in (Ruling.PASS, Ruling.ASK):
        return verdict
    is_in_the_file = verdict.finding.key in write_back.unchanged
    if is_in_the_file and decision.rule is None:
        return Verdict(verdict.finding, Ruling.PASS, "it goes back to the file that it was read from")
    if is_in_the_file:
        return replace(verdict, ruling=Ruling.BLOCK)
    if not write_back.is_certain:
        return replace(verdict, ruling=Ruling.BLOCK, refusal=_READ_IT_AGAIN)
    return verdict
