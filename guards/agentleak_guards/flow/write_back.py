"""Keeps the flow guard from damaging a file that the session has read and now writes to.

Redacting such a write would destroy the values in the file. So what the file holds goes back whole, or the
write is refused.
"""

from dataclasses import replace

from agentleak_guards.flow.decision import FlowDecision
from agentleak_runtime.policy import Ruling, Verdict, WriteBack

_ONLY_TO_ITS_OWN_FILE = (
    "{argument} holds protected data, which may only go to a file that holds it already. Leave the value "
    "out, or edit only the text around it. If this file does hold it, read the file by itself, and write to "
    "exactly the same path, with the value unchanged. In a shell, use the absolute path and one plain "
    "command for each call: cat FILE, then cat > FILE <<'EOF'."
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
        return replace(verdict, ruling=Ruling.BLOCK, refusal=_ONLY_TO_ITS_OWN_FILE)
    return verdict
