"""What the guard could not see. A report that holds any of it does not pass, unless the policy accepts it."""

from collections.abc import Callable
from dataclasses import dataclass

from agentleak_runtime.model.errors import CannotCheck
from agentleak_runtime.support.diagnostics import describe

KINDS = (
    "images",
    "audio",
    "video",
    "documents",
    "objects",
    "uploads",
    "realtime",
    "provider_history",
    "provider_tools",
    "remote_agents",
    "unknown_messages",
    "threads",
    "processes",
    "forgotten_sessions",
)
"""What `accept_unchecked` may name, beside a framework or a model client. docs/audit.md describes each."""

NAME_SOURCES: list[Callable[[], dict[str, str]]] = []
"""Each gives more names that a policy may accept. The root package adds the table of frameworks."""

ERROR = "error"
"""The kind of a check that failed or was past a limit. The policy cannot accept it."""

UNLABELLED = "unlabelled_record"
"""The data type of a finding on a result that looked personal and gave no field.

It was read and is kept from outside tools, so it is not unchecked. A report names its tool in a note.
"""
UNKNOWN_LABELS = "it looks personal, and none of its labels is understood"
NO_LABELS = "it looks personal, and has no labels"
"""The two reasons that such a finding gives. They call for different advice."""

_A_FAULT_OF_OURS = "Report this as a bug, unless a guard or detector of your own raised it"
_FIX_THE_CAUSE = "Remove that cause, and run it again"


@dataclass(frozen=True, slots=True)
class Unchecked:
    """One reason why something was not checked. No part of it may come from the content."""

    kind: str
    """One of `KINDS`, the name of a framework or model client, or `error`."""
    cause: str
    """It completes "Not checked, because ...", and has no full stop."""
    fix: str
    """A sentence without its full stop."""

    @property
    def advice(self) -> str:
        if self.kind == ERROR:
            return f"{self.fix}."
        return f"{self.fix}. To accept the risk, add `{self.kind}` to accept_unchecked in the policy."


def acceptable_names() -> dict[str, str]:
    """Return each name that `accept_unchecked` may hold, with the kind that it stands for."""
    names: dict[str, str] = {}
    for source in NAME_SOURCES:
        names |= source()
    return names | {kind: kind for kind in KINDS}


def cause_of(error: Exception, who: str) -> str:
    """Return why a check failed, in words that are safe to show. `who` names the part that raised."""
    return str(error) if isinstance(error, CannotCheck) else f"{who} failed ({describe(error)})"


def failure(error: Exception, who: str) -> Unchecked:
    """Return what a report counts for an error. A `CannotCheck` gives its fix after a semicolon."""
    if not isinstance(error, CannotCheck):
        return Unchecked(ERROR, cause_of(error, who), _A_FAULT_OF_OURS)
    cause, _, fix = str(error).partition("; ")
    if "limits." in cause:
        return Unchecked(ERROR, cause, "Pass less at a time, or raise that limit in the policy")
    return Unchecked(ERROR, cause, fix[0].upper() + fix[1:] if fix else _FIX_THE_CAUSE)
