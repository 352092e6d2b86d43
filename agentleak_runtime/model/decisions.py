"""What a check gives back."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from agentleak_runtime.model.errors import AgentLeakError
from agentleak_runtime.model.events import Channel
from agentleak_runtime.model.unchecked import Unchecked

TRY_AGAIN = "Try again without it."
"""The end of a refusal that a model can act on."""


class Mode(StrEnum):
    """What happens to a violation."""

    OBSERVE = "observe"
    REDACT = "redact"
    PSEUDONYMIZE = "pseudonymize"
    BLOCK = "block"


class Action(StrEnum):
    """What was done with content. Each member equals its string."""

    ALLOW = "allow"
    REDACT = "redact"
    PSEUDONYMIZE = "pseudonymize"
    BLOCK = "block"


@dataclass(slots=True)
class Finding:
    """One sensitive value at one place in a crossing. It never holds the value."""

    data_type: str
    level: int
    channel: Channel
    source: str
    target: str
    session_id: str
    path: str
    """Where in the content, such as `patient.phones[0]`. Empty for plain text."""
    argument: str | None
    """The first key of the path: for a tool call, the argument's name."""
    found_by: str
    """`declared`, `learned`, `field`, `pattern`, `placeholder`, `guard`, or the name of a custom detector."""
    spelling: str
    """`plain`, or the disguise that was undone, such as `base64` or `reversed`."""
    origin: str
    """Who first showed the value to the session: a tool's name, `user`, `vault`..."""
    origin_channel: Channel | None
    violation: bool = False
    action: Action = Action.ALLOW
    why: str = ""
    """The step of the policy that decided."""
    remedy: str = ""
    """For a violation, the change to the policy that would let this flow pass."""
    value_id: int = 0
    """The same for every finding of one value in a session. 0 for a finding that is about no value."""
    exposure: str = ""
    """For a mosaic: `intent`, `answer` or `full information`."""
    queries: tuple[int, ...] = ()
    """For a mosaic: the messages to this recipient that add up to it, numbered from 1."""
    stored: bool = False
    """It is in saved state that only its own conversation reads back. That is no disclosure."""
    reach: str = ""
    """For a tool call, who will read it: `outside`, `addressed` or `inside`."""
    key: int = field(default=0, repr=False, compare=False)
    """Tells the findings of one crossing apart."""


@dataclass(slots=True)
class Decision:
    """The outcome of one check."""

    action: Action
    """What happened."""
    would: Action
    """In observe mode, what blocking mode would have done. Otherwise the same as `action`."""
    content: Any = field(repr=False)
    """What may cross, in the shape it came in. None when blocked."""
    findings: tuple[Finding, ...] = ()
    reason: str = ""
    """Safe to show to a model or to log. For a final output that is withheld, it is `blocked_reply`."""
    error: str | None = None
    """Why the content could not be checked, if it could not."""
    rewritten: bool = False
    """Whether `content` differs from what was checked. Allowed content does if a pseudonym was restored."""
    unchecked: tuple[Unchecked, ...] = ()
    """What in the content could not be read, such as an image, or why none of it could."""
    detail: str = ""
    """Where `reason` is `blocked_reply`, the reason as a developer needs it. It is safe to log."""


@dataclass(frozen=True, slots=True)
class Crossing:
    """What the application's own guards and approval function are shown."""

    channel: Channel
    source: str = field(repr=False)
    target: str = field(repr=False)
    purpose: str | None = field(repr=False)
    content: Any = field(repr=False)
    """As it is, with real values in place of pseudonyms. Do not change it."""
    findings: tuple[Finding, ...]
    session_id: str = field(repr=False)
    subject: str | None = field(repr=False)


class LeakBlocked(AgentLeakError):
    """A crossing was blocked, and no refusal could stand in for it."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision.detail or decision.reason)
        self.decision = decision

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.decision,)
