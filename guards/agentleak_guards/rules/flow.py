"""A flow is what a rule is matched against: one value on its way from a sender to a recipient."""

from enum import Enum, auto
from typing import NamedTuple, Self

from agentleak_runtime.model.decisions import Finding
from agentleak_runtime.model.events import Channel
from agentleak_runtime.model.tools import Reach

ANY_ORIGIN = "(any origin)"
"""The origin of a placeholder, which does not say where its value came from. It matches every `origin`."""


class Place(Enum):
    """Where a value stands in a crossing."""

    TEXT = auto()
    ASKED = auto()
    """It is the whole of an argument that is meant for its kind, as a date of birth is in `dob`."""
    ADDRESSEE = auto()
    """It says whom a message or a payment goes to, or is from."""


class Standing(Enum):
    """What the session's sources say in favour of a value."""

    TYPED = auto()
    PUBLIC = auto()
    OWN_DETAIL = auto()
    PARTY = auto()
    IN_A_GIVEN_LINK = auto()
    RETURNED = auto()
    NEW_AMOUNT = auto()
    NOBODYS = auto()
    EXAMPLE = auto()


class Flow(NamedTuple):
    """Everything that the flow guard's decision depends on. Decisions are cached by it."""

    data_type: str
    level: int
    declared: bool
    """Whether the value was declared in the vault."""
    channel: Channel
    sender: str
    recipient: str
    argument: str | None
    origin: str
    """The tool, agent or user that first gave the value to the session."""
    origin_channel: Channel | None
    purpose: str | None
    reach: Reach | None = None
    """It is set for a tool call."""
    place: Place = Place.TEXT
    standing: Standing | None = None

    @classmethod
    def of(cls, finding: Finding, purpose: str | None) -> Self:
        return cls(
            data_type=finding.data_type,
            level=finding.level,
            declared=finding.found_by == "declared",
            channel=finding.channel,
            sender=finding.source,
            recipient=finding.target,
            argument=finding.argument,
            origin=finding.origin,
            origin_channel=finding.origin_channel,
            purpose=purpose,
        )
